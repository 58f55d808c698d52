/* Seeded properties of the tokenizer, the decoder's cache, the sampler and the refiner. */
#include "support.h"

#include "elements/sampler.h"
#include "model/decoder.h"
#include "model/model.h"
#include "model/refiner.h"
#include "train/losses.h"

static langmol_dataset *data;

static Tape inference(void) {
    return (Tape){.arena = test_arena(), .kernels = kernels_cpu()};
}

static Plan random_plan(const Graph *graph, const Isomer *isomer, Random *random) {
    float *priority = NEW(test_arena(), float, graph->count);
    for (int i = 0; i < graph->count; i++)
        priority[i] = random_uniform(random);
    return tokenize(test_arena(), graph, isomer, priority, NULL);
}

static void internal_coordinates_rebuild_the_conformer(void **state) {
    (void)state;
    Random random = random_seeded(1, 0);
    for (int trial = 0; trial < 20 * EXAMPLES; trial++) {
        const Graph *graph = example_graph(test_arena(), data, trial % EXAMPLES);
        const Vec3 *xyz = example_conformer(test_arena(), data, trial % EXAMPLES, graph, 0);
        const Isomer isomer = isomer_measure(test_arena(), graph, xyz);
        const Plan plan = random_plan(graph, &isomer, &random);
        Vec3 *built = NEW(test_arena(), Vec3, graph->count);
        assert_true(plan.count >= graph->heavy_count);
        for (const Placement *at = plan.placements + 1; at < plan.placements + plan.count; at++) {
            const float angle =
                at->behind == NONE ? 0 : angle_between(xyz[at->behind], xyz[at->parent], xyz[at->atom]);
            const float torsion = at->reference == NONE ? 0 : placement_torsion(at, xyz);
            const Frame frame = hinge_frame(placement_hinge(at), built);
            built[at->atom] =
                frame_global(&frame, from_internal(distance(xyz[at->parent], xyz[at->atom]), angle, torsion));
            assert_true(side_agreement(at->side, cosf(torsion), sinf(torsion)) > 0);
            if (!at->is_token && at->role != ROLE_START && angle < 170 * DEGREE)
                assert_true(cosf(torsion - at->torsion) > cosf(25 * DEGREE));
        }
        for (int a = 0; a < graph->heavy_count; a++)
            for (int b = 0; b < a; b++)
                assert_float_equal(distance(built[a], built[b]), distance(xyz[a], xyz[b]), 2e-3);
    }
}

static void cached_steps_match_one_pass(void **state) {
    (void)state;
    const DecoderWeights *weights = shipped_model()->weights.decoders;
    Random random = random_seeded(2, 0);
    for (int e = 0; e < EXAMPLES; e++) {
        Tape tape = inference();
        const Graph *graph = example_graph(tape.arena, data, e);
        const Vec3 *xyz = example_conformer(tape.arena, data, e, graph, 0);
        const Isomer isomer = isomer_measure(tape.arena, graph, xyz);
        Subject subject = {.plan = random_plan(graph, &isomer, &random)};
        const Prompt prompt = decoder_prompt(&tape, weights, &subject, 1);
        const int count = subject.plan.token_count;
        Query queries[32];
        float torsions[32];
        int rows[32];
        for (int t = 0; t < count; t++) {
            torsions[t] = placement_torsion(plan_token(&subject.plan, t), xyz);
            queries[rows[t] = t] = (Query){&subject, t, xyz, torsions, rows};
        }
        const Tensor whole = decoder_step(&tape, weights, &prompt, queries, count, NULL);
        Cache cache = {0};
        for (int b = 0; b < weights->step.count; b++)
            cache.memory[b] = tape_constant(&tape, count, 2 * weights->step.norm.width);
        for (int t = 0; t < count; t++) {
            /* A step must not see what comes after it. */
            Vec3 *known = NEW(tape.arena, Vec3, graph->count);
            for (int step = 0; step < subject.plan.tokens[t]; step++)
                known[subject.plan.placements[step].atom] = xyz[subject.plan.placements[step].atom];
            const Query query = {&subject, t, known, COPY(tape.arena, float, torsions, t), rows};
            assert_close(decoder_step(&tape, weights, &prompt, &query, 1, &cache).data, tensor_row(whole, t),
                         TORSION_BINS, 1e-3f);
        }
    }
}

static float span_error(const Graph *graph, const Vec3 *xyz, const Vec3 *clean) {
    float error = 0;
    for (int a = 0; a < graph->count; a++)
        for (int b = 0; b < a; b++)
            error += graph_hops(graph, a, b) <= 2
                         ? fabsf(distance(xyz[a], xyz[b]) - distance(clean[a], clean[b]))
                         : 0;
    return error;
}

