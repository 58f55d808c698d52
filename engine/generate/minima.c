#include "generate/minima.h"

#include "generate/adjustments.h"
#include "model/energy.h"

#include <string.h>

/* Energies are in kcal/mol above the lowest minimum. All were chosen on the validation sets. */
static const float CEILING = 8;
static const float WINDOW = 5.5f;
static const float WINDOW_BLUR = 0.7f;
static const float WEIGHT_SCALE = 2.5f;
static const float TOLERANCE = 0.004f; /* of a relaxation, at full size */
static const float LEAST_GAIN = 0.18f; /* of the selection, as a share of its basin, at full size */
enum { FULL_SIZE = 20, MOST_STEPS = 200, POOL_PER_KEPT = 3 };

/* Small molecules have few minima and close ones, so theirs are found and told apart more finely. */
static float size_of(const Graph *graph) {
    return min_float(1, (float)graph->heavy_count / FULL_SIZE);
}

void minima_begin(Minima *minima, Builder *builder, const RefinerWeights *refiner,
                  const EnergyWeights *energy, int room) {
    Arena *arena = builder->tape.arena;
    *minima = (Minima){.builder = builder,
                       .skeleton = energy_skeleton(arena, builder->graph),
                       .found = candidates_new(arena, room, builder->graph->count),
                       .radii = NEW_UNSET(arena, float, room),
                       .mender = mender_new(builder, refiner),
                       .lowest = INFINITY,
                       .room = room};
    energy_prepare(&builder->tape, energy, &builder->graph, &minima->field, 1);
    minima->rotors = rotors_find(arena, &builder->canonical, &minima->skeleton);
    minima->turns = NEW_UNSET(arena, Bearing, (size_t)(room + 1) * minima->rotors.count);
}

static float gyration_radius(const Vec3 *xyz, int count) {
    Vec3 mean = {0};
    float squares = 0;
    for (int i = 0; i < count; i++)
        mean = vec_along(mean, xyz[i], 1 / (float)count);
    for (int i = 0; i < count; i++)
        squares += distance_squared(xyz[i], mean);
    return sqrtf(squares / (float)count);
}

/* Folding torsions by symmetry can match different shapes, which the energy and the radius then tell apart.
 */
static int find_same(const Minima *minima, const Bearing *turns, float energy, float radius) {
    for (int m = 0; m < minima->found.count; m++) {
        const float gap = fabsf(minima->found.scores[m] - energy), growth = fabsf(minima->radii[m] - radius);
        if (growth < 0.2f && gap < 1 &&
            rotors_match(&minima->rotors, turns, minima_turns(minima, m), gap < 0.1f && growth < 0.03f))
            return m;
    }
    return NONE;
}

static bool insert(Minima *minima, const Candidates *relaxed, int index) {
    Candidates *found = &minima->found;
    const Vec3 *xyz = candidate_xyz(relaxed, index);
    const float energy = relaxed->scores[index], radius = gyration_radius(xyz, found->atoms);
    Bearing *turns = minima_turns(minima, found->count);
    rotors_measure(&minima->rotors, turns, xyz);
    const int same = find_same(minima, turns, energy, radius), at = same == NONE ? found->count : same;
    if (at == minima->room || (same != NONE && energy >= found->scores[same]))
        return false;
    if (same == NONE)
        found->weights[found->count++] = 1;
    memcpy(candidate_xyz(found, at), xyz, sizeof(Vec3) * found->atoms);
    memmove(minima_turns(minima, at), turns, minima->rotors.count);
    found->scores[at] = energy;
    minima->radii[at] = radius;
    minima->lowest = min_float(minima->lowest, energy);
    return same == NONE;
}

