/* SHARED marks a function that the CPU and CUDA both run. Its source has to be both C and C++. */
#pragma once

#include <stdbool.h>

#ifdef __CUDACC__
#define SHARED static __device__ inline
#else
#define SHARED static inline
#endif

/* For bodies whose arguments have to stay in registers. */
#define INLINED __attribute__((always_inline)) SHARED
