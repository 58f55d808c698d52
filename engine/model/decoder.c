#include "model/decoder.h"

#include "model/features.h"

enum {
    PROMPT_REACH = 20, /* bonds; this and the next keep the cost of long chains linear */
    STEP_REACH = 24,
    RING_END_RELATION = RELATIONS,
    HYDROGEN_RELATION
};
_Static_assert((int)QUERY_NUMBERS == STEP_FEATURES, "a query's numbers fill their row");

/* Hydrogens have no state of their own and borrow their atom's. */
static int state_row(const Subject *subject, int atom) {
    const Graph *graph = subject->plan.graph;
    return atom == NONE
               ? NONE
               : subject->first_atom + (atom < graph->heavy_count ? atom : graph->atoms[atom].links[0].atom);
}

static Tensor encode_atoms(Tape *tape, const DecoderWeights *weights, const Subject *subjects, int count,
                           int rows) {
    enum { FEATURES = ATOM_FEATURES + 2 };
    int *features = NEW_UNSET(tape->arena, int, rows *FEATURES);
    const Graph **graphs = NEW_UNSET(tape->arena, const Graph *, count);
    for (int s = 0; s < count; s++) {
        const Plan *plan = &subjects[s].plan;
        graphs[s] = plan->graph;
        for (int i = 0; i < plan->graph->heavy_count; i++) {
            int *row = features + (subjects[s].first_atom + i) * FEATURES, placed[PLACEMENT_FEATURES];
            atom_features(row, plan->graph, i, subjects[s].source);
            /* How the atom gets placed is what tells the prompt about stereo. */
            placement_features(placed, plan->graph, &plan->placements[plan->step_of[i]]);
            row[ATOM_FEATURES] = placed[0];
            row[ATOM_FEATURES + 1] = placed[PLACEMENT_FEATURES - 1];
        }
    }
    const Tensor x = tape_gather(tape, weights->features, features, rows, FEATURES);
    return stack_forward(tape, &weights->prompt, x,
                         links_of_graphs(tape->arena, graphs, count, false, PROMPT_REACH), NULL);
}

/* Placements, each as the atoms whose states describe it and its own features. */
typedef struct {
    int count, atoms_each;
    int *atoms, *features;
} Descriptions;

static Descriptions descriptions_new(Arena *arena, int most, int atoms_each) {
    return (Descriptions){0, atoms_each, NEW_UNSET(arena, int, most *atoms_each),
                          NEW_UNSET(arena, int, most *PLACEMENT_FEATURES)};
}

static void describe(Descriptions *list, const Subject *subject, const Placement *placement) {
    const int *flanks = placement->flanks,
              own = placement->atom < subject->plan.graph->heavy_count ? placement->atom : NONE;
    const int atoms[CONTEXT_ATOMS] = {own,       placement->parent, placement->behind, placement->reference,
                                      flanks[0], flanks[1],         flanks[2],         flanks[3]};
    for (int a = 0; a < list->atoms_each; a++)
        list->atoms[list->count * list->atoms_each + a] = state_row(subject, atoms[a]);
    placement_features(list->features + list->count++ * PLACEMENT_FEATURES, subject->plan.graph, placement);
}

static Tensor read_descriptions(Tape *tape, const Descriptions *list, Tensor states, Tensor up,
                                Tensor features, Tensor down) {
    const Tensor gathered = tape_gather(tape, states, list->atoms, list->count * list->atoms_each, 1);
    const Tensor raised = tape_linear(tape, tensor_reshaped(gathered, up.rows), up);
    tape_add_gather(tape, raised, features, list->features, PLACEMENT_FEATURES);
    return tape_linear(tape, tape_swiglu(tape, raised), down);
}

static void typical_geometry(float *row, const Graph *graph, const Placement *placement) {
    if (placement->parent != NONE)
        row[GEOMETRY_LENGTH] = typical_length(graph, placement->parent, placement->atom);
    if (placement->behind != NONE)
        row[GEOMETRY_ANGLE] = typical_angle(graph, placement->behind, placement->parent, placement->atom);
    row[GEOMETRY_TORSION] = placement->torsion;
}

