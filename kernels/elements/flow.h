/* The refiner's layers: atoms are pushed along pair directions and plane normals, with momentum.
 * Each lane is one conformer. */
#pragma once

#include "elements/lanes.h"

enum { SPRING_GAIN, CONTACT_GAIN, PLANE_GAIN, MOMENTUM };
static const float WELL_SOFTNESS = 0.25f; /* rest volumes under its root leave a single, flat well */

/* A push, with its slope in the distance or volume and in each parameter. The compiler drops the slopes from
 * the forward. */
typedef struct {
    Lanes push, slope, by_parameter[TERM_PARAMETERS];
} Law;

SHARED Law spring_law(const float *p, Lanes length) {
    return (Law){p[1] * (length - p[0]), splat(p[1]), {splat(-p[1]), length - p[0]}};
}

SHARED Law contact_law(const float *p, Lanes length) {
    const Lanes overlap = lanes_relu(p[0] - length), near = lanes_relu(1 - length * (1 / CONTACT_RANGE));
    const Lanes tail_slope = keep_where(near > 0, (p[2] + 2 * p[3] * near) * (1 / CONTACT_RANGE));
    return (Law){near * (p[2] + p[3] * near) - p[1] * overlap * overlap,
                 2 * p[1] * overlap - tail_slope,
                 {-2 * p[1] * overlap, -overlap * overlap, near, near * near}};
}

SHARED Law plane_law(const float *p, Lanes volume) {
    const Lanes inverse = 1 / lanes_sqrt(volume * volume + WELL_SOFTNESS), sign = volume * inverse;
    return (Law){p[1] * (volume - p[0] * sign),
                 p[1] * (1 - p[0] * WELL_SOFTNESS * inverse * inverse * inverse),
                 {-p[1] * sign, volume - p[0] * sign}};
}

SHARED int schedule_index(const Flow *flow, int lane, int layer, int which) {
    return (lane * flow->layers + layer) * LAYER_PARAMETERS + which;
}

SHARED Lanes scheduled(const Flow *flow, int lane, int layer, int which) {
    return read_strided(flow->schedule + schedule_index(flow, lane, layer, which),
                        flow->layers * LAYER_PARAMETERS);
}

SHARED void scheduled_backward(const Flow *flow, int lane, int layer, int which, Lanes gradient) {
    add_strided(flow->schedule_gradient + schedule_index(flow, lane, layer, which),
                flow->layers * LAYER_PARAMETERS, gradient);
}

SHARED void law_backward(float *gradient, const Law *law, Lanes d_push) {
    for (int p = 0; p < TERM_PARAMETERS; p++)
        scatter_sum(gradient + p, d_push * law->by_parameter[p]);
}

SHARED Lanes length_of(Points arm) {
    return lanes_sqrt(points_dot(arm, arm) + 1e-8f);
}

SHARED int term_index(const Terms *terms, int position) {
    return terms->chosen ? terms->chosen[position] : position;
}

INLINED void push_pairs(float *force, const float *x, Terms terms, Lanes gain, bool springs) {
    for (int position = 0; position < terms.count; position++) {
        const int t = term_index(&terms, position), i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const float *p = terms.parameters + t * LANES;
        const Points arm = points_sub(points_at(x, j), points_at(x, i));
        const Lanes length = length_of(arm);
        const Law law = springs ? spring_law(p, length) : contact_law(p, length);
        const Points pull = points_scale(arm, gain * law.push / length);
        points_move(force, i, pull);
        points_move_back(force, j, pull);
    }
}

/* Returns the gain's gradient. */
INLINED Lanes push_pairs_backward(float *d_x, const float *d_force, const float *x, Terms terms, Lanes gain,
                                  bool springs) {
    Lanes d_gain = splat(0);
    for (int position = 0; position < terms.count; position++) {
        const int t = term_index(&terms, position), i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const float *p = terms.parameters + t * LANES;
        const Points arm = points_sub(points_at(x, j), points_at(x, i)),
                     d_pull = points_sub(points_at(d_force, i), points_at(d_force, j));
        const Lanes length = length_of(arm), inverse = 1 / length;
        const Law law = springs ? spring_law(p, length) : contact_law(p, length);
        const Lanes along = points_dot(d_pull, arm) * inverse, turning = law.push * inverse;
        d_gain += law.push * along;
        law_backward(terms.gradient + t * LANES, &law, gain * along);
        const Points d_arm = points_add(points_scale(arm, gain * (law.slope - turning) * along * inverse),
                                        points_scale(d_pull, gain * turning));
        points_move(d_x, j, d_arm);
        points_move_back(d_x, i, d_arm);
    }
    return d_gain;
}

/* The arms from a plane's first atom, and the volume's gradient in each. */
typedef struct {
    Points arms[3], normals[3];
    Lanes volume;
} Corner;

INLINED Corner corner_of(const float *x, const int *atoms) {
    const Points origin = points_at(x, atoms[0]), a = points_sub(points_at(x, atoms[1]), origin),
                 b = points_sub(points_at(x, atoms[2]), origin),
                 c = points_sub(points_at(x, atoms[3]), origin);
    const Points normal = points_cross(b, c);
    return (Corner){{a, b, c}, {normal, points_cross(c, a), points_cross(a, b)}, points_dot(a, normal)};
}

SHARED void push_arm(float *force, const int *atoms, int arm, Points push) {
    points_move(force, atoms[arm + 1], push);
    points_move_back(force, atoms[0], push);
}

SHARED void push_planes(float *force, const float *x, Terms terms, Lanes gain) {
    for (int position = 0; position < terms.count; position++) {
        const int t = term_index(&terms, position), *atoms = terms.atoms + 4 * t;
        const Corner corner = corner_of(x, atoms);
        const Lanes push = -gain * plane_law(terms.parameters + t * LANES, corner.volume).push;
        for (int a = 0; a < 3; a++)
            push_arm(force, atoms, a, points_scale(corner.normals[a], push));
    }
}

