/* All that the engine needs of a device. The CUDA library exports one of these as `langmol_driver`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* clang-format off */
#define ELEMENTS(X) \
    X(add) X(gather) X(gather_backward) X(rmsnorm) X(rmsnorm_backward) X(swiglu) X(swiglu_backward) \
    X(squash) X(squash_backward) X(dropout) X(softmax) \
    X(attention) X(attention_backward) X(pool) X(pool_backward) \
    X(flow) X(flow_backward) X(integrate) X(deviations) X(rmsd_matrix) X(relax_pools) X(centring) \
    X(rotate) X(remember) X(attend) X(attend_backward) \
    X(beam_open) X(beam_ask) X(beam_choose) X(beam_number) X(beam_branch) X(beam_thin) X(beam_grow) \
    X(polish_hydrogens) X(polish_load) X(polish_mark) X(polish_choose) X(polish_flow) X(polish_check)
/* clang-format on */

#define NAME_ELEMENT(name) ELEMENT_##name,
typedef enum { ELEMENTS(NAME_ELEMENT) ELEMENT_COUNT } Element;

enum { DEVICE_NAME_BYTES = 256 };

typedef enum { TO_DEVICE, TO_HOST } Direction;

/* BLAS's sgemm, column-major: c[m x n] = a[m x k] b[k x n] + beta c. */
typedef struct {
    bool transpose_a, transpose_b;
    int m, n, k;
    const float *a;
    int a_stride;
    const float *b;
    int b_stride;
    float beta;
    float *c;
    int c_stride;
} Gemm;

/* Entries that return text return NULL, or what went wrong. Work runs in its queue's order, at any time up
 * to the next `wait`; the host's side of a copy is pinned memory, which has to be left alone until then. */
typedef struct {
    int element_count; /* tells a library of another build */
    int team;
    const char *(*open)(char name[DEVICE_NAME_BYTES]);
    size_t (*free_bytes)(void);
    void *(*allocate)(size_t bytes, bool pinned); /* NULL if there is no room */
    void (*release)(void *memory, bool pinned);
    const char *(*queue_open)(void **queue);
    void (*queue_close)(void *queue); /* also after queue_open has failed */
    const char *(*copy)(void *queue, void *to, const void *from, size_t bytes, Direction direction);
    const char *(*zero)(void *queue, void *memory, size_t bytes);
    const char *(*launch)(void *queue, Element element, const void *arguments, long rows, int columns);
    const char *(*gemm)(void *queue, const Gemm *gemm);
    const char *(*wait)(void *queue);
} Driver;

/* A launch as a plain loop on the calling thread. */
void elements_run(Element element, const void *arguments, long rows, int columns);
