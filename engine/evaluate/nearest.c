/* With like end atoms merged, the deviations kernel gives a quick lower bound for every pair. Only the pairs
 * that may be nearest are then measured in double precision, by branch and bound over the end atoms. */
#include "evaluate/nearest.h"

#include "chem/superposition.h"
#include "model/refiner.h"

/* Enough for all of 10,000 symmetries. Past it, each end atom takes only its best partner. */
enum { MOST_BRANCHES = 60000 };
static const float KERNEL_ERROR = 3e-3f; /* at worst, as a share of the squared radius */

typedef struct {
    const Symmetry *symmetry;
    int end_count, *ends; /* the merged points, those of one group together */
    /* The pair that is being measured. A merged atom is at its point plus its offset. */
    const Vec3 *offsets[2];
    const int *order;
    bool *taken;
    int branches;
    double least;
} Pairing;

typedef struct {
    PointSets sets;
    Vec3 *points; /* merged and centred; `sets.xyz` holds the offsets from them */
} Merged;

static void list_ends(Arena *arena, Pairing *pairing) {
    const int n = pairing->symmetry->points, *group = pairing->symmetry->group;
    int *members = NEW(arena, int, n);
    pairing->ends = NEW_UNSET(arena, int, n);
    for (int i = 0; i < n; i++)
        members[group[i]]++;
    for (int first = 0; first < n; first++)
        for (int i = first; i < n && members[first] > 1; i++)
            if (group[i] == first)
                pairing->ends[pairing->end_count++] = i;
}

static Merged merge(Arena *arena, PointSets sets, const Symmetry *symmetry) {
    const int n = symmetry->points;
    const Merged merged = {sets, NEW_UNSET(arena, Vec3, (size_t)sets.count * n)};
    for (int c = 0; c < sets.count; c++) {
        Vec3 *points = merged.points + (size_t)c * n, *xyz = sets.xyz + (size_t)c * n, mean = {0};
        /* Distant coordinates would leave a float's sum too few digits. */
        for (int i = n - 1; i >= 0; i--) {
            xyz[i] = vec_sub(xyz[i], xyz[0]);
            mean = vec_along(mean, xyz[i], 1 / (float)n);
        }
        symmetry_points(symmetry, points, xyz);
        for (int i = 0; i < n; i++)
            xyz[i] = vec_sub(vec_sub(xyz[i], mean), points[i]);
    }
    return merged;
}

/* Each further pair can only add to the residual, so a branch ends once that passes the least so far. */
// NOLINTNEXTLINE(misc-no-recursion): one level per end atom
static void pair_ends(Pairing *pairing, const Covariance *sums, double residual, int depth) {
    if (depth == pairing->end_count) {
        pairing->least = residual;
        return;
    }
    const int atom = pairing->ends[depth], *group = pairing->symmetry->group;
    Ranked partners[MAX_DEGREE];
    int count = 0;
    for (int e = 0; e < pairing->end_count; e++) {
        const int partner = pairing->ends[e];
        if (pairing->taken[partner] || group[partner] != group[pairing->order[atom]])
            continue;
        Covariance more = *sums;
        covariance_add(&more, pairing->offsets[0][atom], pairing->offsets[1][partner]);
        partners[count++] = (Ranked){covariance_residual(&more), partner};
    }
    sort_ranked(partners, count);
    for (int p = 0;
         p < count && partners[p].key < pairing->least && (!p || pairing->branches++ < MOST_BRANCHES); p++) {
        Covariance more = *sums;
        covariance_add(&more, pairing->offsets[0][atom], pairing->offsets[1][partners[p].index]);
        pairing->taken[partners[p].index] = true;
        pair_ends(pairing, &more, partners[p].key, depth + 1);
        pairing->taken[partners[p].index] = false;
    }
}

/* The mean squared deviation, or `known` if that is less. */
static double measure(Pairing *pairing, const Merged *own, int a, const Merged *other, int b, double known) {
    const int n = pairing->symmetry->points;
    const Vec3 *first = own->points + (size_t)a * n, *second = other->points + (size_t)b * n;
    pairing->offsets[0] = own->sets.xyz + (size_t)a * n;
    pairing->offsets[1] = other->sets.xyz + (size_t)b * n;
    pairing->least = known * n;
    pairing->branches = 0;
    for (int o = 0; o < pairing->symmetry->order_count; o++) {
        pairing->order = pairing->symmetry->orders + (size_t)o * n;
        Covariance sums = {0};
        for (int i = 0; i < n; i++)
            covariance_add(&sums, first[i], second[pairing->order[i]]);
        const double residual = covariance_residual(&sums);
        if (residual < pairing->least)
            pair_ends(pairing, &sums, residual, 0);
    }
    return pairing->least / n;
}

static float nearest_among(Pairing *pairing, const Merged *own, int index, const Merged *other,
                           const float *bounds) {
    const int n = pairing->symmetry->points;
    float slack = 0;
    for (const Vec3 *point = own->points + (size_t)index * n, *end = point + n; point < end; point++)
        slack += KERNEL_ERROR * vec_dot(*point, *point) / (float)n;
    int likeliest = 0;
    for (int b = 1; b < other->sets.count; b++)
        likeliest = bounds[b] < bounds[likeliest] ? b : likeliest;
    double least = measure(pairing, own, index, other, likeliest, INFINITY);
    for (int b = 0; b < other->sets.count; b++)
        if (b != likeliest && bounds[b] - slack < least)
            least = measure(pairing, own, index, other, b, least);
    return (float)sqrt(least);
}

static void fill_nearest(Arena *arena, Pairing *pairing, const Merged *own, const Merged *other) {
    const Symmetry *symmetry = pairing->symmetry;
    const int n = symmetry->points, groups = (other->sets.count + LANES - 1) / LANES;
    float *lanes = NEW(arena, float, (size_t)groups *n * 3 * LANES),
          *bounds = NEW(arena, float, groups *LANES);
    for (int c = 0; c < other->sets.count; c++)
        for (int i = 0; i < n; i++)
            lane_set(lanes + (size_t)(c / LANES) * n * 3 * LANES, i, c % LANES,
                     other->points[(size_t)c * n + i]);
    for (int c = 0; c < own->sets.count; c++) {
        kernels_cpu()->deviations(bounds, (const float *)(own->points + (size_t)c * n), lanes, groups, n,
                                  symmetry->orders, symmetry->order_count);
        own->sets.nearest[c] = nearest_among(pairing, own, c, other, bounds);
    }
}

void find_nearest(Arena *arena, PointSets first, PointSets second, const Symmetry *symmetry) {
    Pairing pairing = {.symmetry = symmetry, .taken = NEW(arena, bool, symmetry->points)};
    list_ends(arena, &pairing);
    const Merged sides[2] = {merge(arena, first, symmetry), merge(arena, second, symmetry)};
    fill_nearest(arena, &pairing, &sides[0], &sides[1]);
    fill_nearest(arena, &pairing, &sides[1], &sides[0]);
}
