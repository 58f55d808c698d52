#include "generate/ensemble.h"

#include "base/error.h"
#include "generate/builder.h"
#include "generate/styles.h"
#include "gpu/gpu.h"
#include "model/energy.h"
#include "model/model.h"
#include "text/text_search.h"

static const float ROOM_TEMPERATURE = 0.593f; /* kT in kcal/mol */

static Candidates best_first(Arena *arena, const Candidates *kept) {
    Ranked *ranked = NEW_UNSET(arena, Ranked, kept->count);
    for (int c = 0; c < kept->count; c++)
        ranked[c] = (Ranked){kept->scores[c], c};
    sort_ranked(ranked, kept->count);
    Candidates sorted = candidates_new(arena, kept->count, kept->atoms);
    for (int c = 0; c < kept->count; c++)
        candidates_append(&sorted, kept, ranked[c].index);
    return sorted;
}

static void search_with_networks(Builder *builder, const langmol_model *model) {
    const Weights *weights = &model->weights;
    const langmol_options *options = builder->options;
    if (style_search(options) != LANGMOL_SEARCH_ENERGY || !energy_covers(builder->graph) ||
        builder->core.count || options->refine_steps == 0) {
        search_with_model(builder, weights);
        return;
    }
    /* One conformer first: finding it settles the open stereo, and shows whether the molecule is strained. */
    langmol_options one = *options;
    one.conformers = 1;
    builder->options = &one;
    search_with_model(builder, weights);
    builder->options = options;
    if (builder->kept.count == 0)
        return;
    search_with_energy(builder, weights, model->energy);
    if (!builder->relaxed)
        search_with_model(builder, weights);
}

/* Bond lengths and angles relax first, or their small errors would drown the differences between shapes. */
static float *tethered_energies(Builder *builder, const EnergyWeights *weights,
                                const Candidates *conformers) {
    Arena *arena = builder->tape.arena;
    float *energies = NEW_UNSET(arena, float, conformers->count);
    const ArenaMark mark = arena_mark(arena);
    energy_relax_once(&builder->tape, energies,
                      COPY(arena, Vec3, conformers->xyz, (size_t)conformers->count * conformers->atoms),
                      conformers->count, weights, builder->graph,
                      (Relaxation){.most_steps = 60, .tolerance = 0.005f, .ceiling = INFINITY, .tether = 5});
    arena_release(arena, mark);
    return energies;
}

static const float *energies_of(Builder *builder, const EnergyWeights *weights,
                                const Candidates *conformers) {
    if (builder->relaxed) {
        const float *energies = COPY(builder->tape.arena, float, conformers->scores, conformers->count);
        for (int c = 0; c < conformers->count; c++)
            conformers->scores[c] /= ROOM_TEMPERATURE;
        return energies;
    }
    if (builder->graph->count < 3) /* ions have one shape */
        return NEW(builder->tape.arena, float, conformers->count);
    return builder->options->energies && energy_covers(builder->graph)
               ? tethered_energies(builder, weights, conformers)
               : NULL;
}

langmol_status fragment_generate(Arena *arena, FragmentEnsemble *ensemble, const langmol_model *model,
                                 const langmol_molecule *molecule, Fragment fragment,
                                 const langmol_options *options, double deadline, langmol_error *error) {
    Builder builder = {
        .tape = {.arena = arena, .kernels = kernels_cpu()}, .options = options, .deadline = deadline};
    TRY(gpu_choose(&builder.tape.gpu, options->device, error));
    TRY(canonical_build(arena, &builder.canonical, molecule, fragment, error));
    const Graph *graph = builder.graph = builder.canonical.graph;
    builder.isomer = isomer_copy(arena, graph, &builder.canonical.isomer);
    TRY(core_build(arena, &builder.core, &builder.isomer, graph, molecule, error));
    ensemble->anchored = builder.core.count > 0;
    builder.random = random_seeded(options->seed, builder.canonical.identity);
    builder.selection = (Selection){.prune = (float)options->prune, .apart = INFINITY, .least_gain = 0.003f};
    builder.checks[false] = checks_prepare(arena, graph, false);
    builder.kept = candidates_new(arena, options->conformers, graph->count);
    if (options->conformers > 1)
        builder.symmetry = symmetry_find(arena, graph, CHEAP_ORDERS);

    if (graph_is_modelled(graph) && model->text)
        TRY(search_with_text(&builder, model, molecule, error));
    else if (graph_is_modelled(graph))
        search_with_networks(&builder, model);
    ensemble->fell_back = builder.kept.count == 0 && !ensemble->anchored;
    if (ensemble->fell_back)
        search_with_fallback(&builder);
    if (builder_is_late(&builder))
        return FAIL(error, LANGMOL_GAVE_UP, "gave up: the time limit of %g s passed", options->timeout);
    if (builder.kept.count == 0)
        return explain_failure(&builder, error);
    for (int c = 0; options->prune == 0 && builder.kept.count < options->conformers; c++)
        candidates_append(&builder.kept, &builder.kept, c);

    int *atoms = NEW_UNSET(arena, int, graph->count);
    for (int i = 0; i < graph->count; i++)
        atoms[i] = graph->atoms[i].input;
    ensemble->atoms = atoms;
    ensemble->conformers = best_first(arena, &builder.kept);
    ensemble->energies = energies_of(&builder, model->energy, &ensemble->conformers);
    return LANGMOL_OK;
}
