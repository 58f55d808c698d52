/* Flow matching from noised conformers. The network predicts x1, so the velocity is (x1 - x) / (1 - t). */
#include "chem/superposition.h"
#include "model/refiner.h"
#include "train/losses.h"

static const float LAST_TIME = 0.999f;
static const float DIVERGED =
    1; /* a mean distance error that only an unstable run reaches from slight noise */

typedef struct {
    Tensor x;
    const Vec3 *clean[LANES];
    Vec3 *aims[LANES]; /* where the interpolant's velocity leads by time 1 */
    float times[LANES], noise[LANES];
} Path;

static Vec3 normal_vector(Random *random) {
    const float x = random_normal(random), y = random_normal(random);
    return (Vec3){x, y, random_normal(random)};
}

/* The decoder errs far more at some atoms, such as ring closures, than at others; so may the noise. */
static Vec3 *draw_start(Arena *arena, Batch *batch, const Vec3 *clean, int count, float sigma, float time) {
    Random *random = &batch->random;
    Vec3 *start = NEW_UNSET(arena, Vec3, count);
    for (int i = 0; i < count; i++) {
        const float own = min_float(sigma * expf(batch->flow->unevenness * random_normal(random)),
                                    batch->flow->most_atom_sigma / (1 - time));
        start[i] = vec_along(clean[i], normal_vector(random), own);
    }
    if (batch->flow->align)
        superpose(start, count, clean, count);
    return start;
}

/* x = (1 - t) x0 + t x1 + s(t) z, whose velocity is x1 - x0 + s'(t) z. */
static Path draw_path(Tape *tape, Batch *batch, size_t record, const Graph *graph) {
    const FlowRecipe *flow = batch->flow;
    Random *random = &batch->random;
    Path path = {.x = tape_zeros(tape, 3 * graph->count, LANES)};
    for (int lane = 0; lane < LANES; lane++) {
        const int conformer = random_below(random, dataset_header(batch->data, record).conformers);
        const float drawn = flow->earliest + (flow->latest - flow->earliest) * random_uniform(random);
        const float time = path.times[lane] = min_float(max_float(0, drawn), LAST_TIME);
        const float sigma =
            flow->least_sigma + (flow->most_sigma - flow->least_sigma) * square(random_uniform(random));
        const float root = sqrtf(time * (1 - time)), spread = flow->path_noise * root;
        const float slope = time > 0 ? flow->path_noise * (1 - 2 * time) / (2 * root) : 0;
        const Vec3 *clean = path.clean[lane] =
            example_conformer(tape->arena, batch->data, record, graph, conformer);
        const Vec3 *start = draw_start(tape->arena, batch, clean, graph->count, sigma, time);
        path.noise[lane] = (1 - time) * sigma;
        path.aims[lane] = NEW_UNSET(tape->arena, Vec3, graph->count);
        for (int i = 0; i < graph->count; i++) {
            const Vec3 z = normal_vector(random);
            lane_set(path.x.data, i, lane,
                     vec_along(vec_along(clean[i], vec_sub(start[i], clean[i]), 1 - time), z, spread));
            path.aims[lane][i] = vec_along(clean[i], z, spread + (1 - time) * slope);
        }
    }
    return path;
}

static void add_gradient(const Path *path, int atom, int lane, Vec3 direction, float scale) {
    if (path->x.gradient)
        lane_set(path->x.gradient, atom, lane,
                 vec_along(lane_get(path->x.gradient, atom, lane), direction, scale));
}

static void velocity_loss(Loss *loss, const Path *path, const FlowRecipe *flow, int atom_count) {
    for (int lane = 0; lane < LANES && flow->velocity_weight > 0; lane++) {
        const float weight = flow->velocity_weight / square(1 - path->times[lane]);
        for (int i = 0; i < atom_count; i++) {
            const Vec3 miss = vec_sub(lane_get(path->x.data, i, lane), path->aims[lane][i]);
            loss->objective += weight * vec_dot(miss, miss);
            add_gradient(path, i, lane, miss, 2 * weight);
        }
    }
}

