#include "model/decoder.h"

#include "model/features.h"

enum {
    PROMPT_REACH = 20, /* bonds; this and the next keep the cost of long chains linear */
    STEP_REACH = 24,
    HARMONICS = 6,
    RING_FEATURES = 12,
    RING_SLOTS = 6, /* by the atoms left to place, since each count calls for its own rule */
    RING_END_RELATION = RELATIONS,
    HYDROGEN_RELATION
};
_Static_assert(4 * HARMONICS + RING_SLOTS * RING_FEATURES == STEP_FEATURES, "step features fill their row");
static const float VIEW_RANGE = 9;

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

static void put_harmonics(float *row, float torsion) {
    const float cosine = cosf(torsion), sine = sinf(torsion);
    row[0] = cosine;
    row[1] = sine;
    for (int h = 2; h < 2 * HARMONICS; h += 2) {
        row[h] = row[h - 2] * cosine - row[h - 1] * sine;
        row[h + 1] = row[h - 1] * cosine + row[h - 2] * sine;
    }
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

static void put_ring_end(float *row, const Query *query, const Placement *placement, const Frame *frame) {
    const Vec3 end = frame_local(frame, query->xyz[placement->ring_end]);
    const int anchor = plan_anchor(&query->subject->plan, placement->ring_end);
    const Vec3 beyond = vec_toward(end, frame_local(frame, query->xyz[anchor]));
    const float radius = sqrtf(square(end.y) + square(end.z) + 0.01f), cosine = end.y / radius,
                sine = end.z / radius;
    const float scale = 2 / (1 + (float)placement->atoms_to_close);
    const float features[RING_FEATURES] = {end.x * scale,
                                           end.y * scale,
                                           end.z * scale,
                                           radius * scale,
                                           vec_length(end) * scale,
                                           2 * cosine,
                                           2 * sine,
                                           4 * cosine * sine,
                                           2 * sine / sqrtf(square(sine) + 0.05f),
                                           2 * beyond.x,
                                           2 * beyond.y,
                                           2 * beyond.z};
    row += (min_int(placement->atoms_to_close, RING_SLOTS) - 1) * RING_FEATURES;
    for (int f = 0; f < RING_FEATURES; f++)
        row[f] = features[f];
}

static void put_view(View *view, const Query *query, const Frame *frame, int first_base_row) {
    const Plan *plan = &query->subject->plan;
    const int parent = plan_token(plan, query->token)->parent;
    int entry = view->start[view->rows];
    for (int step = 0; step < plan->tokens[query->token]; step++) {
        const int atom = plan->placements[step].atom;
        const Vec3 at = frame_local(frame, query->xyz[atom]);
        const float nearness = 1 - vec_dot(at, at) * (1 / square(VIEW_RANGE));
        if (nearness <= 0 || atom == parent)
            continue;
        const float length = vec_length(at), inverse = 2 / length,
                    radius = sqrtf(square(at.y) + square(at.z));
        float *features = view->features + (size_t)entry * VIEW_FEATURES;
        const float values[VIEW_FEATURES] = {at.x / 2,       at.y / 2,       at.z / 2,      at.x * inverse,
                                             at.y * inverse, at.z * inverse, length - 3.5f, radius - 2.5f};
        for (int f = 0; f < VIEW_FEATURES; f++)
            features[f] = values[f];
        view->base_row[entry] = first_base_row + step;
        view->weight[entry++] = 0.3f * nearness * nearness * nearness;
    }
    view->start[++view->rows] = entry;
}

/* What all conformers share about one token. */
typedef struct {
    int token_behind, first_base_row;
    int *relations; /* to each token up to it, or NONE past STEP_REACH */
} TokenFacts;

/* Rows of the view's base: one per token and atom placed before it. */
typedef struct {
    int count;
    int *atoms, *tokens, *relations;
} BaseRows;

static TokenFacts gather_facts(Arena *arena, BaseRows *base, const Subject *subject, int token) {
    const Plan *plan = &subject->plan;
    const Placement *own = plan_token(plan, token);
    const TokenFacts facts = {token_behind(plan, token), base->count, NEW_UNSET(arena, int, token + 1)};
    for (int t = 0; t <= token; t++) {
        const int other = plan_token(plan, t)->parent;
        facts.relations[t] = graph_hops(plan->graph, own->parent, other) > STEP_REACH
                                 ? NONE
                                 : relation_of(plan->graph, own->parent, other);
    }
    for (int step = 0; step < plan->tokens[token]; step++, base->count++) {
        const int atom = plan->placements[step].atom;
        base->atoms[base->count] = state_row(subject, atom);
        base->tokens[base->count] = subject->first_token + token;
        base->relations[2 * base->count] = relation_of(plan->graph, own->parent, atom);
        base->relations[2 * base->count + 1] = atom == own->ring_end              ? RING_END_RELATION
                                               : atom >= plan->graph->heavy_count ? HYDROGEN_RELATION
                                                                                  : NONE;
    }
    return facts;
}

static bool starts_token(const Query *queries, int q) {
    return q == 0 || queries[q].subject != queries[q - 1].subject || queries[q].token != queries[q - 1].token;
}

Tensor decoder_step(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, const Query *queries,
                    int count, Cache *cache) {
    Arena *arena = tape->arena;
    size_t entries = 0, link_count = 0, base_count = 0;
    for (int q = 0; q < count; q++) {
        const size_t placed = (size_t)queries[q].subject->plan.tokens[queries[q].token];
        entries += placed;
        link_count += (size_t)queries[q].token + 1;
        base_count += starts_token(queries, q) ? placed : 0;
    }
    View *view = NEW(arena, View, 1);
    *view = (View){0, NEW(arena, int, count + 1), NEW_UNSET(arena, int, entries),
                   NEW_UNSET(arena, float, entries *VIEW_FEATURES), NEW_UNSET(arena, float, entries)};
    BaseRows rows = {0, NEW_UNSET(arena, int, base_count), NEW_UNSET(arena, int, base_count),
                     NEW_UNSET(arena, int, 2 * base_count)};
    AttentionLinks *links = links_new(arena, count, link_count);
    int *context_rows = NEW_UNSET(arena, int, count);
    const Tensor numbers = tape_constant(tape, count, STEP_FEATURES);

    TokenFacts facts = {0};
    for (int q = 0; q < count; q++) {
        const Query *query = &queries[q];
        if (starts_token(queries, q))
            facts = gather_facts(arena, &rows, query->subject, query->token);
        const Placement *placement = plan_token(&query->subject->plan, query->token);
        const Frame frame = placement_frame(placement, query->xyz);
        float *row = tensor_row(numbers, q);
        if (query->token > 0)
            put_harmonics(row, query->torsions[query->token - 1]);
        if (facts.token_behind != NONE)
            put_harmonics(row + 2 * HARMONICS, query->torsions[facts.token_behind]);
        if (placement->ring_end != NONE)
            put_ring_end(row + 4 * HARMONICS, query, placement, &frame);
        put_view(view, query, &frame, facts.first_base_row);
        context_rows[q] = query->subject->first_token + query->token;
        links_begin_query(links);
        for (int t = 0; t <= query->token; t++)
            if (facts.relations[t] != NONE)
                links_add(links, query->rows[t], facts.relations[t]);
    }

    const Tensor base = tape_gather(tape, prompt->view_atoms, rows.atoms, rows.count, 1);
    tape_add_gather(tape, base, prompt->view_tokens, rows.tokens, 1);
    tape_add_gather(tape, base, weights->view_relation, rows.relations, 2);
    const Tensor pooled = tape_pool(tape, base, weights->view_position, view);
    const Tensor x = tape_gather(tape, prompt->context, context_rows, count, 1);
    tape_add_linear(tape, x, numbers, weights->step_in);
    tape_add_linear(tape, x, pooled, weights->view_out);
    return tape_linear(tape, stack_forward(tape, &weights->step, x, links, cache), weights->torsion_out);
}
