#include "generate/selection.h"

#include "base/groups.h"
#include "generate/rmsd_matrix.h"

static const float PRUNE_MARGIN = 0.002f; /* for the rounding of written coordinates */

/* The pool as the RMSD kernel wants it. */
typedef struct {
    const Symmetry *symmetry;
    int groups;
    float *lanes;
    Vec3 *points; /* scratch for one conformer */
} Packed;

static Packed pack_pool(Arena *arena, const Candidates *pool, const Symmetry *symmetry) {
    const int n = symmetry->points, groups = (pool->count + LANES - 1) / LANES;
    const Packed packed = {symmetry, groups, NEW(arena, float, (size_t)groups *n * 3 * LANES),
                           NEW_UNSET(arena, Vec3, n)};
    for (int c = 0; c < pool->count; c++) {
        symmetry_points(symmetry, packed.points, candidate_xyz(pool, c));
        for (int i = 0; i < n; i++)
            lane_set(packed.lanes, c / LANES * n + i, c % LANES, packed.points[i]);
    }
    return packed;
}

/* The RMSD from one conformer to the pool's first `groups` groups. */
static void measure_row(const Tape *tape, float *row, const Packed *packed, const Vec3 *xyz, int groups) {
    const Symmetry *symmetry = packed->symmetry;
    symmetry_points(symmetry, packed->points, xyz);
    tape->kernels->deviations(row, (const float *)packed->points, packed->lanes, groups, symmetry->points,
                              symmetry->orders, symmetry->order_count);
    for (int i = 0; i < groups * LANES; i++)
        row[i] = sqrtf(row[i]);
}

static float gain_of(const float *row, const float *nearest, const Candidates *pool, const Selection *rules) {
    const float same = rules->same, apart = rules->apart;
    float gain = 0;
    for (int c = 0; c < pool->count; c++)
        gain += pool->weights[c] * max_float(0, min_float(nearest[c], apart) - max_float(row[c], same));
    return gain;
}

/* Gains only fall as more are kept, so an old one that is below the best need not be worked out again. */
static int most_gainful(Tensor rmsd, const float *nearest, float *gains, const Candidates *pool,
                        const Selection *rules) {
    int best = NONE;
    for (int c = 0; c < pool->count; c++) {
        if (nearest[c] < rules->prune + PRUNE_MARGIN || (best != NONE && gains[c] <= gains[best]))
            continue;
        gains[c] = gain_of(tensor_row(rmsd, c), nearest, pool, rules);
        best = best == NONE || gains[c] > gains[best] ? c : best;
    }
    return best;
}

/* Repeats go to the middle of crowded basins. */
static void weigh_by_crowd(float *weights, Tensor rmsd, const Candidates *pool, float basin) {
    for (int a = 0; a < pool->count; a++) {
        float crowd = 0;
        for (int c = 0; c < pool->count; c++)
            crowd += tensor_row(rmsd, a)[c] < basin ? pool->weights[c] : 0;
        weights[a] = square(pool->weights[a] * crowd) * crowd;
    }
}

/* Stops early once the best gain falls below `least_gain`. */
static void add_distinct(Tape *tape, Candidates *kept, const Candidates *pool, int wanted,
                         const Symmetry *symmetry, const Selection *rules, float least_gain,
                         float *repeat_weights) {
    const Packed packed = pack_pool(tape->arena, pool, symmetry);
    const Tensor rmsd = rmsd_matrix(tape, packed.lanes, pool->count, symmetry),
                 scratch = tape_constant(tape, 3, rmsd.width);
    if (rules->prune == 0 && rules->basin > 0)
        weigh_by_crowd(repeat_weights, rmsd, pool, rules->basin);
    float *nearest = tensor_row(scratch, 0), *gains = tensor_row(scratch, 1), *row = tensor_row(scratch, 2);
    for (int c = 0; c < pool->count; c++)
        nearest[c] = gains[c] = INFINITY;
    for (int k = 0; k < kept->count; k++) {
        measure_row(tape, row, &packed, candidate_xyz(kept, k), packed.groups);
        for (int c = 0; c < pool->count; c++)
            nearest[c] = min_float(nearest[c], row[c]);
    }
    for (int added = 0; added < wanted; added++) {
        const int next =
            kept->count == 0 ? candidates_best(pool) : most_gainful(rmsd, nearest, gains, pool, rules);
        if (next == NONE || gains[next] < least_gain)
            return;
        candidates_append(kept, pool, next);
        for (int c = 0; c < pool->count; c++)
            nearest[c] = min_float(nearest[c], tensor_row(rmsd, next)[c]);
    }
}

/* Evenly spaced over the pool's order, in which neighbours share their central torsions. */
static void add_samples(Candidates *kept, const Candidates *pool, int wanted, double total, Random *random) {
    const double start = random_uniform(random);
    double passed = pool->weights[0];
    for (int draw = 0, c = 0; draw < wanted; draw++) {
        while (c + 1 < pool->count && passed < total * (start + draw) / wanted)
            passed += pool->weights[++c];
        candidates_append(kept, pool, c);
    }
}

static double total_weight(const Candidates *pool) {
    double total = 0;
    for (int c = 0; c < pool->count; c++)
        total += pool->weights[c];
    return total;
}

void select_independent(Candidates *kept, const Candidates *pool, int wanted, Random *random) {
    const double total = total_weight(pool);
    for (int draw = 0; draw < wanted && pool->count > 0; draw++)
        add_samples(kept, pool, 1, total, random);
}

void select_conformers(Tape *tape, Candidates *kept, const Candidates *pool, int wanted,
                       const Symmetry *symmetry, const Selection *rules, Random *random) {
    if (pool->count == 0)
        return;
    const double total = total_weight(pool);
    const int end = kept->count + wanted;
    Candidates repeats = *pool;
    repeats.weights = COPY(tape->arena, float, pool->weights, pool->count);
    if (end == 1)
        candidates_append(kept, pool, candidates_best(pool));
    else
        add_distinct(tape, kept, pool, wanted, symmetry, rules,
                     rules->prune > 0 ? 0 : rules->least_gain * (float)total / (float)wanted,
                     repeats.weights);
    if (rules->prune == 0)
        add_samples(kept, &repeats, end - kept->count, total_weight(&repeats), random);
}
