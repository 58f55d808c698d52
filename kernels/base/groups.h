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
    const float *first = x + a * 3 * LANES, *second = x + b * 3 * LANES;
    int near = 0;
    UNROLL(1) /* once unrolled, GCC would not vectorise it */
    for (int lane = 0; lane < LANES; lane++)
        near += square(first[lane] - second[lane]) + square(first[LANES + lane] - second[LANES + lane]) +
                    square(first[2 * LANES + lane] - second[2 * LANES + lane]) <
                square(CONTACT_RANGE);
    return near > 0;
}
