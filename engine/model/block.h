#pragma once

#include "model/tape.h"

enum { MOST_BLOCKS = 16, MOST_TEXT_BLOCKS = 64 };

/* A text model's matrix, [outputs][inputs], as one part or two whose outputs follow one another. */
typedef struct {
    StoredMatrix parts[2];
    float *gradient; /* in training, where the parts are adjacent floats; else NULL */
} Projection;

typedef struct {
    Projection query, memory, output, up, down;
} Projections;

/* A LLaMA block. In the compact networks its positions are graph relations, which `bias` weighs. */
typedef struct {
    Tensor attention_norm, query, memory, bias, output;
    Tensor feed_norm, up, down;
    const Projections *text; /* in a text model, these stand for the five matrices; else NULL */
} Block;

typedef struct {
    int count;
    Block blocks[MOST_TEXT_BLOCKS];
    Tensor norm;
    /* Only in a text model. */
    const Heads *heads;
    float epsilon;
} Stack;
