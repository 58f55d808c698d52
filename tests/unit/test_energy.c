/* The force field and its minimiser, with the shipped weights. */
#include "support.h"

#include "generate/rotors.h"
#include "model/energy.h"
#include "model/model.h"

typedef struct {
    Tape tape;
    Canonical canonical;
    Field field;
    Skeleton skeleton;
    int count, atoms;
    Vec3 *xyz;
} Case;

/* Bioactive conformers, shaken, so that none is a minimum. */
static Case case_of(langmol_molecule molecule, const Kernels *kernels) {
    Arena *arena = test_arena();
    Case own = {.tape = {.arena = arena, .kernels = kernels}, .atoms = molecule.atom_count};
    int parts = 0;
    assert_ok(canonical_build(arena, &own.canonical, &molecule, *molecule_fragments(arena, &molecule, &parts),
                              NULL));
    const Graph *graph = own.canonical.graph;
    energy_prepare(&own.tape, shipped_model()->energy, &graph, &own.field, 1);
    own.skeleton = energy_skeleton(arena, graph);
    langmol_ensemble ensemble;
    const langmol_options options = langmol_default_options();
    assert_ok(langmol_generate(&ensemble, shipped_model(), &molecule, &options, NULL));
    own.count = ensemble.count;
    own.xyz = NEW(arena, Vec3, own.count * own.atoms);
    Random random = random_seeded(1, 0);
    const Vec3 *noise = (const Vec3 *)random_floats(&random, (size_t)3 * own.count * own.atoms);
    for (int c = 0, at = 0; c < own.count; c++)
        for (int i = 0; i < own.atoms; i++, at++)
            own.xyz[at] =
                vec_along(((const Vec3 *)ensemble.coordinates)[c * own.atoms + graph->atoms[i].input],
                          noise[at], 0.04f);
    langmol_ensemble_free(&ensemble);
    return own;
}

static float energy_at(Case *own, const Vec3 *xyz, Vec3 *gradient) {
    float energy = 0;
    energy_evaluate(&own->tape, &energy, gradient, &own->field, xyz, 1);
    return energy;
}

static void the_gradient_is_the_slope_of_the_energy(void **state) {
    for (int e = 0; e < EXAMPLES; e++) {
        Case own = case_of(example(test_arena(), e), *state);
        float *x = (float *)own.xyz, *gradient = NEW(test_arena(), float, 3 * own.atoms);
        energy_at(&own, own.xyz, (Vec3 *)gradient);
        for (int i = 0; i < 3 * own.atoms; i++) {
            const float middle = x[i], step = 0.004f;
            x[i] = middle + step;
            const float above = energy_at(&own, own.xyz, NULL);
            x[i] = middle - step;
            const float slope = (above - energy_at(&own, own.xyz, NULL)) / (2 * step);
            x[i] = middle;
            assert_close(&gradient[i], &slope, 1, 0.1f);
        }
    }
}

static void turning_and_mirroring_keep_the_energy(void **state) {
    for (int e = 0; e < EXAMPLES; e++) {
        Case own = case_of(example(test_arena(), e), *state);
        const float before = energy_at(&own, own.xyz, NULL);
        const Frame frame = frame_at((Vec3){1, 2, 3}, (Vec3){0, 1, -1}, (Vec3){2, 0, 0});
        for (int i = 0; i < own.atoms; i++)
            own.xyz[i] = vec_scale(frame_local(&frame, own.xyz[i]), -1);
        assert_float_equal(energy_at(&own, own.xyz, NULL), before, 0.005);
    }
}

static void relaxing_ends_in_minima_whatever_shares_the_lanes(void **state) {
    for (int e = 0; e < EXAMPLES; e++) {
        Case own = case_of(example(test_arena(), e), *state);
        const Relaxation tight = {.most_steps = 1000, .tolerance = 1e-5f, .ceiling = INFINITY};
        Vec3 *last = own.xyz + (own.count - 1) * own.atoms,
             *alone = COPY(test_arena(), Vec3, last, own.atoms);
        Vec3 *gradient = NEW(test_arena(), Vec3, own.atoms);
        float *energies = NEW(test_arena(), float, own.count + 1);
        energy_relax(&own.tape, energies, own.xyz, own.count, &own.field, &own.skeleton, tight);
        for (int c = 0; c < own.count; c++) {
            assert_float_equal(energy_at(&own, own.xyz + c * own.atoms, gradient), energies[c], 0.005);
            for (int i = 0; i < own.atoms; i++)
                assert_true(vec_length(gradient[i]) < 0.5f); /* the shaking gave about 40 */
        }
        energy_relax(&own.tape, energies + own.count, alone, 1, &own.field, &own.skeleton, tight);
        assert_close((const float *)alone, (const float *)last, (size_t)3 * own.atoms, 1e-4f);
    }
}

