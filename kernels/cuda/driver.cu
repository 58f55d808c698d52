/* The driver for CUDA: a thread for each element, cuBLAS for products, and memory. */
#include "device/driver.h"
#include "elements/all.h"

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 128, OLDEST_CAPABILITY = 75 };
static_assert(BLOCK % TEAM == 0, "a team lies in one warp, and leaves or stays as a whole");

struct Queue {
    cudaStream_t stream;
    cudaEvent_t idle;
    cublasHandle_t blas;
};

static const char *problem(cudaError_t status) {
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

static const char *problem(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? nullptr : cublasGetStatusString(status);
}

#define TRY(call)                                                                                            \
    if (const char *failure = problem(call))                                                                 \
    return failure

#define DEFINE_KERNEL(name)                                                                                  \
    static __global__ void __launch_bounds__(BLOCK)                                                          \
        name##_kernel(struct name arguments, long count, int columns) {                                      \
        const long index = (long)blockIdx.x * BLOCK + threadIdx.x;                                           \
        if (index < count)                                                                                   \
            name##_at(&arguments, index / columns, (int)(index % columns));                                  \
    }
ELEMENTS(DEFINE_KERNEL)

static const char *open_device(char name[DEVICE_NAME_BYTES]) {
    cudaDeviceProp device;
    TRY(cudaGetDeviceProperties(&device, 0));
    snprintf(name, DEVICE_NAME_BYTES, "%s", device.name);
    return 10 * device.major + device.minor < OLDEST_CAPABILITY ? "the GPU is older than Turing"
                                                                : problem(cudaFree(nullptr));
}

static size_t free_bytes() {
    size_t available = 0, total = 0;
    return cudaMemGetInfo(&available, &total) == cudaSuccess ? available : 0;
}

static void *allocate(size_t bytes, bool pinned) {
    void *memory = nullptr;
    return (pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes)) == cudaSuccess ? memory
                                                                                                 : nullptr;
}

static void release(void *memory, bool pinned) {
    if (memory)
        pinned ? cudaFreeHost(memory) : cudaFree(memory);
}

static const char *queue_open(void **opened) {
    Queue *queue = (Queue *)(*opened = calloc(1, sizeof(Queue)));
    if (!queue)
        return "out of memory";
    TRY(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking));
    /* Waiting on this sleeps, which leaves the core to other molecules. */
    TRY(cudaEventCreateWithFlags(&queue->idle, cudaEventBlockingSync | cudaEventDisableTiming));
    TRY(cublasCreate(&queue->blas));
    return problem(cublasSetStream(queue->blas, queue->stream));
}

static void queue_close(void *opened) {
    Queue *queue = (Queue *)opened;
    if (!queue)
        return;
    if (queue->stream)
        cudaStreamSynchronize(queue->stream);
    if (queue->blas)
        cublasDestroy(queue->blas);
    if (queue->idle)
        cudaEventDestroy(queue->idle);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
    free(queue);
}

static const char *copy(void *queue, void *to, const void *from, size_t bytes, Direction direction) {
    const cudaMemcpyKind kind = direction == TO_DEVICE ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    return problem(cudaMemcpyAsync(to, from, bytes, kind, ((Queue *)queue)->stream));
}

static const char *zero(void *queue, void *memory, size_t bytes) {
    return problem(cudaMemsetAsync(memory, 0, bytes, ((Queue *)queue)->stream));
}

static const char *launch(void *queue, Element element, const void *arguments, long rows, int columns) {
#define NAME_KERNEL(name) (const void *)name##_kernel,
    static const void *const kernels[] = {ELEMENTS(NAME_KERNEL)};
    long count = rows * columns;
    void *parameters[] = {(void *)arguments, &count, &columns};
    const dim3 blocks((unsigned)((count + BLOCK - 1) / BLOCK));
    return problem(
        cudaLaunchKernel(kernels[element], blocks, dim3(BLOCK), parameters, 0, ((Queue *)queue)->stream));
}

/* cuBLAS's default mode keeps all of float32's precision. */
static const char *gemm(void *queue, const Gemm *g) {
    const float one = 1;
    return problem(cublasSgemm(((Queue *)queue)->blas, g->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                               g->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, g->m, g->n, g->k, &one, g->a,
                               g->a_stride, g->b, g->b_stride, &g->beta, g->c, g->c_stride));
}

static const char *wait_for(void *opened) {
    const Queue *queue = (Queue *)opened;
    TRY(cudaEventRecord(queue->idle, queue->stream));
    return problem(cudaEventSynchronize(queue->idle));
}

extern "C" __attribute__((visibility("default")))
const Driver langmol_driver = {ELEMENT_COUNT, TEAM, open_device, free_bytes, allocate, release, queue_open,
                               queue_close,   copy, zero,        launch,     gemm,     wait_for};
