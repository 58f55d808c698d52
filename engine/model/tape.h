/* Tensor operations that serve inference and training alike. While a tape records, each
 * operation notes how to pass gradients back.
 *
 * With a stream, the kernels work in a device's memory. Operations take tensors and indices from either side,
 * and what they return lies on the device until tape_fetch. */
#pragma once

#include "base/arena.h"
#include "base/numbers.h"
#include "device/stream.h"

typedef struct {
    float *data;
    float *gradient; /* NULL for constants, and when nothing records */
    int rows, width;
} Tensor;

typedef struct Operation Operation;
typedef struct Gpu Gpu;

typedef struct {
    Arena *arena;
    const Kernels *kernels;
    bool recording;
    float dropout;
    Random random; /* for dropout */
    Operation *last;
    Stream *stream; /* NULL on the CPU */
    Gpu *gpu;       /* that takes whole searches off a CPU tape, or NULL */
} Tape;

static inline size_t tensor_size(Tensor tensor) {
    return (size_t)tensor.rows * (size_t)tensor.width;
}
static inline float *tensor_row(Tensor tensor, int row) {
    return tensor.data + (size_t)row * (size_t)tensor.width;
}
Tensor tensor_rows(Tensor tensor, int first, int count);
Tensor tensor_reshaped(Tensor tensor, int width);

/* On the host and zeroed, for the caller to fill. */
Tensor tape_constant(Tape *tape, int rows, int width);
Tensor tape_zeros(Tape *tape, int rows, int width);

/* Memory where the kernels work. On the CPU that is the arena, and nothing is copied to or from it. */
void *tape_room(Tape *tape, size_t bytes);
void *tape_cleared(Tape *tape, size_t bytes);
void *tape_send(Tape *tape, const void *array, size_t bytes);
void *tape_receive(Tape *tape, const void *array, size_t bytes); /* waits for the device */
#define ROOM(tape, type, count) ((type *)tape_room(tape, sizeof(type) * (size_t)(count)))
#define SEND(tape, type, array, count) ((type *)tape_send(tape, array, sizeof(type) * (size_t)(count)))
#define RECEIVE(tape, type, array, count) ((type *)tape_receive(tape, array, sizeof(type) * (size_t)(count)))
/* The same for tensors, whose gradients go back the other way. */
Tensor tape_place(Tape *tape, Tensor tensor);
Tensor tape_fetch(Tape *tape, Tensor tensor);

/* For arithmetic on the host's arrays. */
static inline const Kernels *tape_host_kernels(const Tape *tape) {
    return tape->stream ? kernels_cpu() : tape->kernels;
}
/* Whether the device has failed, so that what came from it means nothing. */
static inline bool tape_has_failed(const Tape *tape) {
    return tape->stream && tape->stream->problem;
}

/* Runs an element over rows and columns; `arguments` points to its struct. */
void tape_launch(Tape *tape, Element element, const void *arguments, long rows, int columns);
#define LAUNCH(tape, name, arguments, rows, columns)                                                         \
    tape_launch(tape, ELEMENT_##name, (const struct name *){(arguments)}, rows, columns)

Tensor tape_linear(Tape *tape, Tensor x, Tensor w);
Tensor tape_gather(Tape *tape, Tensor table, const int *index, int rows, int terms);
Tensor tape_rmsnorm(Tape *tape, Tensor x, Tensor gain, float epsilon);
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
/* These take whole lists of terms, and a flow with a schedule for each step. */
Terms tape_place_terms(Tape *tape, Terms terms, int atoms_each);
Flow tape_place_flow(Tape *tape, const Flow *flow, int steps);

/* Passes back the gradients that a loss has written. */
void tape_backward(Tape *tape);
