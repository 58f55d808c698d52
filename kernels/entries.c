/* The entries that every table makes from elements. Compiled once for each. */
#include "each.h"
#include "elements/attention.h"
#include "elements/dense.h"
#include "elements/deviations.h"
#include "elements/flow.h"
#include "elements/rotate.h"

static void add(float *out, const float *x, float scale, size_t count) {
    EACH(add, count, 1, out, x, scale);
}

static void gather(float *out, const float *table, const int *index, int rows, int terms, int width) {
    EACH(gather, rows, width, out, table, index, terms, width);
}

static void gather_backward(float *d_table, const float *d_out, const int *index, int rows, int terms,
                            int width) {
    EACH(gather_backward, rows, width, d_table, d_out, index, terms, width);
}

static void rmsnorm(float *out, const float *x, const float *gain, int rows, int width, float epsilon) {
    EACH_TEAM(rmsnorm, rows, out, x, gain, width, epsilon);
}

static void rmsnorm_backward(float *d_x, float *d_gain, const float *d_out, const float *x, const float *gain,
                             int rows, int width, float epsilon) {
    EACH_TEAM(rmsnorm_backward, rows, d_x, d_gain, d_out, x, gain, width, epsilon);
}

static void swiglu(float *out, const float *x, int rows, int width) {
    EACH(swiglu, rows, width, out, x, width);
}

static void swiglu_backward(float *d_x, const float *d_out, const float *x, int rows, int width) {
    EACH(swiglu_backward, rows, width, d_x, d_out, x, width);
}

static void squash(float *out, const float *x, const float *span, int rows, int width) {
    EACH(squash, rows, width, out, x, span, width);
}

static void squash_backward(float *d_x, const float *d_out, const float *x, const float *span, int rows,
                            int width) {
    EACH(squash_backward, rows, width, d_x, d_out, x, span, width);
}

static void dropout(float *out, const float *x, float rate, uint32_t seed, size_t count) {
    EACH(dropout, count / LANES, LANES, out, x, rate, seed);
}

static void softmax(float *out, const float *logits, int rows, int width) {
    EACH_TEAM(softmax, rows, out, logits, width);
}

static void attention(float *out, float *weights, const float *query, const float *memory, const float *bias,
                      const AttentionLinks *links, int width) {
    EACH(attention, links->queries, HEADS, out, weights, query, memory, bias, *links, width);
}

static void attention_backward(float *d_query, float *d_memory, float *d_bias, const float *d_out,
                               const float *out, const float *weights, const float *query,
                               const float *memory, const AttentionLinks *links, int width) {
    EACH(attention_backward, links->queries, HEADS, d_query, d_memory, d_bias, d_out, out, weights, query,
         memory, *links, width);
}

static void pool(float *out, const float *base, const float *w, const View *view) {
    EACH(pool, view->rows, VIEW_WIDTH, out, base, w, *view);
}

static void pool_backward(float *d_base, float *d_w, const float *d_out, const float *base, const float *w,
                          const View *view) {
    EACH(pool_backward, view->rows, VIEW_WIDTH, d_base, d_w, d_out, base, w, *view);
}

static void flow_forward(float *x, float *scratch, float *trace, const Flow *flow) {
    EACH(flow, 1, LANES, x, scratch, trace, *flow);
}

static void flow_backward(float *d_x, float *scratch, const float *trace, const Flow *flow) {
    EACH(flow_backward, 1, LANES, d_x, scratch, trace, *flow);
}

static void integrate(float *x, float *scratch, const Flow *flow, int steps) {
    EACH(integrate, 1, LANES, x, scratch, *flow, steps);
}

static void deviations(float *out, const float *one, const float *many, int groups, int points,
                       const int *orders, int order_count) {
    EACH(deviations, groups, LANES, out, one, many, 1, points, orders, order_count);
}

static void rotate(float *x, int stride, int count, const Heads *heads, const Sequences *sequences,
                   float direction) {
    EACH(rotate, sequences->rows * count, heads->width / 2, x, stride, count, heads->width, heads->turns,
         sequences->position, direction);
}

/* Comes last, as it has an entry in the text section. */
void IN_VARIANT(fill_entries)(Kernels *table) {
    table->add = add;
    table->gather = gather;
    table->gather_backward = gather_backward;
    table->rmsnorm = rmsnorm;
    table->rmsnorm_backward = rmsnorm_backward;
    table->swiglu = swiglu;
    table->swiglu_backward = swiglu_backward;
    table->squash = squash;
    table->squash_backward = squash_backward;
    table->dropout = dropout;
    table->softmax = softmax;
    table->attention = attention;
    table->attention_backward = attention_backward;
    table->pool = pool;
    table->pool_backward = pool_backward;
    table->flow = flow_forward;
    table->flow_backward = flow_backward;
    table->integrate = integrate;
    table->deviations = deviations;
    table->text.rotate = rotate;
}
