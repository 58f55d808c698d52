/* The text models' entries on a device, where every matrix is float32. */
#include "each.h"
#include "elements/causal_attention.h"
#include "elements/dense.h"

static void project(float *out, int stride, const float *x, StoredMatrix w, int rows, bool accumulate) {
    stream_gemm(stream_bound(), &(Gemm){true, false, w.rows, rows, w.width, w.data, w.width, x, w.width,
                                        accumulate ? 1 : 0, out, stride});
}

static void look_up(float *out, StoredMatrix table, const int *index, int rows) {
    stream_zero(stream_bound(), out, sizeof(float) * (size_t)rows * (size_t)table.width);
    EACH(gather, rows, table.width, out, table.data, index, 1, table.width);
}

static void attend(float *out, float *log_totals, float *cache, const float *query, const float *memory,
                   const Heads *heads, const Sequences *sequences) {
    const int width = 2 * heads->memories * heads->width;
    EACH(remember, sequences->rows, width, cache, memory, sequences->slot, width);
    EACH_TEAM(attend, sequences->rows * heads->queries, out, log_totals, cache, query, *heads, *sequences);
}

static void attend_backward(float *d_query, float *d_memory, const float *d_out, const float *out,
                            const float *log_totals, const float *query, const float *memory,
                            const Heads *heads, const Sequences *sequences) {
    EACH_TEAM(attend_backward, sequences->rows * heads->queries, d_query, d_memory, d_out, out, log_totals,
              query, memory, *heads, sequences->position);
}

void fill_text_device(Kernels *table) {
    table->text = (TextKernels){
        .project = project, .look_up = look_up, .attend = attend, .attend_backward = attend_backward};
}
