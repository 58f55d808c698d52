/* From a token's probabilities to a few distinct torsions. */
#pragma once

#include "model/tokenizer.h"

enum { MOST_CHOICES = 12 };

typedef struct {
    float temperature, top_p, min_p;
    int window; /* a choice takes in the bins this far from its middle */
} Sampling;

typedef struct {
    float torsion;
    float probability; /* the model's */
    float share;       /* after temperature, top-p and min-p; the shares add up to 1 */
} Choice;

/* Likeliest first, and never on the wrong `side`. Turning by a `fold`th of a circle gives the same shape. */
int sampler_choices(Choice choices[MOST_CHOICES], const float probabilities[TORSION_BINS], Side side,
                    int fold, const Sampling *sampling);

/* Thins weighted candidates to at most `wanted` distinct ones, keeping the heaviest and, but for that,
 * every expected weight (Fearnhead and Clifford, J. R. Stat. Soc. B 65, 887, 2003). Dropped ones get weight
 * 0. */
void sampler_thin(double *weights, int count, int wanted, Random *random);
