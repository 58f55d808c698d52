/* The refiner's layers: atoms are pushed along pair directions and plane normals, with momentum.
 * Each lane is one conformer. */
#include "cpu/simd.h"

#include <string.h>

enum { SPRING_GAIN, CONTACT_GAIN, PLANE_GAIN, MOMENTUM };
static const float WELL_SOFTNESS = 0.25f; /* rest volumes under its root leave a single, flat well */

/* A push, with its slope in the distance or volume and in each parameter. The compiler drops the slopes from
 * the forward. */
typedef struct {
    Lanes push, slope, by_parameter[TERM_PARAMETERS];
} Law;

static inline Law spring_law(const float *p, Lanes length) {
    return (Law){p[1] * (length - p[0]), splat(p[1]), {splat(-p[1]), length - p[0]}};
}

static inline Law contact_law(const float *p, Lanes length) {
    const Lanes overlap = lanes_relu(p[0] - length), near = lanes_relu(1 - length * (1 / CONTACT_RANGE));
    const Lanes tail_slope = keep_where(near > 0, (p[2] + 2 * p[3] * near) * (1 / CONTACT_RANGE));
    return (Law){near * (p[2] + p[3] * near) - p[1] * overlap * overlap,
                 2 * p[1] * overlap - tail_slope,
                 {-2 * p[1] * overlap, -overlap * overlap, near, near * near}};
}

static inline Law plane_law(const float *p, Lanes volume) {
    const Lanes inverse = 1 / lanes_sqrt(volume * volume + WELL_SOFTNESS), sign = volume * inverse;
    return (Law){p[1] * (volume - p[0] * sign),
                 p[1] * (1 - p[0] * WELL_SOFTNESS * inverse * inverse * inverse),
                 {-p[1] * sign, volume - p[0] * sign}};
}

static Lanes scheduled(const Flow *flow, int layer, int which) {
    Lanes value = splat(0);
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = flow->schedule[(lane * flow->layers + layer) * LAYER_PARAMETERS + which];
    return value;
}

static void scheduled_backward(const Flow *flow, int layer, int which, Lanes gradient) {
    for (int lane = 0; lane < LANES; lane++)
        flow->schedule_gradient[(lane * flow->layers + layer) * LAYER_PARAMETERS + which] += gradient[lane];
}

static inline void law_backward(float *gradient, const Law *law, Lanes d_push) {
    for (int p = 0; p < TERM_PARAMETERS; p++)
        gradient[p] += lanes_sum(d_push * law->by_parameter[p]);
}

static inline Lanes length_of(Points arm) {
    return lanes_sqrt(points_dot(arm, arm) + 1e-8f);
}

__attribute__((always_inline)) static inline void push_pairs(Points *force, const Points *x, Terms terms,
                                                             Lanes gain, bool springs) {
    for (int t = 0; t < terms.count; t++) {
        const int i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const float *p = terms.parameters + t * LANES;
        const Points arm = points_sub(x[j], x[i]);
        const Lanes length = length_of(arm);
        const Law law = springs ? spring_law(p, length) : contact_law(p, length);
        const Points pull = points_scale(arm, gain * law.push / length);
        force[i] = points_add(force[i], pull);
        force[j] = points_sub(force[j], pull);
    }
}

/* Returns the gain's gradient. */
__attribute__((always_inline)) static inline Lanes push_pairs_backward(Points *d_x, const Points *d_force,
                                                                       const Points *x, Terms terms,
                                                                       Lanes gain, bool springs) {
    Lanes d_gain = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const float *p = terms.parameters + t * LANES;
        const Points arm = points_sub(x[j], x[i]), d_pull = points_sub(d_force[i], d_force[j]);
        const Lanes length = length_of(arm), inverse = 1 / length;
        const Law law = springs ? spring_law(p, length) : contact_law(p, length);
        const Lanes along = points_dot(d_pull, arm) * inverse, turning = law.push * inverse;
        d_gain += law.push * along;
        law_backward(terms.gradient + t * LANES, &law, gain * along);
        const Points d_arm = points_add(points_scale(arm, gain * (law.slope - turning) * along * inverse),
                                        points_scale(d_pull, gain * turning));
        d_x[j] = points_add(d_x[j], d_arm);
        d_x[i] = points_sub(d_x[i], d_arm);
    }
    return d_gain;
}

/* The arms from a plane's first atom, and the volume's gradient in each. */
typedef struct {
    Points arms[3], normals[3];
    Lanes volume;
} Corner;

