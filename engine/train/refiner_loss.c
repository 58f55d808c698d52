/* Flow matching from noised conformers. The network predicts x1, so the velocity is (x1 - x) / (1 - t). */
#include "model/refiner.h"
#include "train/losses.h"

static const float LEAST_NOISE = 0.03f, MOST_NOISE = 0.22f, PATH_NOISE = 0.03f;
static const float POSITION_WEIGHT = 0.03f, BOND_WEIGHT = 4, ANGLE_WEIGHT = 2, CONTACT_WEIGHT = 0.3f;
static const double DIVERGED = 1; /* a mean distance error that only an unstable run reaches */

typedef struct {
    Tensor x;
    const Vec3 *clean[LANES];
    float times[LANES], noise[LANES];
} Path;

static Vec3 normal_vector(Random *random) {
    const float x = random_normal(random), y = random_normal(random);
    return (Vec3){x, y, random_normal(random)};
}

/* The decoder errs far more at some atoms, such as ring closures, than at others; so does the noise. */
static Path draw_path(Tape *tape, Batch *batch, size_t record, const Graph *graph) {
    Random *random = &batch->random;
    Path path = {.x = tape_zeros(tape, 3 * graph->count, LANES)};
    for (int lane = 0; lane < LANES; lane++) {
        const int conformer = random_below(random, dataset_header(batch->data, record).conformers);
        const float time = path.times[lane] = max_float(0, 1.1f * random_uniform(random) - 0.2f);
        const float sigma = LEAST_NOISE + (MOST_NOISE - LEAST_NOISE) * square(random_uniform(random));
        path.clean[lane] = example_conformer(tape->arena, batch->data, record, graph, conformer);
        path.noise[lane] = (1 - time) * sigma;
        for (int i = 0; i < graph->count; i++) {
            const float own = min_float(path.noise[lane] * expf(0.5f * random_normal(random)), 0.35f);
            const float spread = sqrtf(square(own) + square(PATH_NOISE) * time * (1 - time));
            lane_set(path.x.data, i, lane, vec_along(path.clean[lane][i], normal_vector(random), spread));
        }
    }
    return path;
}

static void add_gradient(const Path *path, int atom, int lane, Vec3 direction, float scale) {
    if (path->x.gradient)
        lane_set(path->x.gradient, atom, lane,
                 vec_along(lane_get(path->x.gradient, atom, lane), direction, scale));
}

static void position_loss(Loss *loss, const Path *path, int atom_count) {
    for (int lane = 0; lane < LANES; lane++) {
        const float weight = POSITION_WEIGHT / (path->noise[lane] + 0.03f);
        for (int i = 0; i < atom_count; i++) {
            const Vec3 miss = vec_sub(lane_get(path->x.data, i, lane), path->clean[lane][i]);
            const float size = sqrtf(vec_dot(miss, miss) + square(0.01f));
            loss->objective += weight * size;
            add_gradient(path, i, lane, miss, weight / size);
        }
    }
}

/* Energies depend on distances far more sharply than on positions, so these get terms of their own. */
static void distance_loss(Loss *loss, const Path *path, const Graph *graph, Terms pairs) {
    for (int t = 0; t < pairs.count; t++) {
        const int a = pairs.atoms[2 * t], b = pairs.atoms[2 * t + 1], hops = graph_hops(graph, a, b);
        const float weight = hops == 1 ? BOND_WEIGHT : hops == 2 ? ANGLE_WEIGHT : CONTACT_WEIGHT;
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
        position_loss(&loss, &path, graph->count);
        distance_loss(&loss, &path, graph, molecules[m].springs);
        distance_loss(&loss, &path, graph, contacts);
    }
    if (loss.sum > DIVERGED * loss.weight)
        loss.objective = NAN;
    return loss;
}