/* Adds those that end low and pass the checks to `sound`, and leaves the other low ones in `starts`. */
static void relax_into(Minima *minima, Candidates *sound, Candidates *starts) {
    Builder *builder = minima->builder;
    const Relaxation relaxation = {MOST_STEPS, TOLERANCE * powf(size_of(builder->graph), 5),
                                   minima->lowest + CEILING, 0, mender_walls(&minima->mender)};
    energy_relax(&builder->tape, starts->scores, starts->xyz, starts->count, &minima->field,
                 &minima->skeleton, relaxation);
    const Candidates all = *starts;
    starts->count = 0;
    for (int c = 0; c < all.count; c++)
        if (all.scores[c] < relaxation.ceiling)
            candidates_append(starts, &all, c);
    lift_flat_rings(starts, builder->graph);
    mender_flatten(&minima->mender, starts, minima->found.count == 0);
    builder_check(builder, sound, starts, builder->checks[true] != NULL);
}

int minima_add(Minima *minima, Candidates *starts) {
    Builder *builder = minima->builder;
    const ArenaMark mark = arena_mark(builder->tape.arena);
    Candidates left = *starts, sound = candidates_new(builder->tape.arena, starts->count, starts->atoms);
    relax_into(minima, &sound, &left);
    mender_wall_off(&minima->mender, &left);
    if (left.count > 0)
        relax_into(minima, &sound, &left);
    int added = 0;
    for (int c = 0; c < sound.count; c++)
        added += insert(minima, &sound, c);
    arena_release(builder->tape.arena, mark);
    return added;
}

/* About the chance that CREST would report a minimum which the learned energy puts this far above the lowest.
 */
static float weight_at(float excess) {
    return expf(-excess / WEIGHT_SCALE) / (1 + expf((excess - WINDOW) / WINDOW_BLUR));
}

static Candidates weighted_pool(const Minima *minima, const Ranked *ranked, int count) {
    const Candidates *found = &minima->found;
    const int images = 1 + minima->rotors.mirrors;
    Candidates pool = candidates_new(minima->builder->tape.arena, count * images, found->atoms);
    for (int c = 0; c < count * images; c++) {
        candidates_append(&pool, found, ranked[c / images].index);
        pool.scores[c] -= minima->lowest;
        pool.weights[c] = weight_at(pool.scores[c]);
        for (int i = 0; i < pool.atoms && c % images; i++)
            candidate_xyz(&pool, c)[i].x *= -1;
    }
    return pool;
}

void minima_select(Minima *minima) {
    Builder *builder = minima->builder;
    Arena *arena = builder->tape.arena;
    const int wanted = builder->options->conformers, images = 1 + minima->rotors.mirrors;
    Ranked *ranked = NEW_UNSET(arena, Ranked, minima->found.count);
    int count = 0;
    double weight_left = 0;
    for (int m = 0; m < minima->found.count; m++)
        if (minima->found.scores[m] < minima->lowest + CEILING)
            ranked[count++] = (Ranked){minima->found.scores[m], m};
    sort_ranked(ranked, count);
    if (builder->options->prune == 0)
        count = min_int(count, max_int(LANES, POOL_PER_KEPT * wanted / images));
    for (int c = 0; c < count; c++)
        weight_left += weight_at((float)ranked[c].key - minima->lowest);
    /* Selection compares every pair, so a large pool goes in parts, each with its share of the conformers. */
    builder->kept.count = 0;
    const float basin = 0.75f * square(size_of(builder->graph));
    builder->selection = (Selection){builder->selection.prune, 0.7f * basin, 1.2f * basin,
                                     LEAST_GAIN * size_of(builder->graph) * basin, basin};
    for (int first = 0, size = 0; first < count && builder->kept.count < wanted; first += size) {
        const ArenaMark mark = arena_mark(arena);
        size = min_int(count - first, 2 * LARGEST_POOL / images);
        double weight = 0;
        for (int c = first; c < first + size; c++)
            weight += weight_at((float)ranked[c].key - minima->lowest);
        const Candidates pool = weighted_pool(minima, ranked + first, size);
        const int left = wanted - builder->kept.count;
        builder_keep(builder, &pool,
                     first + size == count ? left : min_int(left, (int)ceil(left * weight / weight_left)));
        weight_left -= weight;
        arena_release(arena, mark);
    }
}