static void a_minimum_follows_the_parameters_as_the_backward_says(void **state) {
    Case own = case_of(example(test_arena(), 0), *state);
    const Relaxation tight = {.most_steps = 1000, .tolerance = 1e-6f, .ceiling = INFINITY};
    Field *field = &own.field;
    Terms *all[] = {&field->atoms,
                    &field->bonds,
                    &field->angles,
                    &field->angle_ends,
                    &field->torsions,
                    &field->torsion_ends,
                    &field->centres,
                    &field->pairs,
                    &field->facings,
                    &field->angle_modes,
                    &field->torsion_even_modes,
                    &field->torsion_odd_modes,
                    &field->facing_modes,
                    NULL};
    for (int kind = 0; all[kind]; kind++)
        all[kind]->gradient = NEW(test_arena(), float, all[kind]->count *LANES);
    float energies[3];
    energy_relax(&own.tape, energies, own.xyz, 1, field, &own.skeleton, tight);
    energy_backward(&own.tape, field, own.xyz, &(float){1}, 1);
    for (int p = 0; p < 4 * LANES; p++) {
        const float middle = field->torsions.parameters[p], step = 0.05f;
        for (int side = 0; side < 2; side++) {
            field->torsions.parameters[p] = middle + (side ? step : -step);
            energy_relax(&own.tape, energies + side, COPY(test_arena(), Vec3, own.xyz, own.atoms), 1, field,
                         &own.skeleton, tight);
        }
        field->torsions.parameters[p] = middle;
        assert_float_equal((energies[1] - energies[0]) / (2 * step), field->torsions.gradient[p], 0.02);
    }
}

static void rotors_go_where_they_are_set(void **state) {
    Random random = random_seeded(2, 0);
    for (int e = 0; e < EXAMPLES; e++) {
        Case own = case_of(example(test_arena(), e), *state);
        const Rotors rotors = rotors_find(test_arena(), &own.canonical, &own.skeleton);
        Bearing now[64], wanted[64], reached[64];
        rotors_measure(&rotors, now, own.xyz);
        for (int r = 0; r < rotors.count; r++)
            wanted[r] = r < rotors.free_count ? (Bearing)random_bits(&random) : now[r];
        rotors_set(&rotors, own.xyz, now, wanted);
        rotors_measure(&rotors, reached, own.xyz);
        for (int r = 0; r < rotors.count; r++)
            assert_in_range((Bearing)(reached[r] - wanted[r] + 1), 0, 2);
    }
}

static void only_achiral_molecules_are_mirrored(void **state) {
    static const struct {
        const char *elements, *bonds;
        bool mirrors;
    } molecules[] = {
        {"CCCC", "0-1 1-2 2-3", true},
        {"CCCCO", "0-1 1-2 2-3 1-4", false},                             /* 2-butanol */
        {"CCCCCCO", "0-1 1-2 2-3 3-4 4-5 5-0 0-6", true},                /* cyclohexanol */
        {"CCCCC", "0-1 1=2 2=3 3-4", false},                             /* an allene */
        {"CCCCCCCFF", "0-1 1-2 2-3 3-0 0-4 4-5 5-6 6-0 2-7 5-8", false}, /* a spirane */
    };
    for (int m = 0; m < COUNT_OF(molecules); m++) {
        const Case own = case_of(sketch(test_arena(), molecules[m].elements, molecules[m].bonds), *state);
        assert_int_equal(rotors_find(test_arena(), &own.canonical, &own.skeleton).mirrors,
                         molecules[m].mirrors);
    }
}

int main(void) {
    void *fastest = (void *)kernels_cpu(), *portable = (void *)kernels_cpu_portable();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_gradient_is_the_slope_of_the_energy, fastest),
        cmocka_unit_test_prestate(the_gradient_is_the_slope_of_the_energy, portable),
        cmocka_unit_test_prestate(turning_and_mirroring_keep_the_energy, fastest),
        cmocka_unit_test_prestate(relaxing_ends_in_minima_whatever_shares_the_lanes, fastest),
        cmocka_unit_test_prestate(relaxing_ends_in_minima_whatever_shares_the_lanes, portable),
        cmocka_unit_test_prestate(a_minimum_follows_the_parameters_as_the_backward_says, fastest),
        cmocka_unit_test_prestate(rotors_go_where_they_are_set, fastest),
        cmocka_unit_test_prestate(only_achiral_molecules_are_mirrored, fastest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
