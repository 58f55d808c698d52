/* Many more samples than a tree has leaves, without the network. Each torsion is drawn from the distribution
 * that a leaf with like earlier torsions had. Each lane is one sample. */
#pragma once

#include "base/bins.h"
#include "base/move.h"
#include "elements/lanes.h"

enum { MOST_CLOUD_TOKENS = 64, MOST_CLOUD_LEAVES = 512 };

typedef struct {
    bool is_free; /* else it belongs to a ring, and keeps the leaf's value so that the ring closes */
    float period; /* of the shape, as the torsion turns */
} CloudToken;

/* One tree's leaves. Only heavy atoms and their tokens count. */
typedef struct {
    int leaves, tokens, move_count;
    const Move *moves;        /* the opening's are held */
    const CloudToken *kinds;  /* [tokens] */
    const float *kinship;     /* [tokens][tokens]: how much a token depends on an earlier one */
    const float *log_weights; /* [leaves] */
    const float *torsions;    /* [leaves][tokens] */
    const float *bearings;    /* [leaves][tokens][2]: their cosines and sines */
    const float *cumulatives; /* [leaves][tokens][TORSION_BINS] */
} CloudSource;

SHARED Points points_unit(Points v) {
    return points_scale(v, 1 / lanes_sqrt(points_dot(v, v) + 1e-20f));
}

SHARED Points points_splat(Vec3 v) {
    return (Points){splat(v.x), splat(v.y), splat(v.z)};
}

/* The leaf that each lane follows at this token. `past` has the lanes' cosines and sines so far. */
SHARED Lanes choose_leaves(const CloudSource *source, int token, const Lanes *past, Lanes draw) {
    Lanes pulls[2 * MOST_CLOUD_TOKENS], weights[MOST_CLOUD_LEAVES];
    for (int i = 0; i < 2 * token; i++)
        pulls[i] = past[i] * source->kinship[token * source->tokens + i / 2];
    Lanes top = splat(-INFINITY), total = splat(0), chosen = splat(0);
    for (int leaf = 0; leaf < source->leaves; leaf++) {
        const float *own = source->bearings + 2 * leaf * source->tokens;
        Lanes along = splat(source->log_weights[leaf]), across = splat(0);
        for (int i = 0; i < 2 * token; i += 2) {
            along += pulls[i] * own[i];
            across += pulls[i + 1] * own[i + 1];
        }
        top = lanes_max(top, weights[leaf] = along + across);
    }
    for (int leaf = 0; leaf < source->leaves; leaf++)
        weights[leaf] = total += lanes_exp(weights[leaf] - top);
    for (int leaf = 0; leaf + 1 < source->leaves; leaf++)
        chosen += keep_where(weights[leaf] <= draw * total, splat(1));
    return chosen;
}

SHARED float draw_torsion(const CloudSource *source, int token, int leaf, float draw) {
    const int at = leaf * source->tokens + token;
    const CloudToken kind = source->kinds[token];
    if (!kind.is_free)
        return source->torsions[at];
    const float *cumulative = source->cumulatives + at * TORSION_BINS;
    draw *= cumulative[TORSION_BINS - 1];
    int bin = 0;
    for (int b = 0; b + 1 < TORSION_BINS; b++)
        bin += cumulative[b] <= draw;
    const float below = bin ? cumulative[bin - 1] : 0,
                within = (draw - below) / (cumulative[bin] - below + 1e-20f);
    /* Of the turns that give one shape, that next to the leaf's, for which its later torsions were drawn. */
    const float torsion = bin_torsion(bin) + bin_torsion(1) * (within - 0.5f);
    return torsion - kind.period * rintf((torsion - source->torsions[at]) / kind.period);
}

SHARED void place_lanes(float *x, const Move *move, Lanes cosine, Lanes sine) {
    const Points origin = points_at(x, move->hinge.parent);
    const Points axis = points_unit(points_sub(origin, points_at(x, move->hinge.behind)));
    /* The nudge gives a frame even where the reference lies on the axis. */
    const Points arm = points_add(points_sub(points_at(x, move->hinge.reference), origin),
                                  points_splat((Vec3){3e-4f, 5e-4f, 7e-4f}));
    const Points aside = points_unit(points_along(arm, axis, -points_dot(arm, axis)));
    const Vec3 at = move->position;
    const Points placed =
        points_along(points_along(origin, axis, splat(at.x)), aside, at.y * cosine - at.z * sine);
    points_put(x, move->atom, points_along(placed, points_cross(axis, aside), at.y * sine + at.z * cosine));
}

/* `first_sample` numbers the first lane, so that a sample is the same however many lanes work at once. */
SHARED void draw_samples(float *x, const CloudSource *source, uint64_t seed, int first_sample) {
    Lanes past[2 * MOST_CLOUD_TOKENS];
    Random randoms[LANES_AT_ONCE];
    for (int lane = 0; lane < LANES_AT_ONCE; lane++)
        randoms[lane] = random_seeded(seed, (uint64_t)first_sample + lane);
    int token = 0;
    for (const Move *move = source->moves; move < source->moves + source->move_count; move++) {
        if (move->kind == MOVE_HELD) {
            points_put(x, move->atom, points_splat(move->position));
            continue;
        }
        Lanes cosine = splat(1), sine = splat(0), draws = splat(0);
        if (move->kind == MOVE_TURNED) {
            for (int lane = 0; lane < LANES_AT_ONCE; lane++)
                LANE(draws, lane) = random_uniform(&randoms[lane]);
            Lanes leaves = choose_leaves(source, token, past, draws);
            for (int lane = 0; lane < LANES_AT_ONCE; lane++) {
                const float torsion =
                    draw_torsion(source, token, (int)LANE(leaves, lane), random_uniform(&randoms[lane]));
                LANE(cosine, lane) = cosf(torsion);
                LANE(sine, lane) = sinf(torsion);
            }
            past[2 * token] = cosine;
            past[2 * token++ + 1] = sine;
        }
        place_lanes(x, move, cosine, sine);
    }
}
