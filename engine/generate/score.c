/* The learned energy of conformers from anywhere. */
#include "base/error.h"
#include "model/energy.h"
#include "model/model.h"

typedef struct {
    float *energies;
    const Vec3 *coordinates;
    int count;
    const EnergyWeights *weights;
    const langmol_molecule *molecule;
} Request;

static void add_fragment(Arena *arena, const Request *request, const Graph *graph) {
    const size_t n = (size_t)graph->count;
    Tape tape = {.arena = arena, .kernels = kernels_cpu()};
    Field field;
    energy_prepare(&tape, request->weights, &graph, &field, 1);
    Vec3 *xyz = NEW_UNSET(arena, Vec3, n * request->count);
    float *energies = NEW_UNSET(arena, float, request->count);
    for (size_t c = 0; c < (size_t)request->count; c++)
        for (size_t i = 0; i < n; i++)
            xyz[c * n + i] = request->coordinates[c * request->molecule->atom_count + graph->atoms[i].input];
    energy_evaluate(&tape, energies, NULL, &field, xyz, request->count);
    for (int c = 0; c < request->count; c++)
        request->energies[c] += energies[c];
}

static langmol_status score_task(Arena *arena, void *context, langmol_error *error) {
    const Request *request = context;
    TRY(molecule_validate(arena, request->molecule, error));
    TRY(molecule_require_hydrogens(request->molecule, error));
    if (request->count < 1 || request->count > LANGMOL_MAX_CONFORMERS)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "scoring takes 1 to %d conformers", LANGMOL_MAX_CONFORMERS);
    for (int c = 0; c < request->count; c++)
        request->energies[c] = 0;
    int count = 0;
    const Fragment *fragments = molecule_fragments(arena, request->molecule, &count);
    for (int f = 0; f < count; f++) {
        if (fragments[f].count == 1)
            continue;
        const ArenaMark mark = arena_mark(arena);
        const Graph *graph = graph_build(arena, request->molecule, fragments[f]);
        if (!energy_covers(graph))
            return FAIL(error, LANGMOL_BAD_MOLECULE,
                        "the learned energy covers only the model's chemistry, up to %d atoms",
                        ENERGY_MOST_ATOMS);
        add_fragment(arena, request, graph);
        arena_release(arena, mark);
    }
    float lowest = INFINITY;
    for (int c = 0; c < request->count; c++)
        lowest = min_float(lowest, request->energies[c]);
    for (int c = 0; c < request->count; c++)
        request->energies[c] -= lowest;
    return LANGMOL_OK;
}

langmol_status langmol_energies(float *energies, const float *coordinates, int count,
                                const langmol_model *model, const langmol_molecule *molecule,
                                langmol_error *error) {
    return arena_run_once(
        score_task, &(Request){energies, (const Vec3 *)coordinates, count, model->energy, molecule}, error);
}
