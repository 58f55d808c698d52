#include "generate/cloud.h"

_Static_assert((int)MOST_CLOUD_LEAVES >= LARGEST_POOL, "every leaf has its place");

/* The concentration of a von Mises kernel between a sample's earlier torsion and a leaf's. */
static const float KINSHIP = 14;
static const float KINSHIP_PER_BOND = 0.62f;
static const float RING_KINSHIP = 300;

int cloud_token_count(const Plan *plan) {
    int count = 0;
    while (count < plan->token_count && plan_token(plan, count)->atom < plan->graph->heavy_count)
        count++;
    return count;
}

bool token_is_free(const Graph *graph, const Placement *token) {
    if (token->role != ROLE_BRANCH || token->side != SIDE_OPEN)
        return false;
    const Link *bond = graph_link(graph, token->parent, token->behind);
    return bond->ring == NONE && bond->type == BOND_SINGLE;
}

static const Move *list_moves(Arena *arena, const Voice *voice) {
    const Plan *plan = &voice->decoding->subject.plan;
    Move *moves = NEW_UNSET(arena, Move, plan->graph->heavy_count);
    for (int step = 0; step < plan->graph->heavy_count; step++) {
        moves[step] = decoding_move(voice->decoding, step);
        if (plan->token_count == 0 || step < plan->tokens[0]) {
            moves[step].kind = MOVE_HELD;
            moves[step].position = voice->leaves.xyz[moves[step].atom];
        }
    }
    return moves;
}

static void describe_tokens(Arena *arena, CloudSource *source, const Decoding *decoding) {
    const Plan *plan = &decoding->subject.plan;
    const Graph *graph = plan->graph;
    CloudToken *kinds = NEW_UNSET(arena, CloudToken, source->tokens);
    float *kinship = NEW(arena, float, source->tokens * source->tokens);
    for (int t = 0; t < source->tokens; t++) {
        const Placement *own = plan_token(plan, t);
        kinds[t] = (CloudToken){token_is_free(graph, own), 2 * PI / (float)decoding->folds[t]};
        for (int earlier = 0; earlier < t; earlier++) {
            const int other = plan_token(plan, earlier)->parent;
            const bool one_ring =
                !kinds[t].is_free && !kinds[earlier].is_free && graph_shared_ring(graph, own->parent, other);
            kinship[t * source->tokens + earlier] =
                (one_ring ? RING_KINSHIP : KINSHIP) *
                powf(KINSHIP_PER_BOND, (float)graph_hops(graph, own->parent, other));
        }
    }
    source->kinds = kinds;
    source->kinship = kinship;
}

CloudSource cloud_source(Arena *arena, const Voice *voice) {
    const Plan *plan = &voice->decoding->subject.plan;
    const int leaves = voice->leaves.count, tokens = cloud_token_count(plan);
    float *log_weights = NEW_UNSET(arena, float, leaves), *torsions = NEW_UNSET(arena, float, leaves *tokens),
          *bearings = NEW_UNSET(arena, float, 2 * leaves * tokens),
          *cumulatives = NEW(arena, float, leaves *tokens *TORSION_BINS);
    CloudSource source = {.leaves = leaves,
                          .tokens = tokens,
                          .move_count = plan->graph->heavy_count,
                          .moves = list_moves(arena, voice),
                          .log_weights = log_weights,
                          .torsions = torsions,
                          .bearings = bearings,
                          .cumulatives = cumulatives};
    describe_tokens(arena, &source, voice->decoding);
    for (int leaf = 0, at = 0; leaf < leaves; leaf++) {
        log_weights[leaf] = logf(voice->leaves.weights[leaf] + 1e-20f);
        for (int t = 0, given = leaf * plan->token_count; t < tokens; t++, at++, given++) {
            torsions[at] = voice->lineage.torsions[given];
            bearings[2 * at] = cosf(torsions[at]);
            bearings[2 * at + 1] = sinf(torsions[at]);
            float total = 0;
            for (int bin = 0; bin < TORSION_BINS && source.kinds[t].is_free; bin++)
                cumulatives[at * TORSION_BINS + bin] = total +=
                    voice->lineage.probabilities[given * TORSION_BINS + bin];
        }
    }
    return source;
}

CloudSource cloud_source_send(Tape *tape, CloudSource source) {
    const int cells = source.leaves * source.tokens;
    source.moves = SEND(tape, Move, source.moves, source.move_count);
    source.kinds = SEND(tape, CloudToken, source.kinds, source.tokens);
    source.kinship = SEND(tape, float, source.kinship, source.tokens *source.tokens);
    source.log_weights = SEND(tape, float, source.log_weights, source.leaves);
    source.torsions = SEND(tape, float, source.torsions, cells);
    source.bearings = SEND(tape, float, source.bearings, 2 * cells);
    source.cumulatives = SEND(tape, float, source.cumulatives, cells *TORSION_BINS);
    return source;
}
