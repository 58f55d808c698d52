#include "generate/ensemble.h"

#include "base/error.h"
#include "generate/builder.h"
#include "gpu/gpu.h"
#include "model/model.h"
#include "text/text_search.h"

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
    builder.checks[false] = checks_prepare(arena, graph, false);
    builder.kept = candidates_new(arena, options->conformers, graph->count);
    if (options->conformers > 1)
        builder.symmetry = symmetry_find(arena, graph);

    if (graph_is_modelled(graph) && model->text)
        TRY(search_with_text(&builder, model, molecule, error));
    else if (graph_is_modelled(graph))
        search_with_model(&builder, &model->weights);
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
    return LANGMOL_OK;
}