Prompt decoder_prompt(Tape *tape, const DecoderWeights *weights, Subject *subjects, int count) {
    static const float geometry_span[LANES] = {
        [GEOMETRY_LENGTH] = 0.35f, [GEOMETRY_ANGLE] = 0.6f, [GEOMETRY_TORSION] = 0.8f};
    int atom_count = 0, placement_count = 0, token_count = 0;
    for (Subject *subject = subjects; subject < subjects + count; subject++) {
        subject->first_atom = atom_count;
        subject->first_placement = placement_count;
        subject->first_token = token_count;
        atom_count += subject->plan.graph->heavy_count;
        placement_count += subject->plan.count;
        token_count += subject->plan.token_count;
    }
    Prompt prompt = {.geometry = tape_zeros(tape, placement_count, LANES)};
    Descriptions placements = descriptions_new(tape->arena, placement_count, GEOMETRY_ATOMS);
    Descriptions tokens = descriptions_new(tape->arena, token_count, CONTEXT_ATOMS);
    for (const Subject *subject = subjects; subject < subjects + count; subject++) {
        for (int p = 0; p < subject->plan.count; p++) {
            const Placement *placement = &subject->plan.placements[p];
            typical_geometry(tensor_row(prompt.geometry, placements.count), subject->plan.graph, placement);
            describe(&placements, subject, placement);
            if (placement->is_token)
                describe(&tokens, subject, placement);
        }
    }
    const Tensor states = encode_atoms(tape, weights, subjects, count, atom_count);
    const Tensor corrections = read_descriptions(tape, &placements, states, weights->geometry_up,
                                                 weights->geometry_features, weights->geometry_out);
    tape_add_squashed(tape, prompt.geometry, corrections, geometry_span);
    prompt.context = read_descriptions(tape, &tokens, states, weights->context_up, weights->context_features,
                                       weights->context_down);
    prompt.view_atoms = tape_linear(tape, states, weights->view_atom);
    prompt.view_tokens = tape_linear(tape, prompt.context, weights->view_token);
    return prompt;
}

/* The token that placed the atom's branch, or NONE. */
static int token_behind(const Plan *plan, int token) {
    const Placement *own = plan_token(plan, token);
    const int pivot = own->role == ROLE_BRANCH ? own->behind : own->parent;
    for (int t = token - 1; t >= 0; t--)
        if (plan_token(plan, t)->parent == pivot && plan_token(plan, t)->role == ROLE_BRANCH)
            return t;
    return NONE;
}

BaseRows base_rows_new(Arena *arena, size_t most) {
    return (BaseRows){0, NEW_UNSET(arena, int, most), NEW_UNSET(arena, int, most),
                      NEW_UNSET(arena, int, 2 * most)};
}

TokenFacts decoder_facts(Tape *tape, BaseRows *base, const Subject *subject, int token) {
    const Plan *plan = &subject->plan;
    const Placement *own = plan_token(plan, token);
    const int placed_count = plan->tokens[token], first_base_row = base->count;
    int *relations = NEW_UNSET(tape->arena, int, token + 1),
        *placed = NEW_UNSET(tape->arena, int, placed_count);
    for (int t = 0; t <= token; t++) {
        const int other = plan_token(plan, t)->parent;
        relations[t] = graph_hops(plan->graph, own->parent, other) > STEP_REACH
                           ? NONE
                           : relation_of(plan->graph, own->parent, other);
    }
    for (int step = 0; step < placed_count; step++, base->count++) {
        const int atom = placed[step] = plan->placements[step].atom;
        base->atoms[base->count] = state_row(subject, atom);
        base->tokens[base->count] = subject->first_token + token;
        base->relations[2 * base->count] = relation_of(plan->graph, own->parent, atom);
        base->relations[2 * base->count + 1] = atom == own->ring_end              ? RING_END_RELATION
                                               : atom >= plan->graph->heavy_count ? HYDROGEN_RELATION
                                                                                  : NONE;
    }
    return (TokenFacts){.token = token,
                        .token_behind = token_behind(plan, token),
                        .context_row = subject->first_token + token,
                        .first_base_row = first_base_row,
                        .hinge = placement_hinge(own),
                        .ring_end = own->ring_end,
                        .ring_anchor = own->ring_end == NONE ? NONE : plan_anchor(plan, own->ring_end),
                        .atoms_to_close = own->atoms_to_close,
                        .placed_count = placed_count,
                        .placed = SEND(tape, int, placed, placed_count),
                        .relations = SEND(tape, int, relations, token + 1)};
}