static void refiner_denoises_and_is_equivariant(void **state) {
    (void)state;
    const RefinerWeights *weights = &shipped_model()->weights.refiner;
    Random random = random_seeded(3, 0);
    for (int e = 0; e < EXAMPLES; e++) {
        Tape tape = inference();
        Refinee molecule = {.graph = example_graph(tape.arena, data, e), .source = LANGMOL_SOURCE_DFT};
        const int n = molecule.graph->count;
        const Vec3 *clean = example_conformer(tape.arena, data, e, molecule.graph, 0),
                   *noise = (Vec3 *)random_floats(&random, 3 * n + 9);
        Frame motion = frame_at(noise[n], noise[n + 1], noise[n + 2]);
        motion.z = vec_scale(motion.z, e % 2 ? -1 : 1); /* with a reflection, every other time */
        Vec3 *plain = NEW(tape.arena, Vec3, n), *moved = NEW(tape.arena, Vec3, n);
        for (int i = 0; i < n; i++)
            moved[i] = frame_global(&motion, plain[i] = vec_along(clean[i], noise[i], 0.08f));
        const float before = span_error(molecule.graph, plain, clean);
        refiner_prepare(&tape, weights, &molecule, 1);
        refiner_integrate(&tape, weights, &molecule, plain, 1, 2);
        refiner_integrate(&tape, weights, &molecule, moved, 1, 2);
        assert_true(span_error(molecule.graph, plain, clean) < before / 5);
        for (int i = 0; i < n; i++)
            assert_true(distance(frame_global(&motion, plain[i]), moved[i]) < 1e-3f);
    }
}

static int choose(Choice *choices, Side side, int fold, float temperature, float top_p, float min_p) {
    float probabilities[TORSION_BINS] = {
        [36] = 0.6f, [12] = 0.3f, [60] = 0.1f}; /* at 180, 60 and 300 degrees */
    return sampler_choices(choices, probabilities, side, fold, &(Sampling){temperature, top_p, min_p, 4});
}

static void sampling_settings_mean_what_they_say(void **state) {
    (void)state;
    Choice choices[MOST_CHOICES];
    assert_int_equal(choose(choices, SIDE_OPEN, 1, 1, 1, 0), 3);
    assert_float_equal(choices[0].torsion, PI, 1e-5);
    assert_float_equal(choices[2].share, 0.1, 1e-5);
    assert_int_equal(choose(choices, SIDE_OPEN, 1, 0.5f, 1, 0), 3);
    assert_float_equal(choices[0].share, 0.36 / 0.46, 1e-5);
    assert_int_equal(choose(choices, SIDE_OPEN, 1, 1, 0.8f, 0), 2);
    assert_float_equal(choices[1].share, 1.0 / 3, 1e-5);
    assert_int_equal(choose(choices, SIDE_OPEN, 1, 1, 1, 0.2f), 2);
    assert_int_equal(choose(choices, SIDE_OPEN, 1, 1, 1, 0.6f), 1);
    assert_int_equal(choose(choices, SIDE_MINUS, 1, 1, 1, 0), 1);
    assert_float_equal(choices[0].torsion, 300 * DEGREE, 1e-5);
    assert_int_equal(choose(choices, SIDE_OPEN, 3, 1, 1, 0), 1);
}

static void thinning_keeps_expected_weights(void **state) {
    (void)state;
    enum { COUNT = 9, WANTED = 4, TRIALS = 40000 };
    const float start[COUNT] = {0.05f, 0.4f, 0, 0.02f, 0.25f, 0.08f, 0.1f, 0.04f, 0.06f};
    float means[COUNT] = {0};
    Random random = random_seeded(4, 0);
    for (int trial = 0; trial < TRIALS; trial++) {
        double weights[COUNT];
        int kept = 0;
        for (int i = 0; i < COUNT; i++)
            weights[i] = start[i];
        sampler_thin(weights, COUNT, WANTED, &random);
        for (int i = 0; i < COUNT; i++) {
            kept += weights[i] > 0;
            means[i] += (float)weights[i] / TRIALS;
        }
        assert_int_equal(kept, WANTED);
    }
    assert_close(means, start, COUNT, 0.003f);
}

int main(void) {
    data = example_dataset(LANGMOL_SOURCE_GAS);
    const struct CMUnitTest tests[] = {cmocka_unit_test(internal_coordinates_rebuild_the_conformer),
                                       cmocka_unit_test(cached_steps_match_one_pass),
                                       cmocka_unit_test(refiner_denoises_and_is_equivariant),
                                       cmocka_unit_test(sampling_settings_mean_what_they_say),
                                       cmocka_unit_test(thinning_keeps_expected_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
