/* The public generating interface, and the checks behind it. */
#include "support.h"

#include "generate/checks.h"
#include "generate/generate.h"

#include <string.h>

static langmol_ensemble generate(const langmol_molecule *molecule, int conformers) {
    langmol_options options = langmol_default_options();
    options.conformers = conformers;
    langmol_ensemble ensemble;
    assert_ok(langmol_generate(&ensemble, shipped_model(), molecule, &options, NULL));
    return ensemble;
}

static Vec3 *best_conformer(const langmol_molecule *molecule) {
    langmol_ensemble ensemble = generate(molecule, 1);
    Vec3 *xyz = COPY(test_arena(), Vec3, ensemble.coordinates, molecule->atom_count);
    langmol_ensemble_free(&ensemble);
    return xyz;
}

static void butane_is_anti_then_gauche(void **state) {
    (void)state;
    const langmol_molecule butane = sketch(test_arena(), "CCCC", "0-1 1-2 2-3");
    langmol_ensemble ensemble = generate(&butane, 3);
    assert_int_equal(ensemble.count, 3);
    const Vec3 *xyz = (Vec3 *)ensemble.coordinates;
    assert_float_equal(distance(xyz[1], xyz[2]), 1.53, 0.015);
    assert_float_equal(angle_between(xyz[0], xyz[1], xyz[2]) / DEGREE, 113, 2);
    for (int c = 0; c < 3; c++, xyz += butane.atom_count)
        assert_float_equal(fabsf(dihedral(xyz[0], xyz[1], xyz[2], xyz[3])) / DEGREE, (c ? 65 : 180), 12);
    langmol_ensemble_free(&ensemble);
}

static void marks_decide_the_isomer(void **state) {
    (void)state;
    langmol_molecule molecule = sketch(test_arena(), "CFNOCCC", "0-1 0-2 0-3 0-4 4=5 5-6");
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        molecule.stereo = (langmol_stereo[]){{LANGMOL_ANTICLOCKWISE, 0, {1, 2 + mirrored, 3 - mirrored, 4}},
                                             {mirrored ? LANGMOL_CIS : LANGMOL_TRANS, 0, {0, 4, 5, 6}}};
        molecule.stereo_count = 2;
        const Vec3 *xyz = best_conformer(&molecule);
        const Vec3 turning = vec_cross(vec_sub(xyz[3], xyz[2]), vec_sub(xyz[4], xyz[3]));
        assert_int_equal(vec_dot(turning, vec_sub(xyz[1], xyz[0])) < 0, mirrored);
        assert_int_equal(distance(xyz[0], xyz[6]) < 3.5f, mirrored);
    }
}

static void checks_name_each_fault(void **state) {
    (void)state;
    Arena *arena = test_arena();
    const langmol_molecule molecule = sketch(arena, "CCCCOCCCF", "0-1 1=2 2-3 3-4 3-5 5-6 6-7 7-8");
    int count = 0;
    const Graph *graph = graph_build(arena, &molecule, molecule_fragments(arena, &molecule, &count)[0]);
    const Checks *checks = checks_prepare(arena, graph, false);
    const Vec3 *good = best_conformer(&molecule);
    const Isomer isomer = isomer_measure(arena, graph, good);
    assert_int_equal(checks_apply(checks, &isomer, good), FAULT_NONE);

    const int vinyl = graph->atoms[1].links[2].atom;
    const Frame end = frame_at(good[7], good[6], good[8]), plane = frame_at(good[1], good[2], good[vinyl]);
    const struct {
        int atom;
        Vec3 position;
        Fault fault;
    } cases[] = {{8, frame_global(&end, from_internal(1.7f, 110 * DEGREE, 0)), FAULT_LENGTH},
                 {8, {NAN, 0, 0}, FAULT_LENGTH},
                 {8, frame_global(&end, from_internal(1.39f, 140 * DEGREE, 0)), FAULT_ANGLE},
                 {vinyl, frame_global(&plane, from_internal(1.09f, 118 * DEGREE, 35 * DEGREE)), FAULT_PLANE}};
    for (int c = 0; c < COUNT_OF(cases); c++) {
        Vec3 *xyz = COPY(arena, Vec3, good, graph->count);
        xyz[cases[c].atom] = cases[c].position;
        assert_int_equal(checks_apply(checks, &isomer, xyz), cases[c].fault);
    }
    Vec3 *mirror = COPY(arena, Vec3, good, graph->count);
    for (int i = 0; i < graph->count; i++)
        mirror[i].x = -mirror[i].x;
    assert_int_equal(checks_apply(checks, &isomer, mirror), FAULT_STEREO);
}

