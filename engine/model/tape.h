/* Tensor operations that serve inference and training alike. While a tape records, each
 * operation notes how to pass gradients back. */
#pragma once

#include "base/arena.h"
#include "base/numbers.h"
#include "kernels.h"

typedef struct {
    float *data;
    float *gradient; /* NULL for constants, and when nothing records */
    int rows, width;
} Tensor;

typedef struct Operation Operation;

typedef struct {
    Arena *arena;
    const Kernels *kernels;
    bool recording;
    float dropout;
    Random random; /* for dropout */
    Operation *last;
} Tape;

static inline size_t tensor_size(Tensor tensor) {
    return (size_t)tensor.rows * (size_t)tensor.width;
}
static inline float *tensor_row(Tensor tensor, int row) {
    return tensor.data + (size_t)row * (size_t)tensor.width;
}
Tensor tensor_rows(Tensor tensor, int first, int count);
Tensor tensor_reshaped(Tensor tensor, int width);

Tensor tape_constant(Tape *tape, int rows, int width); /* zeroed, for the caller to fill */
Tensor tape_zeros(Tape *tape, int rows, int width);

Tensor tape_linear(Tape *tape, Tensor x, Tensor w);
Tensor tape_gather(Tape *tape, Tensor table, const int *index, int rows, int terms);
Tensor tape_rmsnorm(Tape *tape, Tensor x, Tensor gain);
Tensor tape_swiglu(Tape *tape, Tensor x);
Tensor tape_attention(Tape *tape, Tensor query, Tensor memory, Tensor bias, const AttentionLinks *links);
Tensor tape_pool(Tape *tape, Tensor base, Tensor w, const View *view);
/* x + branch w, with dropout on the product while training. Overwrites x when nothing records. */
Tensor tape_residual(Tape *tape, Tensor x, Tensor branch, Tensor w);

/* These add to `sum` in place, so no operation may have read it yet. */
void tape_add_linear(Tape *tape, Tensor sum, Tensor x, Tensor w);
void tape_add_gather(Tape *tape, Tensor sum, Tensor table, const int *index, int terms);
void tape_add_squashed(Tape *tape, Tensor sum, Tensor x, const float *span);

/* Moves coordinates, [atoms * 3][LANES], in place. */
void tape_flow(Tape *tape, Tensor x, const Flow *flow);

/* Passes back the gradients that a loss has written. */
void tape_backward(Tape *tape);
