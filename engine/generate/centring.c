#include "generate/centring.h"

#include "elements/centring.h"
#include "generate/cloud.h"
#include "gpu/gpu.h"

#include <string.h>

enum {
    SAMPLES_PER_PICK = 24,
    MOST_SAMPLES = 4096,
    PICKS_PER_STAND_IN = 12,
    FEW_ORDERS = 8, /* merging end atoms beyond this saves more time than it costs accuracy */
    MOST_ORDERS = 24,
    FEWEST_FOR_DEVICE = 2 * LANES + 1
};
static const float STAND_IN_WEIGHT = 0.01f;
static const float FURTHEST_TURN = 1.5f; /* in standard deviations */

static int swivel_of(const Centring *centring, const Placement *token) {
    for (int s = 0; s < centring->swivel_count; s++) {
        const Swivel *swivel = &centring->swivels[s];
        if ((swivel->inner == token->behind && swivel->outer == token->parent) ||
            (swivel->outer == token->behind && swivel->inner == token->parent))
            return s;
    }
    return NONE;
}

static bool is_beyond(const Graph *graph, int atom, int inner, int outer) {
    return graph_hops(graph, atom, outer) < graph_hops(graph, atom, inner);
}

/* The smaller side of a bond is the one that turns, as the fit then needs fewer sweeps. */
static void list_swivels(Arena *arena, Centring *centring, const Plan *plan) {
    const Graph *graph = plan->graph;
    Swivel *swivels = NEW_UNSET(arena, Swivel, plan->token_count);
    int *atoms = NEW_UNSET(arena, int, plan->token_count * graph->count), end = 0;
    for (int t = 0, tokens = cloud_token_count(plan); t < tokens; t++) {
        const Placement *token = plan_token(plan, t);
        if (!token_is_free(graph, token))
            continue;
        int beyond = 0;
        for (int i = 0; i < graph->heavy_count; i++)
            beyond += is_beyond(graph, i, token->behind, token->parent);
        Swivel *swivel = &swivels[centring->swivel_count++];
        *swivel = 2 * beyond > graph->heavy_count ? (Swivel){token->parent, token->behind, end, end}
                                                  : (Swivel){token->behind, token->parent, end, end};
        for (int i = 0; i < graph->count; i++)
            if (plan->step_of[i] != NONE && is_beyond(graph, i, swivel->inner, swivel->outer))
                atoms[end++] = i;
        swivel->end = end;
    }
    centring->swivels = swivels;
    centring->swivelled = atoms;
}

/* Of the decoder's distribution, within 30 degrees of the torsion. */
static float spread_around(float torsion, const float *probabilities) {
    enum { REACH = 6 };
    const int middle = (int)lrintf(torsion / bin_torsion(1));
    float total = 1e-20f, moment = 0;
    for (int bin = middle - REACH; bin <= middle + REACH; bin++) {
        const float mass = probabilities[(bin + 2 * TORSION_BINS) % TORSION_BINS];
        total += mass;
        moment += mass * square(bin_torsion(bin) - torsion);
    }
    return sqrtf(moment / total);
}

static void set_limits(float *limits, const Centring *centring, const Voices *voices, int origin) {
    const Voice *voice = voices->items;
    while (origin >= voice->leaves.count)
        origin -= voice++->leaves.count;
    const Plan *plan = &voice->decoding->subject.plan;
    for (int t = 0, tokens = cloud_token_count(plan); t < tokens; t++) {
        const Placement *token = plan_token(plan, t);
        const int swivel = token_is_free(plan->graph, token) ? swivel_of(centring, token) : NONE,
                  at = origin * plan->token_count + t;
        if (swivel != NONE)
            limits[swivel * LANES] =
                FURTHEST_TURN / 2 *
                spread_around(voice->lineage.torsions[at], voice->lineage.probabilities + at * TORSION_BINS);
    }
}

static void set_symmetry(Arena *arena, Centring *centring, const Symmetry *symmetry) {
    const int n = symmetry->points;
    int *sorted = NEW_UNSET(arena, int, n);
    for (int i = 0, last = n; i < n; i++) {
        bool moves = false;
        for (int o = 0; o < symmetry->order_count; o++)
            moves |= symmetry->orders[o * n + i] != i;
        sorted[moves ? --last : centring->still_count++] = i;
    }
    centring->order_count = symmetry->order_count;
    centring->orders = symmetry->orders;
    centring->group = symmetry->group;
    centring->sorted = sorted;
}

static size_t lane_floats(int groups, int rows) {
    return (size_t)groups * (size_t)rows * LANES;
}

static size_t conformer_floats(const Centring *centring) {
    return lane_floats(group_count(centring->count), 3 * centring->atoms);
}

static void make_scratch(Tape *tape, Centring *own) {
    const int groups = group_count(own->count);
    own->turns = tape_cleared(tape, sizeof(float) * lane_floats(groups, own->swivel_count));
    own->centres = ROOM(tape, float, lane_floats(groups, 3 * (own->points + 1)));
    own->goals = ROOM(tape, float, lane_floats(groups, 3 * own->points));
    own->cloud = ROOM(tape, float, lane_floats(own->sample_groups, 3 * own->points));
    own->memberships = ROOM(tape, Membership, own->sample_groups * LANES);
}

