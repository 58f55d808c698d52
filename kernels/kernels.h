/* The table of operations that the networks are written against. Matrices are row-major float32.
 * Outputs come first. A `_backward` entry adds to the gradients that it is given. */
#pragma once

#include "base/shared.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LANES = 8,         /* conformers that the refiner and the RMSD take at once; widths are multiples of it */
    HEADS = LANES,     /* channel c belongs to head c % HEADS, so a vector holds one number per head */
    VIEW_FEATURES = 8, /* numbers that describe a placed atom to the decoder */
    VIEW_WIDTH = 64,
    TERM_PARAMETERS = 4, /* per term of the refiner, at the start of a row of LANES */
    LAYER_PARAMETERS = 4 /* per layer of the refiner: the gains of springs, contacts and planes; momentum */
};

#define CONTACT_RANGE 4.0f

/* Query q attends to the rows key[start[q]] up to key[start[q + 1]], each with its relation's bias.
 * Negative keys are skipped. */
typedef struct {
    int queries;
    int *start, *key, *relation;
    int total; /* start[queries], where the host cannot read that; else 0 */
} AttentionLinks;

/* Row r pools the entries start[r] up to end[r]. */
typedef struct {
    int rows, entries;
    int *start, *end;
    int *base_row;
    float *features; /* [entries][VIEW_FEATURES] */
    float *weight;
} View;

typedef struct {
    int count;
    const int *atoms;  /* [count][2], or [count][4] for planes */
    float *parameters; /* [count][LANES] */
    float *gradient;
    const int *chosen; /* NULL, or which `count` of a longer list these are */
} Terms;

/* The refiner's equivariant layers. Coordinates are [atoms][3][LANES]. */
typedef struct {
    int atom_count, layers;
    const float *mobility; /* [atom_count] */
    Terms springs;         /* rest length, stiffness */
    Terms contacts;        /* onset and strength of repulsion; linear and quadratic pull */
    Terms planes;          /* rest volume, stiffness */
    const float *schedule; /* [LANES][layers][LAYER_PARAMETERS] */
    float *schedule_gradient;
} Flow;

#include "energy.h"
#include "text.h"

typedef struct Centring Centring; /* elements/centring.h */

typedef struct {
    const char *name;

    /* out[m][n] (+)= x[m][k] w[k][n] */
    void (*linear)(float *out, const float *x, const float *w, int m, int k, int n, bool accumulate);
    /* The same with either factor transposed, for gradients and the optimiser. */
    void (*product)(float *out, const float *a, bool transpose_a, const float *b, bool transpose_b, int m,
                    int k, int n, bool accumulate);
    /* out += scale * x */
    void (*add)(float *out, const float *x, float scale, size_t count);

    /* out[r] += the sum of the table's rows index[r][0..terms), skipping negative ones */
    void (*gather)(float *out, const float *table, const int *index, int rows, int terms, int width);
    void (*gather_backward)(float *d_table, const float *d_out, const int *index, int rows, int terms,
                            int width);

    void (*rmsnorm)(float *out, const float *x, const float *gain, int rows, int width, float epsilon);
    void (*rmsnorm_backward)(float *d_x, float *d_gain, const float *d_out, const float *x, const float *gain,
                             int rows, int width, float epsilon);

    /* x is [rows][2 * width]: gates, then values */
    void (*swiglu)(float *out, const float *x, int rows, int width);
    void (*swiglu_backward)(float *d_x, const float *d_out, const float *x, int rows, int width);

    /* out += span[column] * x / sqrt(1 + x^2) */
    void (*squash)(float *out, const float *x, const float *span, int rows, int width);
    void (*squash_backward)(float *d_x, const float *d_out, const float *x, const float *span, int rows,
                            int width);

    /* out += x, with a seeded share zeroed and the rest scaled up; it is its own backward */
    void (*dropout)(float *out, const float *x, float rate, uint32_t seed, size_t count);

    /* Rows of `memory` are a key, then a value. `weights` is [links][HEADS], kept for the backward. */
    void (*attention)(float *out, float *weights, const float *query, const float *memory, const float *bias,
                      const AttentionLinks *links, int width);
    void (*attention_backward)(float *d_query, float *d_memory, float *d_bias, const float *d_out,
                               const float *out, const float *weights, const float *query,
                               const float *memory, const AttentionLinks *links, int width);

    /* out[r] = the weighted sum of relu(base[base_row] + features w) */
    void (*pool)(float *out, const float *base, const float *w, const View *view);
    void (*pool_backward)(float *d_base, float *d_w, const float *d_out, const float *base, const float *w,
                          const View *view);

    void (*softmax)(float *out, const float *logits, int rows, int width);

    /* Moves x. `scratch` holds two sets of coordinates; `trace` is NULL or holds two for each layer. */
    void (*flow)(float *x, float *scratch, float *trace, const Flow *flow);
    /* Turns d_x from the output's gradient into the input's. */
    void (*flow_backward)(float *d_x, float *scratch, const float *trace, const Flow *flow);
    /* Euler steps from time 0 to 1. The flow has a schedule for each; `scratch` holds three sets. */
    void (*integrate)(float *x, float *scratch, const Flow *flow, int steps);

    /* The mean squared deviation of one centred point set from each of `groups` * LANES others, after the
     * best rotation and the best of the `orders` [order_count][points]. `many` is [groups][points][3][LANES].
     */
    void (*deviations)(float *out, const float *one, const float *many, int groups, int points,
                       const int *orders, int order_count);

    /* Only on the host: a device runs the stages of many molecules at once. */
    void (*centre)(const Centring *centring);

    TextKernels text;
    EnergyKernels energy;
} Kernels;

/* The fastest table that this processor runs. */
const Kernels *kernels_cpu(void);
/* The table that every processor runs. */
const Kernels *kernels_cpu_portable(void);
/* Call before `product` of either. Returns NULL, or what is wrong. */
const char *kernels_cpu_enable_training(void);