SHARED Lanes push_planes_backward(float *d_x, const float *d_force, const float *x, Terms terms, Lanes gain) {
    Lanes d_gain = splat(0);
    for (int position = 0; position < terms.count; position++) {
        const int t = term_index(&terms, position), *atoms = terms.atoms + 4 * t;
        const Corner corner = corner_of(x, atoms);
        const Law law = plane_law(terms.parameters + t * LANES, corner.volume);
        Points d_push[3];
        Lanes along = splat(0);
        for (int a = 0; a < 3; a++) {
            d_push[a] = points_sub(points_at(d_force, atoms[0]), points_at(d_force, atoms[a + 1]));
            along += points_dot(d_push[a], corner.normals[a]);
        }
        d_gain += law.push * along;
        law_backward(terms.gradient + t * LANES, &law, gain * along);
        for (int a = 0; a < 3; a++) {
            const int b = (a + 1) % 3, c = (a + 2) % 3;
            const Points turning =
                points_add(points_cross(d_push[b], corner.arms[c]), points_cross(corner.arms[b], d_push[c]));
            push_arm(d_x, atoms, a,
                     points_add(points_scale(corner.normals[a], gain * law.slope * along),
                                points_scale(turning, gain * law.push)));
        }
    }
    return d_gain;
}

/* The floats in a set of coordinates. */
SHARED long flow_set_size(const Flow *flow) {
    return 3L * LANES * flow->atom_count;
}

struct flow {
    float *x, *scratch, *trace;
    Flow flow;
};

SHARED void flow_at(const struct flow *a, long row, int lane) {
    (void)row;
    const Flow *flow = &a->flow;
    const int n = flow->atom_count;
    const long set = flow_set_size(flow);
    float *x = a->x + lane, *velocity = a->scratch + lane, *force = velocity + set;
    points_clear(velocity, n);
    for (int layer = 0; layer < flow->layers; layer++) {
        if (a->trace) {
            points_copy(a->trace + 2 * layer * set + lane, x, n);
            points_copy(a->trace + (2 * layer + 1) * set + lane, velocity, n);
        }
        points_clear(force, n);
        push_pairs(force, x, flow->springs, scheduled(flow, lane, layer, SPRING_GAIN), true);
        push_pairs(force, x, flow->contacts, scheduled(flow, lane, layer, CONTACT_GAIN), false);
        push_planes(force, x, flow->planes, scheduled(flow, lane, layer, PLANE_GAIN));
        const Lanes momentum = scheduled(flow, lane, layer, MOMENTUM);
        for (int i = 0; i < n; i++) {
            const Points step = points_add(points_scale(points_at(velocity, i), momentum),
                                           points_scale(points_at(force, i), splat(flow->mobility[i])));
            points_put(velocity, i, step);
            points_move(x, i, step);
        }
    }
}

struct flow_backward {
    float *d_x, *scratch;
    const float *trace;
    Flow flow;
};

SHARED void flow_backward_at(const struct flow_backward *a, long row, int lane) {
    (void)row;
    const Flow *flow = &a->flow;
    const long set = flow_set_size(flow);
    float *d_x = a->d_x + lane, *d_velocity = a->scratch + lane, *d_force = d_velocity + set;
    points_clear(d_velocity, flow->atom_count);
    for (int layer = flow->layers - 1; layer >= 0; layer--) {
        const float *x = a->trace + 2 * layer * set + lane, *velocity = x + set;
        Lanes given[LAYER_PARAMETERS], d_given[LAYER_PARAMETERS];
        for (int which = 0; which < LAYER_PARAMETERS; which++)
            given[which] = scheduled(flow, lane, layer, which);
        d_given[MOMENTUM] = splat(0);
        for (int i = 0; i < flow->atom_count; i++) {
            const Points d_step = points_add(points_at(d_velocity, i), points_at(d_x, i));
            d_given[MOMENTUM] += points_dot(d_step, points_at(velocity, i));
            points_put(d_force, i, points_scale(d_step, splat(flow->mobility[i])));
            points_put(d_velocity, i, points_scale(d_step, given[MOMENTUM]));
        }
        d_given[SPRING_GAIN] = push_pairs_backward(d_x, d_force, x, flow->springs, given[SPRING_GAIN], true);
        d_given[CONTACT_GAIN] =
            push_pairs_backward(d_x, d_force, x, flow->contacts, given[CONTACT_GAIN], false);
        d_given[PLANE_GAIN] = push_planes_backward(d_x, d_force, x, flow->planes, given[PLANE_GAIN]);
        for (int which = 0; which < LAYER_PARAMETERS; which++)
            scheduled_backward(flow, lane, layer, which, d_given[which]);
    }
}

struct integrate {
    float *x, *scratch;
    Flow flow;
    int steps;
};

SHARED void integrate_at(const struct integrate *a, long row, int lane) {
    struct flow predict = {a->scratch, a->scratch + flow_set_size(&a->flow), NULL, a->flow};
    float *x = a->x + lane, *clean = predict.x + lane;
    for (int step = 0; step < a->steps; step++) {
        points_copy(clean, x, a->flow.atom_count);
        flow_at(&predict, row, lane);
        /* An Euler step along the velocity (clean - x) / (1 - time). */
        for (int i = 0; i < 3 * a->flow.atom_count; i++)
            AT(x + i * LANES) += (READ(clean + i * LANES) - READ(x + i * LANES)) / (float)(a->steps - step);
        predict.flow.schedule += LANES * a->flow.layers * LAYER_PARAMETERS;
    }
}