static void send_lists(Tape *tape, Centring *own) {
    CloudSource *sources = NEW_UNSET(tape->arena, CloudSource, own->source_count);
    for (int s = 0; s < own->source_count; s++)
        sources[s] = cloud_source_send(tape, own->sources[s]);
    own->sources = SEND(tape, CloudSource, sources, own->source_count);
    own->orders = SEND(tape, int, own->orders, own->order_count * own->points);
    own->group = SEND(tape, int, own->group, own->points);
    own->sorted = SEND(tape, int, own->sorted, own->points);
    own->swivelled = SEND(tape, int, own->swivelled, own->swivels[own->swivel_count - 1].end);
    own->swivels = SEND(tape, Swivel, own->swivels, own->swivel_count);
    own->limits = SEND(tape, float, own->limits, lane_floats(group_count(own->count), own->swivel_count));
}

static void centre_batch(Tape *tape, void *const *requests, int count) {
    size_t floats = 0;
    int groups = 0;
    for (int r = 0; r < count; r++) {
        floats += conformer_floats(requests[r]);
        groups = max_int(groups, ((const Centring *)requests[r])->sample_groups);
    }
    float *x = ROOM(tape, float, floats), *next = x;
    Centring *molecules = NEW_UNSET(tape->arena, Centring, count);
    for (int r = 0; r < count; next += conformer_floats(requests[r++])) {
        molecules[r] = *(const Centring *)requests[r];
        stream_upload(tape->stream, next, molecules[r].x, sizeof(float) * conformer_floats(requests[r]));
        molecules[r].x = next;
        make_scratch(tape, &molecules[r]);
    }
    for (int r = 0; r < count; r++)
        send_lists(tape, &molecules[r]);
    struct centring all = {SEND(tape, Centring, molecules, count), 0};
    for (; all.stage < CENTRING_STAGES; all.stage++)
        LAUNCH(tape, centring, &all, count, groups * LANES);
    const float *moved = RECEIVE(tape, float, x, floats);
    for (int r = 0; r < count && !tape_has_failed(tape); moved += conformer_floats(requests[r++]))
        memcpy(((const Centring *)requests[r])->x, moved, sizeof(float) * conformer_floats(requests[r]));
}

static void run(Tape *tape, Centring *centring) {
    size_t numbers = lane_floats(centring->sample_groups, 3 * (centring->points + 1)) +
                     4 * conformer_floats(centring) +
                     (size_t)(centring->swivel_count + centring->order_count + 64) * centring->atoms;
    for (const CloudSource *source = centring->sources; source < centring->sources + centring->source_count;
         source++)
        numbers += (size_t)source->tokens * (source->leaves * (TORSION_BINS + 4) + source->tokens);
    if (centring->count >= FEWEST_FOR_DEVICE &&
        gpu_submit(tape->gpu, (GpuJob){centre_batch, NULL, centring, sizeof(float) * numbers}))
        return;
    make_scratch(tape, centring);
    tape->kernels->centre(centring);
}

static void centre(Tape *tape, const Candidates *picks, Centring *centring, const Voices *voices) {
    Arena *arena = tape->arena;
    const Plan *plan = &voices->items->decoding->subject.plan;
    CloudSource *sources = NEW_UNSET(arena, CloudSource, voices->count);
    for (const Voice *voice = voices->items; voice < voices->items + voices->count; voice++) {
        if (cloud_token_count(&voice->decoding->subject.plan) > MOST_CLOUD_TOKENS)
            return;
        if (voice->leaves.count > 0)
            sources[centring->source_count++] = cloud_source(arena, voice);
    }
    centring->sources = sources;
    list_swivels(arena, centring, plan);
    if (centring->swivel_count == 0)
        return;

    const int count = centring->count, groups = group_count(count);
    float *limits = NEW(arena, float, lane_floats(groups, centring->swivel_count));
    centring->limits = limits;
    centring->x = NEW(arena, float, conformer_floats(centring));
    for (int p = 0; p < count; p++) {
        lane_load(group_at(centring->x, p / LANES, picks->atoms, 0), p % LANES, candidate_xyz(picks, p),
                  picks->atoms);
        if (p > 0) /* the likeliest stays at its peak */
            set_limits(limits + lane_floats(p / LANES, centring->swivel_count) + p % LANES, centring, voices,
                       picks->origins[p]);
    }
    run(tape, centring);
    for (int p = 0; p < count; p++)
        lane_store(candidate_xyz(picks, p), group_at(centring->x, p / LANES, picks->atoms, 0), p % LANES,
                   picks->atoms);
}

Candidates centred_picks(Builder *builder, const Voices *voices, const Candidates *pool, int wanted) {
    Tape *tape = &builder->tape;
    const int size = group_count(wanted + wanted / PICKS_PER_STAND_IN + 1) * LANES;
    Candidates picks = candidates_new(tape->arena, size, pool->atoms);
    const ArenaMark mark = arena_mark(tape->arena);
    picks.origins = NEW_UNSET(tape->arena, int, size);
    const Symmetry symmetry = symmetry_find(tape->arena, builder->graph, FEW_ORDERS);
    select_conformers(tape, &picks, pool, size, &symmetry, &builder->selection, &builder->random);
    for (int p = 0; p < picks.count; p++)
        picks.weights[p] = p < wanted ? 1 : STAND_IN_WEIGHT;

    const int count = min_int(picks.count, wanted);
    Centring centring = {.atoms = picks.atoms,
                         .points = symmetry.points,
                         .count = count,
                         .sample_groups =
                             group_count(min_int(SAMPLES_PER_PICK * max_int(count, LANES), MOST_SAMPLES)),
                         .seed = random_bits(&builder->random)};
    if (symmetry.order_count <= MOST_ORDERS) {
        set_symmetry(tape->arena, &centring, &symmetry);
        centre(tape, &picks, &centring, voices);
    }
    arena_release(tape->arena, mark);
    picks.origins = NULL;
    return picks;
}