Tensor decoder_view_base(Tape *tape, const DecoderWeights *weights, const Prompt *prompt,
                         const BaseRows *rows) {
    const Tensor base = tape_gather(tape, prompt->view_atoms, rows->atoms, rows->count, 1);
    tape_add_gather(tape, base, prompt->view_tokens, rows->tokens, 1);
    tape_add_gather(tape, base, weights->view_relation, rows->relations, 2);
    return base;
}

const StepInput *step_input_new(Tape *tape, QuerySlot end) {
    const StepInput input = {tape_cleared(tape, sizeof(float) * (size_t)end.row * QUERY_NUMBERS),
                             ROOM(tape, int, end.row),
                             {end.row, end.entry, ROOM(tape, int, end.row), ROOM(tape, int, end.row),
                              ROOM(tape, int, end.entry), ROOM(tape, float, (size_t)end.entry *VIEW_FEATURES),
                              ROOM(tape, float, end.entry)},
                             {end.row, tape_cleared(tape, sizeof(int) * ((size_t)end.row + 1)),
                              ROOM(tape, int, end.link), ROOM(tape, int, end.link), end.link}};
    return COPY(tape->arena, StepInput, &input, 1);
}

Tensor decoder_read(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, Tensor view_base,
                    const StepInput *input, Cache *cache) {
    const int rows = input->view.rows;
    const Tensor pooled = tape_pool(tape, view_base, weights->view_position, &input->view);
    const Tensor x = tape_gather(tape, prompt->context, input->context_rows, rows, 1);
    tape_add_linear(tape, x, (Tensor){input->numbers, NULL, rows, QUERY_NUMBERS}, weights->step_in);
    tape_add_linear(tape, x, pooled, weights->view_out);
    return tape_linear(tape, stack_forward(tape, &weights->step, x, &input->links, cache),
                       weights->torsion_out);
}

static bool starts_token(const Query *queries, int q) {
    return q == 0 || queries[q].subject != queries[q - 1].subject || queries[q].token != queries[q - 1].token;
}

static QuerySlot slot_after(QuerySlot slot, const Query *query) {
    return (QuerySlot){slot.row + 1, slot.entry + query->subject->plan.tokens[query->token],
                       slot.link + query->token + 1};
}

Tensor decoder_step(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, const Query *queries,
                    int count, Cache *cache) {
    QuerySlot end = {0}, slot = {0};
    for (int q = 0; q < count; q++)
        end = slot_after(end, &queries[q]);
    Tape host = {.arena = tape->arena};
    const StepInput *input = step_input_new(&host, end);
    BaseRows rows = base_rows_new(tape->arena, (size_t)end.entry);
    TokenFacts facts = {0};
    for (int q = 0; q < count; q++) {
        const Query *query = &queries[q];
        if (starts_token(queries, q))
            facts = decoder_facts(&host, &rows, query->subject, query->token);
        query_fill(input, slot, &facts, &(Past){query->xyz, query->torsions, query->rows});
        slot = slot_after(slot, query);
    }
    const Tensor base = decoder_view_base(tape, weights, prompt, &rows);
    return tape_fetch(tape, decoder_read(tape, weights, prompt, base, input, cache));
}

/* The list ends with NULL. */
static void place_each(Tape *tape, Tensor *const *tensors) {
    for (; *tensors; tensors++)
        **tensors = tape_place(tape, **tensors);
}

const DecoderWeights *decoder_place_step(Tape *tape, const DecoderWeights *weights) {
    DecoderWeights *own = COPY(tape->arena, DecoderWeights, weights, 1);
    place_each(tape, (Tensor *[]){&own->view_relation, &own->view_position, &own->view_out, &own->step_in,
                                  &own->step.norm, &own->torsion_out, NULL});
    for (Block *block = own->step.blocks; block < own->step.blocks + own->step.count; block++)
        place_each(tape, (Tensor *[]){&block->attention_norm, &block->query, &block->memory, &block->bias,
                                      &block->output, &block->feed_norm, &block->up, &block->down, NULL});
    return own;
}
