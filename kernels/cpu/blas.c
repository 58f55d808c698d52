/* Training's large and transposed products. OpenBLAS is loaded when training starts, not linked:
 * loading it starts threads in the host program, and generating does not use it. */
#include "cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>

static __typeof__(cblas_sgemm) *sgemm;
static pthread_once_t tried = PTHREAD_ONCE_INIT;

static void load(void) {
    void *library = dlopen(OPENBLAS_LIBRARY, RTLD_LAZY);
    void (*set_threads)(int) = library ? (void (*)(int))dlsym(library, "openblas_set_num_threads") : NULL;
    if (!set_threads)
        return;
    set_threads(1); /* the trainer's own threads fill the cores */
    sgemm = (__typeof__(sgemm))dlsym(library, "cblas_sgemm");
}

const char *kernels_cpu_enable_training(void) {
    pthread_once(&tried, load);
    return sgemm ? NULL : "cannot load " OPENBLAS_LIBRARY "; install OpenBLAS";
}

void blas_product(float *out, const float *a, bool transpose_a, const float *b, bool transpose_b, int m,
                  int k, int n, bool accumulate) {
    if (m > 0 && k > 0)
        sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans,
              m, n, k, 1, a, transpose_a ? m : k, b, transpose_b ? k : n, accumulate ? 1 : 0, out, n);
}
