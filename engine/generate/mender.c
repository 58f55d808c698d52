#include "generate/mender.h"

enum { MOST_CLASH_WALLS = 32, FLATTENING_STEPS = 2 };
static const float WALL_MARGIN = 0.08f;
static const float FIRMNESS = 1.6f;      /* a minimum starts further from flat than a decoded conformer */
static const float SLIGHT_CLASH = 0.85f; /* of the limit; anything closer is a flaw of the energy */

static void add_wall(Mender *mender, int a, int b, float least) {
    const int at = mender->wall_count++;
    mender->wall_atoms[2 * at] = a;
    mender->wall_atoms[2 * at + 1] = b;
    mender->wall_parameters[at * LANES] = least + WALL_MARGIN;
}

Mender mender_new(Builder *builder, const RefinerWeights *refiner) {
    const Checks *checks = builder->checks[builder->checks[true] != NULL];
    const Limits amides = checks_bounds(checks).amide_contacts;
    const int room = amides.count + MOST_CLASH_WALLS;
    Mender mender = {.builder = builder,
                     .checks = checks,
                     .wall_room = room,
                     .wall_atoms = NEW_UNSET(builder->tape.arena, int, 2 * room),
                     .wall_parameters = NEW(builder->tape.arena, float, room *LANES),
                     .refiner = refiner,
                     .refinee = {.graph = builder->graph, .source = LANGMOL_SOURCE_GAS}};
    for (const Limit *limit = amides.items; limit < amides.items + amides.count; limit++)
        add_wall(&mender, limit->atoms[0], limit->atoms[1], limit->least);
    refiner_prepare(&builder->tape, refiner, &mender.refinee, 1);
    refiner_flatten_aromatics(&mender.refinee, FIRMNESS);
    return mender;
}

Terms mender_walls(const Mender *mender) {
    return (Terms){
        .count = mender->wall_count, .atoms = mender->wall_atoms, .parameters = mender->wall_parameters};
}

static int find_wall(const Mender *mender, int a, int b) {
    for (int w = 0; w < mender->wall_count; w++)
        if (mender->wall_atoms[2 * w] == a && mender->wall_atoms[2 * w + 1] == b)
            return w;
    return NONE;
}

/* Returns whether a clash has one of the walls from `first_new` on. */
static bool wall_off(Mender *mender, const Vec3 *xyz, int first_new) {
    const Bounds bounds = checks_bounds(mender->checks);
    const float *closest = bounds.closest;
    bool walled = false;
    for (int a = 0; a < bounds.atom_count; closest += a++) {
        for (int b = 0; b < a; b++) {
            const float squared = distance_squared(xyz[a], xyz[b]);
            if (squared >= closest[b] || squared < square(SLIGHT_CLASH) * closest[b])
                continue;
            if (find_wall(mender, a, b) == NONE && mender->wall_count < mender->wall_room)
                add_wall(mender, a, b, sqrtf(closest[b]));
            walled |= find_wall(mender, a, b) >= first_new;
        }
    }
    return walled;
}

static Fault fault_of(const Mender *mender, const Vec3 *xyz) {
    return checks_apply(mender->checks, &mender->builder->isomer, xyz);
}

void mender_wall_off(Mender *mender, Candidates *failed) {
    const Candidates all = *failed;
    const int first_new = mender->wall_count;
    failed->count = 0;
    for (int c = 0; c < all.count; c++)
        if (fault_of(mender, candidate_xyz(&all, c)) == FAULT_CLASH &&
            wall_off(mender, candidate_xyz(&all, c), first_new))
            candidates_append(failed, &all, c);
}

void mender_flatten(Mender *mender, const Candidates *minima, bool first) {
    if (!first && !mender->flattens)
        return;
    Tape *tape = &mender->builder->tape;
    Candidates bent = candidates_new(tape->arena, minima->count, minima->atoms);
    bent.origins = NEW_UNSET(tape->arena, int, minima->count);
    for (int c = 0; c < minima->count; c++)
        if (fault_of(mender, candidate_xyz(minima, c)) == FAULT_PLANE)
            candidates_append(&bent, minima, c);
    mender->flattens |= bent.count > 0 && bent.count == minima->count;
    if (!mender->flattens)
        return;
    refiner_integrate(tape, mender->refiner, &mender->refinee, bent.xyz, bent.count, FLATTENING_STEPS);
    for (int c = 0; c < bent.count; c++) {
        Candidates place = candidates_from(minima, bent.origins[c]);
        candidates_append(&place, &bent, c);
    }
}
