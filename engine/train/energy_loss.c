/* Fits relative energies and gradients. Conformers without a gradient are minima, so theirs is zero. */
#include "model/energy.h"
#include "train/losses.h"

enum { MOST_CONFORMERS = 2 * LANES };
static const float ENERGY_WEIGHT = 3, FORCE_WEIGHT = 0.05f, TORQUE_WEIGHT = 0.6f, BEND_WEIGHT = 0.03f;
static const float PROBE = 0.004f; /* the furthest that an atom moves to differentiate the gradient */
static const float RELAXATION_WEIGHT = 8;
static const Relaxation HELD = {.most_steps = 30, .tolerance = 2e-4f, .ceiling = INFINITY, .tether = 0.5f},
                        FREE = {.most_steps = 70, .tolerance = 1e-4f, .ceiling = INFINITY, .tether = 0.003f};
static const float SHAKE = 0.05f, HARD_SHAKE = 0.22f;
enum { HARD_SHAKEN_EVERY = 5 };
/* A copy that gains more than the first has likely found another real minimum; more than the second, a hole.
 */
static const float HOP_GAIN = 0.5f, HOLE_GAIN = 8, HOLE_WEIGHT = 0.3f;

typedef struct {
    int count, atoms;
    bool are_minima;
    Vec3 *xyz, *gradients;
    float energies[MOST_CONFORMERS], weights[MOST_CONFORMERS];
} Labelled;

static Labelled draw_conformers(Arena *arena, Batch *batch, size_t record, const Graph *graph) {
    const int total = dataset_header(batch->data, record).conformers, n = graph->count;
    const int first = random_below(&batch->random, total), draws = min_int(total, MOST_CONFORMERS);
    Labelled truth = {.atoms = n,
                      .are_minima = dataset_label_kind(batch->data, record) == LABELS_ENERGIES,
                      .xyz = NEW_UNSET(arena, Vec3, draws * n),
                      .gradients = NEW(arena, Vec3, draws * n)};
    float lowest = INFINITY;
    for (int d = 0; d < draws; d++) {
        const int conformer = (first + d * total / draws) % total;
        const float energy = dataset_energy(batch->data, record, conformer);
        if (!isfinite(energy))
            continue;
        for (int i = 0, at = truth.count * n; i < n; i++, at++) {
            truth.xyz[at] = dataset_position(batch->data, record, conformer, graph->atoms[i].input);
            if (!truth.are_minima)
                truth.gradients[at] = dataset_gradient(batch->data, record, conformer, graph->atoms[i].input);
        }
        lowest = min_float(lowest, truth.energies[truth.count++] = energy);
    }
    for (int c = 0; c < truth.count; c++)
        truth.weights[c] = 1 / (1 + (truth.energies[c] - lowest) / 15) / sqrtf((float)truth.count);
    return truth;
}

/* A smoothed absolute error. Returns its slope divided by the miss. */
static float add_miss(Loss *loss, float squared_miss, float weight, float smoothing) {
    const float size = sqrtf(squared_miss + square(smoothing));
    loss->objective += weight * size;
    return weight / size;
}

/* Each molecule's energies have a zero of their own. Turns `energies` into the loss's slope in them. */
static void energy_misses(Loss *loss, float *energies, const Labelled *truth) {
    float offset = 0, total = 0, pull = 0;
    for (int c = 0; c < truth->count; c++) {
        offset += truth->weights[c] * (energies[c] - truth->energies[c]);
        total += truth->weights[c];
    }
    for (int c = 0; c < truth->count; c++) {
        const float miss = energies[c] - truth->energies[c] - offset / total;
        pull += energies[c] = miss * add_miss(loss, square(miss), ENERGY_WEIGHT * truth->weights[c], 1);
        loss->sum += truth->count > 1 ? truth->weights[c] * fabsf(miss) : 0;
        loss->weight += truth->count > 1 ? truth->weights[c] : 0;
    }
    for (int c = 0; c < truth->count; c++)
        energies[c] -= pull * truth->weights[c] / total;
}

