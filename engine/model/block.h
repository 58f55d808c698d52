#pragma once

#include "model/tape.h"

enum { MOST_BLOCKS = 16 };

/* A LLaMA block whose positions are graph relations. */
typedef struct {
    Tensor attention_norm, query, memory, bias, output;
    Tensor feed_norm, up, down;
} Block;

typedef struct {
    int count;
    Block blocks[MOST_BLOCKS];
    Tensor norm;
} Stack;
