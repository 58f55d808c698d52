/* The operations that only text models need. Their weights are read as a checkpoint stores them. */
#pragma once

#include <stdbool.h>

enum {
    TEXT_CONTEXT = 2048, /* tokens */
    TEXT_PANEL = 16,     /* heads' widths, and the slots at which sequences start, are multiples of it */
    WIDEST_HEAD = 256
};

typedef enum { STORED_F32, STORED_F16, STORED_BF16 } Precision;

/* [rows][width], at any alignment. */
typedef struct {
    const void *data;
    Precision precision;
    int rows, width;
} StoredMatrix;

/* Channel c belongs to head c / width. Query head h reads memory head h / (queries / memories). */
typedef struct {
    int queries, memories, width;
    const float *turns; /* [TEXT_CONTEXT][width]: each position's width / 2 cosines, then its sines */
} Heads;

/* Where rows lie in their sequences, and their keys and values in a cache. All sequences begin with the
 * `shared` tokens in the first slots; each goes on in consecutive slots of its own. So row r sees the slots
 * 0 to shared - 1, and slot[r] - (position[r] - shared) to slot[r]. A sequence's rows are adjacent and in
 * order. */
typedef struct {
    int rows, shared, slots;
    const int *position, *slot;
} Sequences;

typedef struct {
    /* out[r][0..w.rows) (+)= w x[r], where the rows of `out` are `stride` apart */
    void (*project)(float *out, int stride, const float *x, StoredMatrix w, int rows, bool accumulate);
    /* out[r] = the table's row index[r] */
    void (*look_up)(float *out, StoredMatrix table, const int *index, int rows);

    /* RoPE, in place, on the first `count` heads of each row: channel c turns with c + width / 2.
     * With a `direction` of -1 in place of 1 it is its own backward. */
    void (*rotate)(float *x, int stride, int count, const Heads *heads, const Sequences *sequences,
                   float direction);

    /* Puts `memory`, whose rows are all keys and then all values, into the cache, and attends causally.
     * The cache has room for `slots` such rows, in a layout of the back end's choosing, and starts unset.
     * `log_totals` is NULL, or [rows][queries]: the log of each softmax's denominator, for the backward. */
    void (*attend)(float *out, float *log_totals, float *cache, const float *query, const float *memory,
                   const Heads *heads, const Sequences *sequences);
    /* Only for whole sequences that share nothing. */
    void (*attend_backward)(float *d_query, float *d_memory, const float *d_out, const float *out,
                            const float *log_totals, const float *query, const float *memory,
                            const Heads *heads, const Sequences *sequences);
} TextKernels;
