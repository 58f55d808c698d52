/* cpu/simd.h for a single lane, as a CUDA thread or in plain C. */
#pragma once

#include "base/shared.h"
#include "kernels.h"

#include <math.h>

typedef float Lanes;
typedef int32_t IntLanes;
typedef uint32_t BitLanes;

#define AT(pointer) (*(pointer))
#define READ(pointer) (*(pointer))
#define LANE(x, lane) (*((void)(lane), &(x)))
#define LANE_NUMBERS 0U

enum { LANES_AT_ONCE = 1 };

#ifdef __CUDACC__
enum { TEAM = 32 }; /* a warp */

SHARED float team_sum(float x) {
    for (int gap = TEAM / 2; gap > 0; gap /= 2)
        x += __shfl_xor_sync(~0U, x, gap);
    return x;
}
SHARED float team_max(float x) {
    for (int gap = TEAM / 2; gap > 0; gap /= 2)
        x = fmaxf(x, __shfl_xor_sync(~0U, x, gap));
    return x;
}
SHARED void scatter(float *shared, float x) {
    atomicAdd(shared, x);
}
#else
enum { TEAM = 1 };

SHARED float team_sum(float x) {
    return x;
}
SHARED float team_max(float x) {
    return x;
}
SHARED void scatter(float *shared, float x) {
    float seen = 0, sum = x;
    while (!__atomic_compare_exchange(shared, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        sum = seen + x;
}
#endif

SHARED void scatter_sum(float *shared, float x) {
    scatter(shared, x);
}
SHARED float read_strided(const float *first, int stride) {
    (void)stride;
    return *first;
}
SHARED void add_strided(float *first, int stride, float x) {
    (void)stride;
    *first += x;
}
SHARED float splat(float x) {
    return x;
}
SHARED float keep_where(int mask, float x) {
    return mask ? x : 0;
}
SHARED int lanes_not(int mask) {
    return !mask;
}
SHARED float lanes_sum(float x) {
    return x;
}
SHARED float lanes_max(float a, float b) {
    return a > b ? a : b;
}
SHARED float lanes_sqrt(float x) {
    return sqrtf(x);
}
SHARED float lanes_relu(float x) {
    return lanes_max(x, 0);
}
SHARED float lanes_exp(float x) {
    return expf(-lanes_max(-lanes_max(x, -40), -40));
}

#include "elements/points.h"
