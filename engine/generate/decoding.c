#include "generate/decoding.h"

#include "generate/guards.h"

/* How many like arms the atom has, besides the one to `other`, if they are all alike and a turn swaps them.
 */
static int like_arms(const Graph *graph, const uint64_t *classes, int centre, int other) {
    const Atom *atom = &graph->atoms[centre];
    const int first = graph_other_neighbour(graph, centre, other);
    if (atom->hydrogens || (atom->shape != SHAPE_PLANAR && atom->shape != SHAPE_TETRAHEDRAL))
        return 1;
    for (int k = 0; k < atom->degree; k++)
        if (atom->links[k].atom != other && classes[atom->links[k].atom] != classes[first])
            return 1;
    return atom->aromatic || graph->atoms[first].heavy_degree == 1 ? atom->degree - 1 : 1;
}

/* Each symmetry may halve one torsion only: a flip of a para-phenylene turns the bonds at both its ends. */
static int *find_folds(Arena *arena, const Plan *plan, const uint64_t *classes, const Core *core) {
    const Graph *graph = plan->graph;
    int *folds = NEW_UNSET(arena, int, plan->token_count);
    bool root_ring_flipped = core->count > 0; /* a core cannot flip */
    for (int t = 0; t < plan->token_count; t++) {
        const Placement *token = plan_token(plan, t);
        folds[t] = 1;
        if (token->role != ROLE_BRANCH || token->side != SIDE_OPEN ||
            graph_link(graph, token->parent, token->behind)->ring != NONE)
            continue;
        folds[t] = like_arms(graph, classes, token->parent, token->behind);
        if (folds[t] == 1 && !root_ring_flipped &&
            graph_shared_ring(graph, token->behind, plan->placements[0].atom)) {
            folds[t] = like_arms(graph, classes, token->behind, token->parent);
            root_ring_flipped = folds[t] > 1;
        }
    }
    return folds;
}

Decoding *decoding_begin(Tape *tape, const DecoderWeights *weights, const Graph *graph, const Isomer *isomer,
                         const Core *core, const uint64_t *classes, langmol_source source) {
    Decoding *decoding = NEW(tape->arena, Decoding, 1);
    *decoding = (Decoding){
        .weights = weights,
        .isomer = isomer,
        .core = core,
        .subject = {.plan = tokenize(tape->arena, graph, isomer, NULL, core->holds), .source = source}};
    decoding->prompt = decoder_prompt(tape, weights, &decoding->subject, 1);
    decoding->folds = find_folds(tape->arena, &decoding->subject.plan, classes, core);
    return decoding;
}

Run decoding_run(Tape *tape, const Decoding *decoding, int token) {
    const Plan *plan = &decoding->subject.plan;
    const int first = token < 0 ? 0 : plan->tokens[token],
              end = token + 1 < plan->token_count ? plan->tokens[token + 1] : plan->count;
    Move *moves = NEW_UNSET(tape->arena, Move, end - first);
    for (int step = first; step < end; step++) {
        const Placement *placement = &plan->placements[step];
        const float *geometry = tensor_row(decoding->prompt.geometry, step);
        const bool straight =
            placement->parent != NONE && atom_is_straight(&plan->graph->atoms[placement->parent]);
        const float torsion = placement->is_token              ? 0
                              : placement_is_offset(placement) ? geometry[GEOMETRY_TORSION]
                                                               : placement->torsion;
        const bool held = step < decoding->core->count;
        moves[step - first] = (Move){held                  ? MOVE_HELD
                                     : placement->is_token ? MOVE_TURNED
                                                           : MOVE_RIGID,
                                     placement_hinge(placement),
                                     held ? decoding->core->xyz[placement->atom]
                                          : from_internal(geometry[GEOMETRY_LENGTH],
                                                          straight ? PI : geometry[GEOMETRY_ANGLE], torsion),
                                     guards_at(tape, plan, decoding->isomer, step)};
    }
    return (Run){end - first, SEND(tape, Move, moves, end - first)};
}

Turn decoding_turn(Tape *tape, BaseRows *base, const Decoding *decoding, int token) {
    const Plan *plan = &decoding->subject.plan;
    const Placement *placement = plan_token(plan, token);
    const bool held = plan->tokens[token] < decoding->core->count;
    return (Turn){.facts = decoder_facts(tape, base, &decoding->subject, token),
                  .run = decoding_run(tape, decoding, token),
                  .side = placement->side,
                  .fold = decoding->folds[token],
                  .is_hydrogen = placement->atom >= plan->graph->heavy_count,
                  .held_torsion = held ? placement_torsion(placement, decoding->core->xyz) : 0};
}
