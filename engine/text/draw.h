/* Drawing one token. */
#pragma once

#include "base/numbers.h"

typedef struct {
    float temperature, top_p, min_p;
} Drawing;

/* Returns an index of `logits`, which it overwrites, or -1 if they are not all numbers. Adds to `surprise`
 * -ln of the probability that the model gave the choice. */
int draw_token(float *logits, int count, const Drawing *drawing, Random *random, float *surprise);
