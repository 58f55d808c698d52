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

Decoding *decoding_begin(Tape *tape, const DecoderWeights *weights, Plan plan, const Isomer *isomer,
                         const Core *core, const uint64_t *classes, langmol_source source) {
    Decoding *decoding = NEW(tape->arena, Decoding, 1);
    *decoding = (Decoding){
        .weights = weights, .isomer = isomer, .core = core, .subject = {.plan = plan, .source = source}};
    decoding->prompt = decoder_prompt(tape, weights, &decoding->subject, 1);
    decoding->folds = find_folds(tape->arena, &decoding->subject.plan, classes, core);
    return decoding;
}

Move decoding_move(const Decoding *decoding, int step) {
    const Plan *plan = &decoding->subject.plan;
    const Placement *placement = &plan->placements[step];
    Move move = {placement->is_token ? MOVE_TURNED : MOVE_RIGID,
                 placement->atom,
                 placement_hinge(placement),
                 {0, 0, 0}};
    if (step < decoding->core->count)
        return (Move){MOVE_HELD, move.atom, move.hinge, decoding->core->xyz[move.atom]};
    const float *geometry = tensor_row(decoding->prompt.geometry, step);
    const bool straight =
        placement->parent != NONE && atom_is_straight(&plan->graph->atoms[placement->parent]);
    const float torsion = placement->is_token              ? 0
                          : placement_is_offset(placement) ? geometry[GEOMETRY_TORSION]
                                                           : placement->torsion;
    move.position =
        from_internal(geometry[GEOMETRY_LENGTH], straight ? PI : geometry[GEOMETRY_ANGLE], torsion);
    return move;
}

Run decoding_run(Tape *tape, const Decoding *decoding, int token) {
    const Plan *plan = &decoding->subject.plan;
    const int first = token < 0 ? 0 : plan->tokens[token],
              count = (token + 1 < plan->token_count ? plan->tokens[token + 1] : plan->count) - first;
    Move *moves = NEW_UNSET(tape->arena, Move, count);
    Guards *guards = NEW_UNSET(tape->arena, Guards, count);
    for (int m = 0; m < count; m++) {
        moves[m] = decoding_move(decoding, first + m);
        guards[m] = guards_at(tape, plan, decoding->isomer, first + m);
    }
    return (Run){count, SEND(tape, Move, moves, count), SEND(tape, Guards, guards, count)};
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
