/* Lloyd's algorithm over conformers: each sample of a cloud joins its nearest conformer, whose bonds then
 * turn to bring it to the middle of those that joined. Coordinates lie in groups, [groups][atoms][3][LANES].
 */
#pragma once

#include "base/groups.h"
#include "elements/cloud.h"

enum { CENTRING_ROUNDS = 2, FITTING_SWEEPS = 6, MOST_SWIVELS = MOST_CLOUD_TOKENS };
static const float FAR_SAMPLE = 0.4f; /* past this RMSD a sample counts less, as for a median */
static const float RELUCTANCE = 0.1f; /* in A^2: what turning a bond to its limit has to gain, twice over */

/* A bond that turns, and with it the atoms[first] up to atoms[end] of the list of those. */
typedef struct {
    int inner, outer, first, end;
} Swivel;

typedef struct {
    int conformer, order;
    float weight;
} Membership;

struct Centring {
    int atoms, points, count, sample_groups;
    uint64_t seed;
    int source_count;
    const CloudSource *sources; /* which take turns, group by group */
    /* The symmetry. The points that no order moves come first in `sorted`. */
    int order_count, still_count;
    const int *orders, *group, *sorted;
    int swivel_count;
    const Swivel *swivels;
    const int *swivelled;
    const float *limits; /* [groups][swivels][LANES]: the tangent of half of the furthest turn */
    float *x;            /* the conformers */
    /* Scratch. */
    float *turns;            /* as the limits; starts at zero */
    float *centres, *goals;  /* the conformers' points, and their members' means */
    float *cloud;            /* the samples' points */
    Membership *memberships; /* per sample */
};

SHARED float *group_at(float *all, int group, int atoms, int lane) {
    return all + (size_t)group * atoms * 3 * LANES + lane;
}

/* The first round only finds the rough places, so half of the cloud does for it. */
SHARED int groups_in_round(const Centring *c, int round) {
    return c->sample_groups >> (CENTRING_ROUNDS - 1 - round);
}

SHARED void subtract_mean(float *points, int count) {
    Points mean = {0};
    for (int i = 0; i < count; i++)
        mean = points_along(mean, points_at(points, i), splat(1 / (float)count));
    for (int i = 0; i < count; i++)
        points_move_back(points, i, mean);
}

/* As symmetry_points does, in place. */
SHARED void merge_points(const Centring *c, float *points) {
    for (int first = 0; first < c->points; first++) {
        if (c->group[first] == first)
            continue;
        Points sum = {0};
        float members = 0;
        for (int i = c->group[first]; i < c->points; i++) {
            if (c->group[i] == c->group[first]) {
                sum = points_add(sum, points_at(points, i));
                members++;
            }
        }
        for (int i = c->group[first]; i < c->points; i++)
            if (c->group[i] == c->group[first])
                points_put(points, i, points_scale(sum, splat(1 / members)));
    }
    subtract_mean(points, c->points);
}

/* Row r of a covariance is the sum of the moving points, each times coordinate r of its fixed partner. */
typedef struct {
    Points rows[3];
} Products;

INLINED void add_product(Products *sums, Points moving, Points fixed) {
    sums->rows[0] = points_along(sums->rows[0], moving, fixed.x);
    sums->rows[1] = points_along(sums->rows[1], moving, fixed.y);
    sums->rows[2] = points_along(sums->rows[2], moving, fixed.z);
}

typedef struct {
    Points minors[3];
    Lanes squares, minor_squares, determinant;
} Invariants;

INLINED Invariants invariants_of(const Products *sums) {
    const Points *rows = sums->rows;
    Invariants own = {
        {points_cross(rows[1], rows[2]), points_cross(rows[2], rows[0]), points_cross(rows[0], rows[1])},
        splat(0),
        splat(0),
        splat(0)};
    UNROLL(3)
    for (int r = 0; r < 3; r++) {
        own.squares += points_dot(rows[r], rows[r]);
        own.minor_squares += points_dot(own.minors[r], own.minors[r]);
    }
    own.determinant = points_dot(rows[0], own.minors[0]);
    return own;
}

/* The overlap is the sum of the singular values, which depends only weakly on a guess of itself. */
INLINED Lanes improved_overlap(const Invariants *own, Lanes guess) {
    return lanes_sqrt(own->squares +
                      2 * lanes_sqrt(lanes_relu(own->minor_squares + 2 * own->determinant * guess)));
}

/* Turns the moving points onto the fixed ones, and returns their overlap. The rotation is the overlap's
 * gradient in the covariance. */
