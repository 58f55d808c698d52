#include "generate/voices.h"

enum {
    MOST_CACHE_ROWS = 1 << 15, /* about 60 MB */
    FINE_WINDOW = 2,
    FIRST_VOICES = 3,
    KEPT_PER_FIRST_VOICE = 10,
    KEPT_PER_VOICE = 40
};

int widest_beam(const Plan *plan) {
    return clamp_int(MOST_CACHE_ROWS / max_int(plan->token_count, 1), NARROWEST_BEAM, LARGEST_POOL);
}

int voices_for(int conformers, const Weights *weights) {
    const int first =
        min_int(1 + conformers / KEPT_PER_FIRST_VOICE, max_int(FIRST_VOICES, weights->config.decoder_count));
    return clamp_int(conformers / KEPT_PER_VOICE, first, MOST_VOICES);
}

Voices voices_begin(Builder *builder, const Weights *weights, int count) {
    const Graph *graph = builder->graph;
    Voices voices = {0};
    for (; voices.count < count; voices.count++) {
        float *priority = voices.count ? NEW_UNSET(builder->tape.arena, float, graph->count) : NULL;
        for (int i = 0; priority && i < graph->count; i++)
            priority[i] = random_uniform(&builder->random);
        const Decoding *decoding = voices.items[voices.count].decoding = builder_begin_decoding(
            builder, &weights->decoders[voices.count % weights->config.decoder_count], priority);
        if (decoding->subject.plan.token_count == 0)
            count = voices.count + 1;
    }
    return voices;
}

/* Scores of different orders have different zeros, so each voice's best is made the first one's. */
static void align_scores(const Candidates *leaves, const Candidates *pool) {
    if (leaves->count == 0 || pool->count == 0)
        return;
    const float best = pool->scores[candidates_best(pool)], own = leaves->scores[candidates_best(leaves)];
    for (int c = 0; c < leaves->count; c++)
        leaves->scores[c] = best + (leaves->scores[c] - own);
}

Candidates voices_draw(Builder *builder, Voices *voices, BeamSettings settings, bool traced,
                       bool *exhaustive) {
    Arena *arena = builder->tape.arena;
    const int width = settings.width;
    Candidates pool = candidates_new(arena, width, builder->graph->count);
    for (int v = 0; v < voices->count; v++) {
        Voice *voice = &voices->items[v];
        settings.width =
            min_int((width - pool.count) / (voices->count - v), widest_beam(&voice->decoding->subject.plan));
        if (traced) {
            voice->lineage = lineage_new(arena, settings.width, &voice->decoding->subject.plan);
            settings.lineage = &voice->lineage;
        }
        voice->leaves = candidates_from(&pool, pool.count);
        const bool fitted =
            beam_search(&builder->tape, &voice->leaves, voice->decoding, &settings, &builder->random);
        align_scores(&voice->leaves, &pool);
        pool.count += voice->leaves.count;
        *exhaustive = v ? *exhaustive : fitted;
        /* Where a tree has room to spare, the next ones use it to tell torsions apart more finely. */
        if (fitted)
            settings.sampling.window = min_int(settings.sampling.window, FINE_WINDOW);
    }
    return pool;
}
