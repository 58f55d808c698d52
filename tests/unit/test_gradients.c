/* Every parameter's gradient, through each whole network and its loss, against central differences. */
#include "support.h"

#include "train/losses.h"

#include <string.h>

typedef struct {
    Weights weights;
    const Kernels *kernels;
    langmol_network network;
    langmol_dataset *data;
} Problem;

static double objective(const Problem *problem, bool backward) {
    static const size_t records[] = {1, 2, 3};
    const ArenaMark mark = arena_mark(test_arena());
    Tape tape = {.arena = test_arena(),
                 .kernels = problem->kernels,
                 .recording = true,
                 .dropout = 0.1f,
                 .random = random_seeded(2, 0)};
    const Batch batch = {problem->data, records, COUNT_OF(records), random_seeded(3, 0), NULL, 0};
    Loss (*const losses[])(Tape *, const Weights *, Batch) = {decoder_loss, refiner_loss, energy_loss};
    const Loss loss = losses[problem->network](&tape, &problem->weights, batch);
    if (backward)
        tape_backward(&tape);
    arena_release(test_arena(), mark);
    return loss.objective;
}

static double slope_along(const Problem *problem, float *values, const float *direction, size_t size,
                          float step) {
    const float *start = COPY(test_arena(), float, values, size);
    problem->kernels->add(values, direction, step, size);
    const double above = objective(problem, false);
    problem->kernels->add(memcpy(values, start, size * sizeof *start), direction, -step, size);
    const double below = objective(problem, false);
    memcpy(values, start, size * sizeof *start);
    return (above - below) / (2 * step);
}

/* The direction is the gradient plus noise: the first part lifts the slope above float32's rounding,
 * and the second shows up entries that are missing from it. */
static void check_parameter(const Problem *problem, const Parameter *parameter, Random *random) {
    const size_t size = (size_t)parameter->rows * parameter->width;
    const float *gradient = problem->weights.gradient + parameter->offset;
    float *direction = random_floats(random, size);
    double norm = 0, claimed = 0;
    for (size_t i = 0; i < size; i++)
        norm = hypot(norm, gradient[i]);
    if (norm == 0)
        fail_msg("%s has no gradient", parameter->name);
    for (size_t i = 0; i < size; i++)
        claimed +=
            gradient[i] * (direction[i] = direction[i] / sqrtf((float)size) + gradient[i] / (float)norm);
    const float step = min_float(0.03f, 0.4f / (float)norm);
    float *values = problem->weights.data + parameter->offset;
    /* Richardson's extrapolation, which takes the curvature out. */
    const double measured = (4 * slope_along(problem, values, direction, size, step / 2) -
                             slope_along(problem, values, direction, size, step)) /
                            3;
    if (!(fabs(measured - claimed) < 0.01 * norm))
        fail_msg("%s: the slope is %g, and the gradient says %g", parameter->name, measured, claimed);
}

/* With gradients, not as minima: that term's slope is exact only once a relaxation has converged, which it
 * does not on random weights. test_energy.c checks it. */
static langmol_dataset *labelled_examples(void) {
    langmol_dataset *data = NULL;
    assert_ok(langmol_dataset_new(&data, NULL));
    const langmol_options options = langmol_default_options();
    Random random = random_seeded(5, 0);
    for (int e = 0; e < EXAMPLES; e++) {
        const langmol_molecule molecule = example(test_arena(), e);
        langmol_ensemble made;
        assert_ok(langmol_generate(&made, shipped_model(), &molecule, &options, NULL));
        /* Shaken, or the flat atoms would give their terms next to no gradient. */
        const size_t size = (size_t)3 * made.count * made.atom_count;
        kernels_cpu()->add(made.coordinates, random_floats(&random, size), 0.05f, size);
        assert_ok(
            langmol_dataset_add(data, &molecule, made.coordinates, made.count, LANGMOL_SOURCE_GAS, NULL));
        const float *gradients = random_floats(&random, size);
        assert_ok(dataset_label_newest(data, made.scores, (const Vec3 *)gradients, NULL));
        langmol_ensemble_free(&made);
    }
    return data;
}

static void check_network(langmol_network network, const Kernels *kernels) {
    const Config config = {1, {{16, 2, 16, 2}}, 16, 2, 4, 1, 24, 2, MODES};
    Problem *problem = NEW(test_arena(), Problem, 1);
    *problem = (Problem){.kernels = kernels, .network = network, .data = labelled_examples()};
    Weights *weights = &problem->weights;
    weights_bind(weights, &config, NULL, NULL);
    const size_t size = weights->size;
    weights_bind(weights, &config, NEW(test_arena(), float, size), NEW(test_arena(), float, size));
    weights_randomise(weights, 1);
    Random random = random_seeded(4, 0);
    kernels->add(weights->data, random_floats(&random, size), 0.1f,
                 size); /* some start at zero, which hides the others */
    assert_true(isfinite(objective(problem, true)));
    for (int p = 0; p < weights->parameter_count; p++)
        if (weights->parameters[p].network == network)
            check_parameter(problem, &weights->parameters[p], &random);
    langmol_dataset_free(problem->data);
}

static void decoder_gradients(void **state) {
    check_network(LANGMOL_DECODER, *state);
}
static void refiner_gradients(void **state) {
    check_network(LANGMOL_REFINER, *state);
}

static void energy_gradients(void **state) {
    check_network(LANGMOL_ENERGY, *state);
}

int main(void) {
    void *fastest = (void *)kernels_cpu(), *portable = (void *)kernels_cpu_portable();
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(decoder_gradients, fastest),
                                       cmocka_unit_test_prestate(decoder_gradients, portable),
                                       cmocka_unit_test_prestate(refiner_gradients, fastest),
                                       cmocka_unit_test_prestate(refiner_gradients, portable),
                                       cmocka_unit_test_prestate(energy_gradients, fastest),
                                       cmocka_unit_test_prestate(energy_gradients, portable)};
    return kernels_cpu_enable_training() || cmocka_run_group_tests(tests, NULL, NULL);
}