SHARED Lanes turn_onto(float *moving, int count, const Products *sums) {
    const Invariants own = invariants_of(sums);
    Lanes overlap = lanes_sqrt(own.squares);
    for (int step = 0; step < 3; step++)
        overlap = improved_overlap(&own, overlap);
    Points rotation[3];
    for (int r = 0; r < 3; r++) {
        Points row = points_along(points_scale(own.minors[r], overlap), sums->rows[r],
                                  (overlap * overlap + own.squares) / 2);
        for (int s = 0; s < 3; s++)
            row = points_along(row, sums->rows[s], -points_dot(sums->rows[r], sums->rows[s]));
        rotation[r] = points_unit(row);
    }
    for (int i = 0; i < count; i++) {
        const Points at = points_at(moving, i);
        points_put(
            moving, i,
            (Points){points_dot(rotation[0], at), points_dot(rotation[1], at), points_dot(rotation[2], at)});
    }
    return overlap;
}

SHARED void centring_draw(const Centring *c, int group, int lane) {
    float *points = group_at(c->cloud, group, c->points, lane);
    draw_samples(points, &c->sources[group % c->source_count], c->seed, group * LANES + lane);
    merge_points(c, points);
}

/* Each conformer has one more row than points, whose x is half of its spread. */
SHARED void centring_measure(const Centring *c, int group, int lane) {
    float *points = group_at(c->centres, group, c->points + 1, lane);
    points_copy(points, group_at(c->x, group, c->atoms, lane), c->points);
    merge_points(c, points);
    Lanes spread = splat(0);
    for (int i = 0; i < c->points; i++)
        spread += points_dot(points_at(points, i), points_at(points, i));
    AT(points + c->points * 3 * LANES) = spread / 2;
}

INLINED const float *centre_of(const Centring *c, int conformer) {
    return group_at(c->centres, conformer / LANES, c->points + 1, conformer % LANES);
}

/* Returns conformer * order_count + order. */
SHARED Lanes find_nearest(const Centring *c, const float *sample, Lanes half_spread) {
    Lanes least = splat(INFINITY), nearest = splat(0);
    for (int k = 0; k < c->count; k++) {
        const float *centre = centre_of(c, k);
        const Lanes ceiling = half_spread + centre[c->points * 3 * LANES];
        Products still = {0};
        for (const int *i = c->sorted; i < c->sorted + c->still_count; i++)
            add_product(&still, points_at(sample, *i), points_splat(lane_get(centre, *i, 0)));
        for (int o = 0; o < c->order_count; o++) {
            const int *order = c->orders + o * c->points;
            Products sums = still;
            for (const int *i = c->sorted + c->still_count; i < c->sorted + c->points; i++)
                add_product(&sums, points_at(sample, *i), points_splat(lane_get(centre, order[*i], 0)));
            const Invariants own = invariants_of(&sums);
            const Lanes gap = ceiling - improved_overlap(&own, ceiling);
            nearest = lanes_max(nearest, keep_where(gap < least, splat((float)(k * c->order_count + o))));
            least = lanes_min(least, gap);
        }
    }
    return nearest;
}

/* Also turns each sample onto its conformer. */
SHARED void centring_join(const Centring *c, int group, int first_lane) {
    float *sample = group_at(c->cloud, group, c->points, first_lane);
    Membership *own = c->memberships + group * LANES + first_lane;
    Lanes half_spread = splat(0);
    for (int i = 0; i < c->points; i++)
        half_spread += points_dot(points_at(sample, i), points_at(sample, i)) / 2;
    Lanes nearest = find_nearest(c, sample, half_spread);
    for (int lane = 0; lane < LANES_AT_ONCE; lane++) {
        const int found = (int)LANE(nearest, lane);
        own[lane] = (Membership){found / c->order_count, found % c->order_count, 0};
        LANE(half_spread, lane) += centre_of(c, own[lane].conformer)[c->points * 3 * LANES];
    }
    Products sums = {0};
    for (int i = 0; i < c->points; i++) {
        float partners[3 * LANES];
        for (int lane = 0; lane < LANES_AT_ONCE; lane++)
            lane_set(
                partners, 0, lane,
                lane_get(centre_of(c, own[lane].conformer), c->orders[own[lane].order * c->points + i], 0));
        add_product(&sums, points_at(sample, i), points_at(partners, 0));
    }
    const Lanes squared =
        lanes_relu(half_spread - turn_onto(sample, c->points, &sums)) * (2 / (float)c->points);
    Lanes weights = 1 / lanes_sqrt(squared + FAR_SAMPLE * FAR_SAMPLE);
    for (int lane = 0; lane < LANES_AT_ONCE; lane++)
        own[lane].weight = LANE(weights, lane);
}

