/* For files that define tape operations. */
#pragma once

#include "model/tape.h"

struct Operation {
    void (*backward)(const Kernels *kernels, const Operation *operation);
    Tensor out, a, b, c;
    const void *layout; /* indices, links, a view, spans or a flow */
    float *saved;
    int terms;
    float rate; /* or epsilon */
    uint32_t seed;
    Operation *previous;
};

void tape_record(Tape *tape, Operation operation);
/* An output that the operation fills, where the kernels work. */
Tensor tape_unset(Tape *tape, int rows, int width);
/* For operations in place: copies what tape_place made of `tensor` back into it. */
void tape_put_back(Tape *tape, Tensor tensor, Tensor placed);