static void checks_see_a_chain_that_bites_its_tail(void **state) {
    (void)state;
    const langmol_molecule chain = sketch(test_arena(), "FOOOOF", "0-1 1-2 2-3 3-4 4-5");
    int count = 0;
    const Graph *graph =
        graph_build(test_arena(), &chain, molecule_fragments(test_arena(), &chain, &count)[0]);
    for (int curled = 0; curled < 2; curled++) {
        Vec3 xyz[6] = {{0, 1.35f, 0}, {0, 0, 0}, {1.27f, -0.46f, 0}};
        for (int i = 3; i < 6; i++) {
            const Frame frame = frame_at(xyz[i - 1], xyz[i - 2], xyz[i - 3]);
            xyz[i] = frame_global(&frame, from_internal(1.35f, 110 * DEGREE, curled ? 20 * DEGREE : PI));
        }
        const Isomer isomer = isomer_measure(test_arena(), graph, xyz);
        assert_int_equal(checks_apply(checks_prepare(test_arena(), graph, false), &isomer, xyz),
                         curled ? FAULT_CLASH : FAULT_NONE);
    }
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    langmol_molecule molecule = sketch(test_arena(), "CO", "0-1");
    langmol_options options = langmol_default_options();
    langmol_ensemble ensemble;
    langmol_error error;
    options.conformers = 0;
    assert_int_equal(langmol_generate(&ensemble, shipped_model(), &molecule, &options, &error),
                     LANGMOL_BAD_ARGUMENT);
    options.conformers = 1;
    const langmol_stereo marks[] = {{LANGMOL_ANTICLOCKWISE, 0, {1, 2, 3, 99}},
                                    {LANGMOL_ANTICLOCKWISE, 0, {1, 2, 3, 5}},
                                    {LANGMOL_CIS, 0, {2, 0, 1, 5}}};
    for (int m = 0; m < COUNT_OF(marks); m++) {
        molecule.stereo = marks + m;
        molecule.stereo_count = 1;
        assert_int_equal(langmol_generate(&ensemble, shipped_model(), &molecule, &options, &error),
                         LANGMOL_BAD_MOLECULE);
        assert_non_null(strstr(error.message, "stereo mark"));
    }
    const langmol_molecule doubled = sketch(test_arena(), "CC", "0-1 1-0");
    assert_int_equal(langmol_generate(&ensemble, shipped_model(), &doubled, &options, NULL),
                     LANGMOL_BAD_MOLECULE);
    assert_null(ensemble.coordinates);
}

static void running_out_of_memory_is_an_error(void **state) {
    (void)state;
    const langmol_molecule molecule = example(test_arena(), 1);
    const langmol_options options = langmol_default_options();
    langmol_ensemble ensemble;
    int failures = 0;
    for (langmol_status status = LANGMOL_NO_MEMORY; status == LANGMOL_NO_MEMORY; failures++) {
        Arena arena = {.limit = 1 + (size_t)failures * 100000};
        status = generate_in(&arena, &ensemble, shipped_model(), &molecule, &options, NULL);
        arena_free(&arena);
    }
    assert_true(failures > 2 && ensemble.count > 0);
    langmol_ensemble_free(&ensemble);
}

static void the_queue_keeps_order_and_results(void **state) {
    (void)state;
    enum { TOTAL = 40 };
    langmol_molecule molecules[EXAMPLES];
    for (int e = 0; e < EXAMPLES; e++)
        molecules[e] = example(test_arena(), e);
    langmol_options options = langmol_default_options();
    options.threads = 3;
    langmol_queue *queue = NULL;
    assert_ok(langmol_queue_open(&queue, shipped_model(), &options, NULL));
    for (int pushed = 0, popped = 0; popped < TOTAL; popped++) {
        while (!langmol_queue_is_full(queue))
            assert_ok(langmol_queue_push(queue, &molecules[pushed++ % EXAMPLES], NULL));
        langmol_ensemble queued, alone = generate(&molecules[popped % EXAMPLES], options.conformers);
        assert_ok(langmol_queue_pop(queue, &queued, NULL));
        assert_int_equal(queued.count, alone.count);
        assert_memory_equal(queued.coordinates, alone.coordinates,
                            sizeof(Vec3) * alone.count * alone.atom_count);
        langmol_ensemble_free(&queued);
        langmol_ensemble_free(&alone);
    }
    langmol_queue_close(queue); /* with molecules still in it */
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(butane_is_anti_then_gauche),
                                       cmocka_unit_test(marks_decide_the_isomer),
                                       cmocka_unit_test(checks_name_each_fault),
                                       cmocka_unit_test(checks_see_a_chain_that_bites_its_tail),
                                       cmocka_unit_test(bad_arguments_are_refused),
                                       cmocka_unit_test(running_out_of_memory_is_an_error),
                                       cmocka_unit_test(the_queue_keeps_order_and_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