/* Errors in bonds and angles swamp the small forces that decide a shape, but cancel in the torque about a
 * joint. Adds the loss's slope in the gradient to `slopes`. */
static void torque_misses(Arena *arena, Loss *loss, Vec3 *slopes, const Vec3 *misses, const Vec3 *xyz,
                          int atoms, const Skeleton *skeleton, float weight) {
    typedef struct {
        Vec3 force, moment, spin, drift;
    } Body;
    Body *bodies = NEW(arena, Body, skeleton->joint_count + 1);
    for (int i = 0; i < atoms; i++) {
        Body *body = &bodies[skeleton->body_of[i]];
        body->force = vec_add(body->force, misses[i]);
        body->moment = vec_add(body->moment, vec_cross(xyz[i], misses[i]));
    }
    for (int j = skeleton->joint_count - 1; j >= 0; j--) {
        const Joint *joint = &skeleton->joints[j];
        Body *body = &bodies[j + 1], *parent = &bodies[joint->parent];
        const Vec3 pivot = vec_scale(vec_add(xyz[joint->inner], xyz[joint->outer]), 0.5f),
                   axis = vec_toward(pivot, xyz[joint->outer]);
        const Vec3 torque = vec_sub(body->moment, vec_cross(pivot, body->force));
        const float twist = vec_dot(torque, axis);
        body->spin = vec_scale(axis, twist * add_miss(loss, square(twist), weight * TORQUE_WEIGHT, 0.1f));
        body->spin =
            vec_along(body->spin, torque, add_miss(loss, vec_dot(torque, torque), weight * BEND_WEIGHT, 1));
        body->drift = vec_cross(pivot, body->spin);
        parent->force = vec_add(parent->force, body->force);
        parent->moment = vec_add(parent->moment, body->moment);
    }
    for (int j = 0; j < skeleton->joint_count; j++) {
        const Body *parent = &bodies[skeleton->joints[j].parent];
        bodies[j + 1].spin = vec_add(bodies[j + 1].spin, parent->spin);
        bodies[j + 1].drift = vec_add(bodies[j + 1].drift, parent->drift);
    }
    for (int i = 0; i < atoms; i++) {
        const Body *body = &bodies[skeleton->body_of[i]];
        slopes[i] = vec_add(slopes[i], vec_add(vec_cross(body->spin, xyz[i]), body->drift));
    }
}

/* The gradient along `slopes` is a difference of two energies, so first derivatives in the parameters do. */
static void pass_back(Tape *tape, const Field *field, const Labelled *truth, const float *d_energies,
                      const Vec3 *slopes) {
    const int n = truth->atoms;
    Vec3 *probes = NEW_UNSET(tape->arena, Vec3, 2 * truth->count * n);
    float weights[2 * MOST_CONFORMERS];
    for (int c = 0; c < truth->count; c++) {
        float longest = 1e-6f;
        for (int i = c * n; i < (c + 1) * n; i++)
            longest = max_float(longest, vec_length(slopes[i]));
        for (int side = 0; side < 2; side++) {
            const float step = (side ? PROBE : -PROBE) / longest;
            weights[2 * c + side] = (d_energies[c] + 1 / step) / 2;
            for (int i = 0; i < n; i++)
                probes[(2 * c + side) * n + i] = vec_along(truth->xyz[c * n + i], slopes[c * n + i], step);
        }
    }
    energy_backward(tape, field, probes, weights, 2 * truth->count);
}

/* Compares two relaxed copies of a minimum. One is on weak springs, so their difference in energy measures
 * how far the other has drifted, and stiff motions, which hardly move atoms, cancel. The other is shaken
 * first, or a saddle would pass for a minimum. Where either lies does not matter to first order, so the
 * gradient needs no path. */