static void position_loss(Loss *loss, const Path *path, const FlowRecipe *flow, int atom_count) {
    for (int lane = 0; lane < LANES; lane++) {
        const float weight = flow->position_weight / (path->noise[lane] + 0.03f);
        for (int i = 0; i < atom_count; i++) {
            const Vec3 miss = vec_sub(lane_get(path->x.data, i, lane), path->clean[lane][i]);
            const float size = sqrtf(vec_dot(miss, miss) + square(0.01f));
            loss->objective += weight * size;
            add_gradient(path, i, lane, miss, weight / size);
        }
    }
}

/* Energies depend on distances far more sharply than on positions, so these get terms of their own. */
static void distance_loss(Loss *loss, const Path *path, const FlowRecipe *flow, const Graph *graph,
                          Terms pairs) {
    for (int t = 0; t < pairs.count; t++) {
        const int a = pairs.atoms[2 * t], b = pairs.atoms[2 * t + 1], hops = graph_hops(graph, a, b);
        const float weight = hops == 1   ? flow->bond_weight
                             : hops == 2 ? flow->angle_weight
                                         : flow->contact_weight;
        for (int lane = 0; lane < LANES; lane++) {
            const float wanted = distance(path->clean[lane][a], path->clean[lane][b]);
            if (hops > 2 && wanted > CONTACT_RANGE)
                continue;
            const Vec3 arm = vec_sub(lane_get(path->x.data, a, lane), lane_get(path->x.data, b, lane));
            const float length = vec_length(arm), miss = length - wanted,
                        size = sqrtf(square(miss) + square(0.01f));
            loss->objective += weight * size;
            loss->sum += hops <= 2 ? fabsf(miss) : 0;
            loss->weight += hops <= 2;
            add_gradient(path, a, lane, arm, weight * miss / (size * length));
            add_gradient(path, b, lane, arm, -weight * miss / (size * length));
        }
    }
}

static langmol_source draw_source(Batch *batch, size_t record, const Graph *graph) {
    const langmol_source source = dataset_header(batch->data, record).source;
    if (source != LANGMOL_SOURCE_ANY)
        return source;
    /* Geometry without hydrogens is too rough to replace what quantum chemistry taught. */
    return !example_has_hydrogens(graph)     ? LANGMOL_SOURCE_BIOACTIVE
           : random_below(&batch->random, 2) ? LANGMOL_SOURCE_GAS
                                             : LANGMOL_SOURCE_DFT;
}

Loss refiner_loss(Tape *tape, const Weights *weights, Batch batch) {
    const FlowRecipe *flow = batch.flow = batch.flow ? batch.flow : &SHIPPED_FLOW;
    Refinee *molecules = NEW(tape->arena, Refinee, batch.count);
    for (int m = 0; m < batch.count; m++) {
        molecules[m].graph = example_graph(tape->arena, batch.data, batch.records[m]);
        molecules[m].source = draw_source(&batch, batch.records[m], molecules[m].graph);
    }
    refiner_prepare(tape, &weights->refiner, molecules, batch.count);
    Loss loss = {0};
    for (int m = 0; m < batch.count; m++) {
        const Graph *graph = molecules[m].graph;
        const Path path = draw_path(tape, &batch, batch.records[m], graph);
        const Terms contacts = refiner_contacts(tape, &weights->refiner, &molecules[m], path.x);
        refiner_predict(tape, &weights->refiner, &molecules[m], contacts, path.times, path.x);
        velocity_loss(&loss, &path, flow, graph->count);
        position_loss(&loss, &path, flow, graph->count);
        distance_loss(&loss, &path, flow, graph, molecules[m].springs);
        distance_loss(&loss, &path, flow, graph, contacts);
    }
    if (loss.sum > max_float(DIVERGED, 3 * flow->most_sigma) * loss.weight)
        loss.objective = NAN;
    return loss;
}