static inline Corner corner_of(const Points *x, const int *atoms) {
    const Points a = points_sub(x[atoms[1]], x[atoms[0]]), b = points_sub(x[atoms[2]], x[atoms[0]]),
                 c = points_sub(x[atoms[3]], x[atoms[0]]);
    const Points normal = points_cross(b, c);
    return (Corner){{a, b, c}, {normal, points_cross(c, a), points_cross(a, b)}, points_dot(a, normal)};
}

static inline void push_arm(Points *force, const int *atoms, int arm, Points push) {
    force[atoms[arm + 1]] = points_add(force[atoms[arm + 1]], push);
    force[atoms[0]] = points_sub(force[atoms[0]], push);
}

static void push_planes(Points *force, const Points *x, Terms terms, Lanes gain) {
    for (int t = 0; t < terms.count; t++) {
        const int *atoms = terms.atoms + 4 * t;
        const Corner corner = corner_of(x, atoms);
        const Lanes push = -gain * plane_law(terms.parameters + t * LANES, corner.volume).push;
        for (int a = 0; a < 3; a++)
            push_arm(force, atoms, a, points_scale(corner.normals[a], push));
    }
}

static Lanes push_planes_backward(Points *d_x, const Points *d_force, const Points *x, Terms terms,
                                  Lanes gain) {
    Lanes d_gain = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int *atoms = terms.atoms + 4 * t;
        const Corner corner = corner_of(x, atoms);
        const Law law = plane_law(terms.parameters + t * LANES, corner.volume);
        Points d_push[3];
        Lanes along = splat(0);
        for (int a = 0; a < 3; a++) {
            d_push[a] = points_sub(d_force[atoms[0]], d_force[atoms[a + 1]]);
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

static void flow_forward(float *coordinates, float *scratch, float *trace, const Flow *flow) {
    const size_t n = (size_t)flow->atom_count, bytes = n * sizeof(Points);
    Points *x = (Points *)coordinates, *velocity = (Points *)scratch, *force = velocity + n;
    memset(velocity, 0, bytes);
    for (int layer = 0; layer < flow->layers; layer++) {
        if (trace) {
            memcpy((Points *)trace + 2 * n * layer, x, bytes);
            memcpy((Points *)trace + 2 * n * layer + n, velocity, bytes);
        }
        memset(force, 0, bytes);
        push_pairs(force, x, flow->springs, scheduled(flow, layer, SPRING_GAIN), true);
        push_pairs(force, x, flow->contacts, scheduled(flow, layer, CONTACT_GAIN), false);
        push_planes(force, x, flow->planes, scheduled(flow, layer, PLANE_GAIN));
        const Lanes momentum = scheduled(flow, layer, MOMENTUM);
        for (size_t i = 0; i < n; i++) {
            velocity[i] = points_add(points_scale(velocity[i], momentum),
                                     points_scale(force[i], splat(flow->mobility[i])));
            x[i] = points_add(x[i], velocity[i]);
        }
    }
}

static void flow_backward(float *gradient, float *scratch, const float *trace, const Flow *flow) {
    const size_t n = (size_t)flow->atom_count;
    Points *d_x = (Points *)gradient, *d_velocity = (Points *)scratch, *d_force = d_velocity + n;
    memset(d_velocity, 0, n * sizeof(Points));
    for (int layer = flow->layers - 1; layer >= 0; layer--) {
        const Points *x = (const Points *)trace + 2 * n * layer, *velocity = x + n;
        const Lanes momentum = scheduled(flow, layer, MOMENTUM);
        Lanes d_momentum = splat(0);
        for (size_t i = 0; i < n; i++) {
            const Points d_step = points_add(d_velocity[i], d_x[i]);
            d_momentum += points_dot(d_step, velocity[i]);
            d_force[i] = points_scale(d_step, splat(flow->mobility[i]));
            d_velocity[i] = points_scale(d_step, momentum);
        }
        scheduled_backward(flow, layer, MOMENTUM, d_momentum);
        scheduled_backward(
            flow, layer, SPRING_GAIN,
            push_pairs_backward(d_x, d_force, x, flow->springs, scheduled(flow, layer, SPRING_GAIN), true));
        scheduled_backward(flow, layer, CONTACT_GAIN,
                           push_pairs_backward(d_x, d_force, x, flow->contacts,
                                               scheduled(flow, layer, CONTACT_GAIN), false));
        scheduled_backward(
            flow, layer, PLANE_GAIN,
            push_planes_backward(d_x, d_force, x, flow->planes, scheduled(flow, layer, PLANE_GAIN)));
    }
}

void IN_VARIANT(fill_flow)(Kernels *table) {
    table->flow = flow_forward;
    table->flow_backward = flow_backward;
}
