/* For files that define tape operations. */
#pragma once

#include "model/tape.h"

struct Operation {
    void (*backward)(const Kernels *kernels, const Operation *operation);
    Tensor out, a, b, c;
    const void *layout; /* indices, links, a view, spans or a flow */
    float *saved;
    int terms;
    float rate;
    uint32_t seed;
    Operation *previous;
};

void tape_record(Tape *tape, Operation operation);
/* An output that the operation fills. */
Tensor tape_unset(Tape *tape, int rows, int width);
