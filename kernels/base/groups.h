/* LANES conformers side by side, [atoms][3][LANES], as the refiner and the RMSD take them. */
#pragma once

#include "base/vec3.h"
#include "kernels.h"

SHARED Vec3 lane_get(const float *x, int atom, int lane) {
    const float *at = x + atom * 3 * LANES + lane;
    return (Vec3){at[0], at[LANES], at[2 * LANES]};
}

SHARED void lane_set(float *x, int atom, int lane, Vec3 value) {
    float *at = x + atom * 3 * LANES + lane;
    at[0] = value.x;
    at[LANES] = value.y;
    at[2 * LANES] = value.z;
}

SHARED int group_count(int conformers) {
    return (conformers + LANES - 1) / LANES;
}

SHARED void lane_load(float *x, int lane, const Vec3 *xyz, int atoms) {
    for (int i = 0; i < atoms; i++)
        lane_set(x, i, lane, xyz[i]);
}

SHARED void lane_store(Vec3 *xyz, const float *x, int lane, int atoms) {
    for (int i = 0; i < atoms; i++)
        xyz[i] = lane_get(x, i, lane);
}

/* Whether two atoms are within the range of contacts in any lane. */
SHARED bool pair_is_near(const float *x, int a, int b) {
    int near[LANES], any = 0;
    for (int lane = 0; lane < LANES; lane++)
        near[lane] =
            distance_squared(lane_get(x, a, lane), lane_get(x, b, lane)) < square(CONTACT_RANGE) ? -1 : 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= near[lane];
    return any;
}
