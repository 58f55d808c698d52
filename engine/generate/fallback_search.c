/* Ensembles from the fallback, and the verdict when even that finds nothing. */
#include "generate/builder.h"

#include "base/error.h"
#include "generate/fallback.h"

#include <stdio.h>
#include <string.h>

enum { FALLBACK_WORK = 4000000 }; /* attempts times atoms squared */
static const float STRAIN_SCALE = 10,
                   SCORE_WINDOW = 3; /* from strain to score, and the scores that are kept */

static Candidates embed_many(Builder *builder, int wanted, int attempts) {
    Arena *arena = builder->tape.arena;
    Candidates pool = candidates_new(arena, wanted, builder->graph->count),
               trial = candidates_new(arena, 1, builder->graph->count);
    for (int attempt = 0; attempt < attempts && pool.count < wanted && !builder_is_late(builder); attempt++) {
        trial.count = 1;
        trial.scores[0] = STRAIN_SCALE * fallback_embed(arena, trial.xyz, builder->graph, &builder->isomer,
                                                        &builder->random);
        trial.weights[0] = 1;
        builder_check(builder, &pool, &trial, true);
    }
    return pool;
}

static int fallback_attempts(const Builder *builder) {
    return clamp_int(FALLBACK_WORK / (builder->graph->count * builder->graph->count), 2, 200);
}

void search_with_fallback(Builder *builder) {
    builder_allow_strain(builder);
    builder->isomer = isomer_copy(builder->tape.arena, builder->graph, &builder->canonical.isomer);
    const int total = builder->options->conformers, attempts = fallback_attempts(builder);
    const Candidates first = embed_many(builder, 4, attempts);
    if (first.count == 0)
        return;
    const int best = candidates_best(&first), wanted = min_int(total + 4, LARGEST_POOL);
    builder_adopt_isomer(builder, &first);
    const Candidates more = embed_many(builder, total > 1 ? wanted : 0, min_int(4 * wanted, 2 * attempts));
    Candidates pool = candidates_new(builder->tape.arena, more.count + 1, more.atoms);
    candidates_append(&pool, &first, best);
    const float limit =
        fminf(first.scores[best], more.count ? more.scores[candidates_best(&more)] : INFINITY) + SCORE_WINDOW;
    for (int c = 0; c < more.count; c++)
        if (more.scores[c] < limit)
            candidates_append(&pool, &more, c);
    builder_keep(builder, &pool, total);
}

/* If the molecule can be built once its ring stereo is let go, that stereo is what stands in the way. */
langmol_status explain_failure(Builder *builder, langmol_error *error) {
    const Graph *graph = builder->graph;
    const Fault fault = builder->last_fault;
    const Isomer *marked = &builder->canonical.isomer;
    char atoms[256] = "";
    for (int input = 0, found = 0; found < graph->count; input++) {
        const int i = graph->index_of_input[input];
        found += i != NONE;
        if (i == NONE || !marked->centres[i] || !centre_is_caged(&graph->atoms[i]))
            continue;
        builder->isomer.centres[i] = SIDE_OPEN;
        snprintf(atoms + strlen(atoms), sizeof atoms - strlen(atoms), "%s%d", *atoms ? ", " : "", input + 1);
    }
    if (*atoms && !builder->core.count && embed_many(builder, 1, fallback_attempts(builder) / 2).count > 0)
        return FAIL(error, LANGMOL_IMPOSSIBLE_STEREO,
                    "impossible stereo: the rings cannot close with the marks on atoms %s", atoms);
    return FAIL(error, LANGMOL_GAVE_UP, "gave up: no attempt passed the checks%s, and the last had %s",
                builder->core.count ? " with the core held" : "", fault_name(fault));
}
