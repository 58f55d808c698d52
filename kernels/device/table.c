/* The table whose entries launch their work on the calling thread's stream. */
#include "device/stream.h"

#include <pthread.h>

static _Thread_local Stream *bound;
static Kernels table;
static pthread_once_t filled = PTHREAD_ONCE_INIT;

/* Read by columns, each matrix is its transpose, so the factors trade places. */
static void product(float *out, const float *a, bool transpose_a, const float *b, bool transpose_b, int m,
                    int k, int n, bool accumulate) {
    stream_gemm(bound, &(Gemm){transpose_b, transpose_a, n, m, k, b, transpose_b ? k : n, a,
                               transpose_a ? m : k, accumulate ? 1 : 0, out, n});
}

static void linear(float *out, const float *x, const float *w, int m, int k, int n, bool accumulate) {
    product(out, x, false, w, false, m, k, n, accumulate);
}

static void fill_table(void) {
    table = (Kernels){.name = "device", .linear = linear, .product = product};
    fill_text_device(&table);
    fill_entries_device(&table);
}

const Kernels *stream_bind(Stream *stream) {
    pthread_once(&filled, fill_table);
    bound = stream;
    return &table;
}

Stream *stream_bound(void) {
    return bound;
}