/* A conformer counts as one of its own members, which holds it still where there are no others. */
SHARED void average_members(const Centring *c, float *goal, int first_conformer, int round) {
    Lanes totals = splat(1 / FAR_SAMPLE);
    for (int i = 0; i < c->points; i++)
        points_put(goal, i, points_scale(points_at(centre_of(c, first_conformer), i), totals));
    for (int s = 0; s < groups_in_round(c, round) * LANES; s++) {
        const Membership member = c->memberships[s];
        const int lane = member.conformer - first_conformer;
        if (lane < 0 || lane >= LANES_AT_ONCE)
            continue;
        const float *sample = group_at(c->cloud, s / LANES, c->points, s % LANES);
        const int *order = c->orders + member.order * c->points;
        for (int i = 0; i < c->points; i++)
            lane_set(goal, order[i], lane,
                     vec_along(lane_get(goal, order[i], lane), lane_get(sample, i, 0), member.weight));
        LANE(totals, lane) += member.weight;
    }
    for (int i = 0; i < c->points; i++)
        points_put(goal, i, points_scale(points_at(goal, i), 1 / totals));
}

/* Angles are the tangents of their halves, which needs no trigonometry. */
SHARED void fit_swivel(const Centring *c, float *x, const float *goal, const Swivel *swivel, float *turn,
                       Lanes limit) {
    const int *first = c->swivelled + swivel->first, *end = c->swivelled + swivel->end;
    const Points pivot = points_at(x, swivel->outer),
                 axis = points_unit(points_sub(pivot, points_at(x, swivel->inner)));
    Lanes torque = splat(0), inertia = splat(0);
    for (const int *i = first; i < end && *i < c->points; i++) {
        const Points at = points_at(x, *i), swing = points_cross(axis, points_sub(at, pivot));
        torque += points_dot(swing, points_sub(points_at(goal, *i), at));
        inertia += points_dot(swing, swing);
    }
    const Lanes before = READ(turn), stiffness = RELUCTANCE / (4 * limit * limit + 1e-9f);
    const Lanes wanted = before + (torque / 2 - stiffness * before) / (inertia + stiffness);
    const Lanes after = AT(turn) = lanes_max(-limit, lanes_min(limit, wanted));
    const Points half = points_scale(axis, (after - before) / (1 + after * before));
    const Lanes scale = 2 / (1 + points_dot(half, half));
    for (const int *i = first; i < end; i++) {
        const Points aside = points_cross(half, points_sub(points_at(x, *i), pivot));
        points_move(x, *i, points_scale(points_add(aside, points_cross(half, aside)), scale));
    }
}

/* The goal is laid on the conformer and not the other way round, so rounding cannot bend the conformer. */
SHARED void lay_goal(const Centring *c, float *goal, const float *x) {
    subtract_mean(goal, c->points);
    Products sums = {0};
    Points mean = {0};
    for (int i = 0; i < c->points; i++) {
        add_product(&sums, points_at(goal, i), points_at(x, i));
        mean = points_along(mean, points_at(x, i), splat(1 / (float)c->points));
    }
    turn_onto(goal, c->points, &sums);
    for (int i = 0; i < c->points; i++)
        points_move(goal, i, mean);
}

SHARED void centring_fit(const Centring *c, int group, int lane, int round) {
    float *x = group_at(c->x, group, c->atoms, lane), *goal = group_at(c->goals, group, c->points, lane);
    average_members(c, goal, group * LANES + lane, round);
    for (int sweep = 0; sweep < FITTING_SWEEPS; sweep++) {
        lay_goal(c, goal, x);
        for (int s = 0, at = group * c->swivel_count * LANES + lane; s < c->swivel_count; s++, at += LANES)
            fit_swivel(c, x, goal, &c->swivels[s], c->turns + at, READ(c->limits + at));
    }
}

/* Stages run one after another, and all that is within one may run at once. */
enum { CENTRING_STAGES = 1 + 3 * CENTRING_ROUNDS };

SHARED void centring_stage(const Centring *c, int stage, int group, int lane) {
    const int round = (stage - 1) / 3, part = (stage - 1) % 3;
    if (stage == 0 && group < c->sample_groups)
        centring_draw(c, group, lane);
    else if (part == 0 && group < group_count(c->count))
        centring_measure(c, group, lane);
    else if (part == 1 && group < groups_in_round(c, round))
        centring_join(c, group, lane);
    else if (part == 2 && group < group_count(c->count))
        centring_fit(c, group, lane, round);
}

/* A row per molecule, and a column for each lane of its groups. */
struct centring {
    const Centring *molecules;
    int stage;
};

SHARED void centring_at(const struct centring *a, long row, int column) {
    centring_stage(&a->molecules[row], a->stage, column / LANES, column % LANES);
}
