#pragma once

#include "elements/lanes.h"

/* A row is one head of one token, and its columns are the first half of the head's channels. */
struct rotate {
    float *x;
    int stride, count, width;
    const float *turns;
    const int *position;
    float direction;
};

INLINED void rotate_at(const struct rotate *a, long row, int column) {
    const int token = (int)row / a->count, head = (int)row % a->count, half = a->width / 2;
    const float *turn = a->turns + a->position[token] * a->width + column;
    float *x = a->x + (long)token * a->stride + head * a->width + column;
    const Lanes cosine = READ(turn), sine = a->direction * READ(turn + half);
    const Lanes first = READ(x), second = READ(x + half);
    AT(x) = first * cosine - second * sine;
    AT(x + half) = second * cosine + first * sine;
}
