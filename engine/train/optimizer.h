/* Muon for the matrices between hidden layers, AdamW for the rest. */
#pragma once

#include "model/weights.h"

typedef struct {
    float *values, *gradient, *first_moment, *second_moment;
    long step;        /* from 1 */
    float rate;       /* a multiple of the built-in rates */
    float plain_rate; /* if positive, the built-in rate of AdamW, which then updates everything */
} Optimizer;

/* Applies one parameter's gradient, times `scale`. */
void optimizer_update(Arena *arena, const Optimizer *optimizer, const Parameter *parameter, float scale);