static void relaxation_loss(Tape *tape, Loss *loss, const Field *field, const Skeleton *skeleton,
                            const Labelled *truth, Random *random) {
    const int count = min_int(truth->count, LANES);
    const size_t size = (size_t)count * truth->atoms;
    Vec3 *both = NEW_UNSET(tape->arena, Vec3, 2 * size);
    bool hard[LANES];
    float held[LANES], relaxed[LANES], weights[2 * LANES];
    for (size_t i = 0; i < size; i++)
        both[i] = both[size + i] = truth->xyz[i];
    for (int c = 0; c < count; c++) {
        hard[c] = random_below(random, HARD_SHAKEN_EVERY) == 0;
        float *shaken = (float *)(both + size + (size_t)c * truth->atoms);
        for (int i = 0; i < 3 * truth->atoms; i++)
            shaken[i] += (hard[c] ? HARD_SHAKE : SHAKE) * random_normal(random);
    }
    energy_relax(tape, held, both, count, field, skeleton, HELD);
    energy_relax(tape, relaxed, both + size, count, field, skeleton, FREE);
    for (int c = 0; c < count; c++) {
        const float gain = max_float(held[c] - relaxed[c], 0);
        const float trust = gain > HOLE_GAIN ? HOLE_WEIGHT : hard[c] ? 0 : 1 / (1 + gain / HOP_GAIN);
        const float weight =
            trust * RELAXATION_WEIGHT * truth->weights[c] * (float)truth->count / (float)count;
        weights[c] = add_miss(loss, gain, weight, 0.03f) / 2;
        weights[count + c] = -weights[c];
    }
    if (tape->recording)
        energy_backward(tape, field, both, weights, 2 * count);
}

static void molecule_loss(Tape *tape, Loss *loss, const Field *field, const Graph *graph,
                          const Labelled *truth, Random *random) {
    const int n = graph->count;
    const Skeleton skeleton = energy_skeleton(tape->arena, graph);
    float energies[MOST_CONFORMERS];
    Vec3 *misses = NEW_UNSET(tape->arena, Vec3, truth->count * n),
         *slopes = NEW_UNSET(tape->arena, Vec3, truth->count * n);
    energy_evaluate(tape, energies, misses, field, truth->xyz, truth->count);
    if (truth->are_minima)
        relaxation_loss(tape, loss, field, &skeleton, truth, random);
    energy_misses(loss, energies, truth);
    for (int c = 0; c < truth->count; c++) {
        for (int i = c * n; i < (c + 1) * n; i++) {
            misses[i] = vec_sub(misses[i], truth->gradients[i]);
            slopes[i] = vec_scale(misses[i], add_miss(loss, vec_dot(misses[i], misses[i]),
                                                      truth->weights[c] * FORCE_WEIGHT, 1));
        }
        torque_misses(tape->arena, loss, slopes + c * n, misses + c * n, truth->xyz + c * n, n, &skeleton,
                      truth->weights[c]);
    }
    if (tape->recording)
        pass_back(tape, field, truth, energies, slopes);
}

Loss energy_loss(Tape *tape, const Weights *weights, Batch batch) {
    const Graph **graphs = NEW_UNSET(tape->arena, const Graph *, batch.count);
    Field *fields = NEW_UNSET(tape->arena, Field, batch.count);
    for (int m = 0; m < batch.count; m++)
        graphs[m] = example_graph(tape->arena, batch.data, batch.records[m]);
    energy_prepare(tape, &weights->energy, graphs, fields, batch.count);
    Loss loss = {0};
    for (int m = 0; m < batch.count; m++) {
        const ArenaMark mark = arena_mark(tape->arena);
        const Labelled truth = draw_conformers(tape->arena, &batch, batch.records[m], graphs[m]);
        molecule_loss(tape, &loss, &fields[m], graphs[m], &truth, &batch.random);
        arena_release(tape->arena, mark);
    }
    return loss;
}
