/* Small arithmetic, hashing and seeded random numbers. */
#pragma once

#include "base/shared.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265358979f
#define DEGREE (PI / 180)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

SHARED int min_int(int a, int b) {
    return a < b ? a : b;
}
SHARED int max_int(int a, int b) {
    return a > b ? a : b;
}
SHARED int clamp_int(int x, int low, int high) {
    return min_int(max_int(x, low), high);
}
SHARED float min_float(float a, float b) {
    return a < b ? a : b;
}
SHARED float max_float(float a, float b) {
    return a > b ? a : b;
}
SHARED float square(float x) {
    return x * x;
}

/* The SplitMix64 finaliser, applied to a pair. */
SHARED uint64_t hash_pair(uint64_t a, uint64_t b) {
    uint64_t x = a * 0x9e3779b97f4a7c15U + b + 0x632be59bd9b4e019U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t hash_bytes(const void *bytes, size_t size);

typedef struct {
    uint64_t seed, drawn;
} Random;

SHARED Random random_seeded(uint64_t seed, uint64_t stream) {
    return (Random){hash_pair(seed, stream), 0};
}
SHARED uint64_t random_bits(Random *random) {
    return hash_pair(random->drawn++, random->seed);
}
SHARED int random_below(Random *random, int bound) {
    return (int)(random_bits(random) % (uint64_t)bound);
}
SHARED float random_uniform(Random *random) {
    return (float)(random_bits(random) >> 40) * 0x1p-24f;
}

SHARED float random_normal(Random *random) {
    const float radius = sqrtf(-2 * logf(1 - random_uniform(random)));
    return radius * cosf(2 * PI * random_uniform(random));
}

/* An index with a sort key. */
typedef struct {
    double key;
    int index;
} Ranked;

/* Lowest key first; ties go by index, so that the result is the same with any C library. */
void sort_ranked(Ranked *items, int count);

/* The first of the rising `sums` that is above `target`, or the last. */
size_t first_above(const double *sums, size_t count, double target);
