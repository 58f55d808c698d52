#include "gpu/batcher.h"

#include "base/error.h"
#include "chem/canonical.h"
#include "generate/beam.h"
#include "generate/polish.h"
#include "generate/rmsd_matrix.h"

enum { CARBONS = 6, ATOMS = 3 * CARBONS, WIDTH = 40, JOBS = 3 };
static const float TOLERANCE = 0.01f;

typedef struct {
    Candidates pool;
    const Fault *faults;
    Tensor rmsd;
} Outcome;

/* Hex-1-ene, which has free torsions, a plane and contacts. */
static langmol_molecule hexene(Arena *arena) {
    static const int carriers[ATOMS] = {0, 0, 1, 2, 3, 4, 0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5};
    langmol_atom *atoms = NEW(arena, langmol_atom, ATOMS);
    langmol_bond *bonds = NEW(arena, langmol_bond, ATOMS - 1);
    for (int i = 0; i < ATOMS; i++) {
        atoms[i].element = i < CARBONS ? CARBON : HYDROGEN;
        if (i > 0)
            bonds[i - 1] = (langmol_bond){carriers[i], i, i == 1 ? 2 : 1, false};
    }
    return (langmol_molecule){.atom_count = ATOMS, .bond_count = ATOMS - 1, .atoms = atoms, .bonds = bonds};
}

/* Small and random, so that the check needs no model. */
static const Weights *random_weights(Arena *arena) {
    Config config = config_default();
    config.decoders->prompt_width = config.decoders->step_width = config.refiner_width = 4 * LANES;
    config.energy_width = config.energy_blocks = 0;
    Weights *weights = weights_new(arena, &config);
    weights_randomise(weights, 1);
    Random random = random_seeded(1, 0);
    for (size_t i = 0; i < weights->size; i++)
        weights->data[i] += 0.1f * (random_uniform(&random) - 0.5f); /* some start at zero */
    return weights;
}

static Outcome build(Tape *tape, const Weights *weights, const Canonical *canonical) {
    Arena *arena = tape->arena;
    const Graph *graph = canonical->graph;
    const Core core = {0};
    const Decoding *decoding =
        decoding_begin(tape, weights->decoders, tokenize(arena, graph, &canonical->isomer, NULL, NULL),
                       &canonical->isomer, &core, canonical->classes, LANGMOL_SOURCE_GAS);
    Outcome outcome = {.pool = candidates_new(arena, WIDTH, ATOMS)};
    Random random = random_seeded(1, 0);
    beam_search(tape, &outcome.pool, decoding, &(BeamSettings){.width = WIDTH, .sampling = {1, 1, 0.1f, 4}},
                &random);

    Refinee refinee = {.graph = graph, .source = LANGMOL_SOURCE_GAS};
    refiner_prepare(tape, &weights->refiner, &refinee, 1);
    const Polish polish = {hydrogens_plan(arena, &decoding->subject.plan, &canonical->isomer),
                           &weights->refiner,
                           &refinee,
                           1,
                           checks_prepare(arena, graph, false),
                           &canonical->isomer};
    outcome.faults = polish_pool(tape, &polish, &outcome.pool);

    const Symmetry symmetry = symmetry_find(arena, graph, CHEAP_ORDERS);
    const Tensor groups = tape_constant(tape, group_count(WIDTH), CARBONS * 3 * LANES);
    for (int c = 0; c < outcome.pool.count; c++) {
        Vec3 points[CARBONS];
        symmetry_points(&symmetry, points, candidate_xyz(&outcome.pool, c));
        lane_load(tensor_row(groups, c / LANES), c % LANES, points, CARBONS);
    }
    outcome.rmsd = rmsd_matrix(tape, groups.data, outcome.pool.count, &symmetry);
    return outcome;
}

static bool are_close(const float *a, const float *b, int count) {
    for (int i = 0; i < count; i++)
        if (!(fabsf(a[i] - b[i]) < TOLERANCE))
            return false;
    return true;
}

static bool agree(const Outcome *a, const Outcome *b) {
    const int count = a->pool.count;
    bool same = count == b->pool.count && are_close(a->pool.scores, b->pool.scores, count) &&
                are_close((const float *)a->pool.xyz, (const float *)b->pool.xyz, count * ATOMS * 3);
    for (int c = 0; c < count && same; c++)
        same =
            a->faults[c] == b->faults[c] && are_close(tensor_row(a->rmsd, c), tensor_row(b->rmsd, c), count);
    return same;
}

static langmol_status check_task(Arena *arena, void *gpu, langmol_error *error) {
    const langmol_molecule molecule = hexene(arena);
    int fragments = 0;
    Canonical canonical;
    TRY(canonical_build(arena, &canonical, &molecule, *molecule_fragments(arena, &molecule, &fragments),
                        error));
    const Weights *weights = random_weights(arena);
    Tape tape = {.arena = arena, .kernels = kernels_cpu()};
    const Outcome here = build(&tape, weights, &canonical);
    tape.gpu = gpu;
    const Outcome there = build(&tape, weights, &canonical);
    if (!agree(&here, &there))
        return FAIL(error, LANGMOL_GAVE_UP, "its results differ from the CPU's");
    return gpu_tally(gpu).jobs == JOBS ? LANGMOL_OK
                                       : FAIL(error, LANGMOL_NO_MEMORY, "too little of its memory is free");
}

langmol_status gpu_self_check(Gpu *gpu, langmol_error *error) {
    return arena_run_once(check_task, gpu, error);
}
