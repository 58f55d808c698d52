/* RMSD after superposition, from the largest root of the quaternion characteristic polynomial
 * (Theobald, Acta Cryst. A61, 478, 2005). Each lane is one conformer. */
#pragma once

#include "base/numbers.h"
#include "elements/lanes.h"

enum { MOST_NEWTON_STEPS = 24 };

/* The largest overlap that a rotation gives this covariance, or `known` if that is larger. */
SHARED Lanes best_overlap(const Points rows[3], Lanes ceiling, Lanes known) {
    const Points minors[3] = {points_cross(rows[1], rows[2]), points_cross(rows[2], rows[0]),
                              points_cross(rows[0], rows[1])};
    Lanes squares = splat(0), minor_squares = splat(0);
    for (int r = 0; r < 3; r++) {
        squares += points_dot(rows[r], rows[r]);
        minor_squares += points_dot(minors[r], minors[r]);
    }
    const Lanes determinant = points_dot(rows[0], minors[0]);
    /* The singular values' sum is at most this, and Newton's steps fall to the root from above. */
    Lanes root = -lanes_max(-ceiling, -lanes_sqrt(squares + 2 * lanes_sqrt(3 * minor_squares)));
    for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
        const Lanes excess = root * root - squares;
        const Lanes value = excess * excess - 8 * determinant * root - 4 * minor_squares;
        const Lanes slope = 4 * root * excess - 8 * determinant;
        const Lanes fall = keep_where((slope > 1e-4f * root * squares) & (value > 0), value / slope);
        root -= fall;
        if (lanes_sum(keep_where((root > known) & (fall > 1e-5f * root), splat(1))) == 0)
            break;
    }
    return lanes_max(root, known);
}

struct deviations {
    float *out;
    const float *one, *many;
    int stride; /* between the numbers of `one` */
    int points;
    const int *orders;
    int order_count;
};

INLINED Lanes squared_deviation(const struct deviations *a, long group, int lane) {
    const float *many = a->many + group * a->points * 3 * LANES + lane;
    const Points none = {splat(0), splat(0), splat(0)};
    Lanes spread = splat(0), overlap = splat(0);
    for (int i = 0; i < a->points; i++) {
        const float *own = a->one + 3 * i * a->stride;
        spread += points_dot(points_at(many, i), points_at(many, i)) +
                  (square(own[0]) + square(own[a->stride]) + square(own[2 * a->stride]));
    }
    for (int o = 0; o < a->order_count; o++) {
        Points rows[3] = {none, none, none};
        for (int i = 0; i < a->points; i++) {
            const float *partner = a->one + 3 * a->orders[o * a->points + i] * a->stride;
            UNROLL(3)
            for (int r = 0; r < 3; r++)
                rows[r] =
                    points_add(rows[r], points_scale(points_at(many, i), splat(partner[r * a->stride])));
        }
        overlap = best_overlap(rows, spread / 2, overlap);
    }
    return lanes_relu(spread - 2 * overlap) / (float)a->points;
}

INLINED void deviations_at(const struct deviations *a, long group, int lane) {
    AT(a->out + group * LANES + lane) = squared_deviation(a, group, lane);
}
