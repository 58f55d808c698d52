/* The refiner alone, on conformers from anywhere. */
#include "base/error.h"
#include "chem/superposition.h"
#include "generate/adjustments.h"
#include "generate/checks.h"
#include "generate/generate.h"
#include "generate/styles.h"
#include "model/energy.h"
#include "model/model.h"
#include "model/refiner.h"

#include <string.h>

/* One flow mends lengths and angles. Other programs also leave rings and contacts strained, which takes
 * several. */
enum { FLOWS_PER_PASS = 8, USUAL_PASSES = 2, PASSES = 4, AT_ONCE = 8 * LANES };

typedef struct {
    Vec3 *coordinates;
    const char **faults;
    int count;
    const langmol_model *model;
    const langmol_molecule *molecule;
    const langmol_options *options;
} Request;

/* One fragment, as each level of effort treats it. */
typedef struct {
    Tape tape;
    const Request *request;
    const Graph *graph;
    Refinee refinees[2];
    const Checks *checks[2]; /* the usual ones, and those that allow for strain */
} Polisher;

typedef struct {
    int conformer;
    Vec3 *given;
    Isomer isomer;
} Pose;

static void prepare(Polisher *polisher, bool strained) {
    if (polisher->checks[strained])
        return;
    const Request *request = polisher->request;
    Refinee *refinee = &polisher->refinees[strained];
    *refinee = (Refinee){.graph = polisher->graph, .source = STYLES[request->options->style].refiner_source};
    refiner_prepare(&polisher->tape, &request->model->weights.refiner, refinee, 1);
    if (strained)
        refiner_flatten_aromatics(refinee, 1);
    polisher->checks[strained] = checks_prepare(polisher->tape.arena, polisher->graph, strained);
}

static Vec3 *position_of(const Polisher *polisher, Vec3 *all, int conformer, int atom) {
    return all + (size_t)conformer * polisher->request->molecule->atom_count +
           polisher->graph->atoms[atom].input;
}

/* Those that fail the checks flow again, and are then taken to be strained. */
static void polish(Polisher *polisher, Vec3 *refined, int first, int count) {
    const Request *request = polisher->request;
    const Graph *graph = polisher->graph;
    Arena *arena = polisher->tape.arena;
    const int n = graph->count;
    const int steps =
        (int)option_or(request->options->refine_steps, (float)request->model->weights.config.refine_steps);
    Pose poses[AT_ONCE];
    Vec3 *xyz = NEW_UNSET(arena, Vec3, count * n);
    for (int p = 0; p < count; p++) {
        for (int i = 0; i < n; i++)
            xyz[p * n + i] = *position_of(polisher, request->coordinates, first + p, i);
        poses[p] =
            (Pose){first + p, COPY(arena, Vec3, xyz + p * n, n), isomer_measure(arena, graph, xyz + p * n)};
    }
    for (int pass = 0; pass < PASSES && count > 0; pass++) {
        const bool strained = pass >= USUAL_PASSES;
        prepare(polisher, strained);
        for (int flow = 0; flow < FLOWS_PER_PASS; flow++)
            refiner_integrate(&polisher->tape, &request->model->weights.refiner,
                              &polisher->refinees[strained], xyz, count, steps);
        lift_flat_rings(&(Candidates){.count = count, .atoms = n, .xyz = xyz}, graph);
        if (pass == 0 && request->options->search == LANGMOL_SEARCH_ENERGY && energy_covers(graph) && n > 2)
            energy_relax_once(&polisher->tape, NEW_UNSET(arena, float, count), xyz, count,
                              request->model->energy, graph,
                              (Relaxation){.most_steps = 200, .tolerance = 0.002f, .ceiling = INFINITY});
        int left = 0;
        for (int p = 0; p < count; p++) {
            Vec3 *own = xyz + p * n;
            const Fault fault = checks_apply(polisher->checks[strained], &poses[p].isomer, own);
            if (fault == FAULT_NONE) {
                superpose(own, n, poses[p].given, graph->heavy_count < 3 ? n : graph->heavy_count);
                for (int i = 0; i < n; i++)
                    *position_of(polisher, refined, poses[p].conformer, i) = own[i];
                continue;
            }
            if (pass == PASSES - 1)
                request->faults[poses[p].conformer] = fault_name(fault);
            memmove(xyz + left * n, own, sizeof(Vec3) * n);
            poses[left++] = poses[p];
        }
        count = left;
    }
}

static langmol_status refine_task(Arena *arena, void *context, langmol_error *error) {
    const Request *request = context;
    const langmol_molecule *molecule = request->molecule;
    TRY(options_validate(request->options, error));
    TRY(molecule_validate(arena, molecule, error));
    TRY(molecule_require_hydrogens(molecule, error));
    if (request->count < 1 || request->count > LANGMOL_MAX_CONFORMERS)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "refining takes 1 to %d conformers", LANGMOL_MAX_CONFORMERS);
    const size_t atoms = (size_t)molecule->atom_count;
    Vec3 *refined = COPY(arena, Vec3, request->coordinates, atoms * request->count);
    for (int c = 0; c < request->count; c++)
        request->faults[c] = NULL;

    int count = 0;
    const Fragment *fragments = molecule_fragments(arena, molecule, &count);
    for (int f = 0; f < count; f++) {
        const ArenaMark mark = arena_mark(arena);
        Polisher polisher = {.tape = {.arena = arena, .kernels = kernels_cpu()},
                             .request = request,
                             .graph = graph_build(arena, molecule, fragments[f])};
        const bool modelled = graph_is_modelled(polisher.graph);
        for (int c = 0; c < request->count && !modelled; c++)
            request->faults[c] = "chemistry that the model does not cover";
        for (int c = 0; c < request->count && modelled && fragments[f].count > 1; c += AT_ONCE)
            polish(&polisher, refined, c, min_int(AT_ONCE, request->count - c));
        arena_release(arena, mark);
    }
    for (int c = 0; c < request->count; c++)
        if (!request->faults[c])
            memcpy(request->coordinates + atoms * c, refined + atoms * c, sizeof(Vec3) * atoms);
    return LANGMOL_OK;
}

langmol_status langmol_refine(float *coordinates, const char **faults, int count, const langmol_model *model,
                              const langmol_molecule *molecule, const langmol_options *options,
                              langmol_error *error) {
    Request request = {(Vec3 *)coordinates, faults, count, model, molecule, options};
    return arena_run_once(refine_task, &request, error);
}
