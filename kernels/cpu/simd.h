/* The vector code is written once and compiled per instruction set, each time with its own VARIANT. */
#pragma once

#include "base/shared.h"
#include "kernels.h"

#include <math.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define JOIN_NAMES(a, b) a##_##b
#define EXPAND_NAMES(a, b) JOIN_NAMES(a, b)
#define IN_VARIANT(name) EXPAND_NAMES(name, VARIANT)

/* Each file fills its part of the table. */
void IN_VARIANT(fill_entries)(Kernels *table);
void IN_VARIANT(fill_linear)(Kernels *table);
void IN_VARIANT(fill_text)(Kernels *table);
void IN_VARIANT(fill_energy)(Kernels *table);
void IN_VARIANT(fill_centring)(Kernels *table);

typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t IntLanes __attribute__((vector_size(4 * LANES)));
typedef uint32_t BitLanes __attribute__((vector_size(4 * LANES)));

#define AT(pointer) (*(Lanes *)(pointer))
#define READ(pointer) (*(const Lanes *)(pointer))

static inline Lanes splat(float x) {
    return (Lanes){x, x, x, x, x, x, x, x};
}
static inline Lanes keep_where(IntLanes mask, Lanes x) {
    return (Lanes)(mask & (IntLanes)x);
}
static inline float lanes_sum(Lanes x) {
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

#ifdef __AVX2__
static inline Lanes lanes_max(Lanes a, Lanes b) {
    return _mm256_max_ps(a, b);
}
static inline Lanes lanes_sqrt(Lanes x) {
    return _mm256_sqrt_ps(x);
}
#else
static inline Lanes lanes_max(Lanes a, Lanes b) {
    return keep_where(a > b, a) + keep_where(~(a > b), b);
}
static inline Lanes lanes_sqrt(Lanes x) {
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
}
#endif

static inline Lanes lanes_relu(Lanes x) {
    return lanes_max(x, splat(0));
}

/* 2^n times a polynomial of the remainder. Clamped so that products of results stay normal numbers. */
static inline Lanes lanes_exp(Lanes x) {
    const float rounder = 0x1.8p23f;
    x = -lanes_max(-lanes_max(x, splat(-40)), splat(-40));
    const Lanes shifted = x * 1.44269504f + rounder;
    const Lanes r = x - (shifted - rounder) * 0.693147181f;
    const Lanes series =
        1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    return (Lanes)((BitLanes)series + ((BitLanes)shifted << 23));
}

/* What elements use to reach across lanes; device/one_lane.h says the same for a single lane. */
enum { LANES_AT_ONCE = LANES, TEAM = LANES };
#define LANE(x, lane) ((x)[lane])
#define LANE_NUMBERS ((BitLanes){0, 1, 2, 3, 4, 5, 6, 7})

static inline IntLanes lanes_not(IntLanes mask) {
    return ~mask;
}
static inline float team_sum(Lanes x) {
    return lanes_sum(x);
}
static inline float team_max(Lanes x) {
    float top = x[0];
    for (int lane = 1; lane < LANES; lane++)
        top = x[lane] > top ? x[lane] : top;
    return top;
}
static inline Lanes read_strided(const float *first, int stride) {
    Lanes value = splat(0);
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = first[lane * stride];
    return value;
}
static inline void add_strided(float *first, int stride, Lanes x) {
    for (int lane = 0; lane < LANES; lane++)
        first[lane * stride] += x[lane];
}
static inline void scatter(float *shared, Lanes x) {
    AT(shared) += x;
}
static inline void scatter_sum(float *shared, Lanes x) {
    *shared += lanes_sum(x);
}

#include "elements/points.h"
