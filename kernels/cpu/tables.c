/* Assembles a table per instruction set and picks one for this processor. */
#include "cpu/blas.h"

#include <pthread.h>

#define DEFINE_TABLE(variant)                                                                                \
    void fill_entries_##variant(Kernels *table), fill_linear_##variant(Kernels *table),                      \
        fill_text_##variant(Kernels *table), fill_energy_##variant(Kernels *table),                          \
        fill_centring_##variant(Kernels *table);                                                             \
    static void fill_##variant(Kernels *table) {                                                             \
        *table = (Kernels){.name = #variant, .product = blas_product};                                       \
        fill_linear_##variant(table);                                                                        \
        fill_text_##variant(table);                                                                          \
        fill_energy_##variant(table);                                                                        \
        fill_centring_##variant(table);                                                                      \
        fill_entries_##variant(table);                                                                       \
    }

DEFINE_TABLE(portable)
#ifdef WITH_AVX2
DEFINE_TABLE(avx2)
#endif

static Kernels portable, fastest;
static pthread_once_t filled = PTHREAD_ONCE_INIT;

static void fill_tables(void) {
    fill_portable(&portable);
    fastest = portable;
#ifdef WITH_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        fill_avx2(&fastest);
#endif
}

const Kernels *kernels_cpu(void) {
    pthread_once(&filled, fill_tables);
    return &fastest;
}

const Kernels *kernels_cpu_portable(void) {
    pthread_once(&filled, fill_tables);
    return &portable;
}
