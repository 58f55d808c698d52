/* SHARED marks a function that the CPU and CUDA both run. Its source has to be both C and C++. */
#pragma once

#include <stdbool.h>

#define PRAGMA(words) _Pragma(#words)

#ifdef __CUDACC__
#define SHARED static __device__ inline
#define UNROLL(times) PRAGMA(unroll times)
#else
#define SHARED static inline
#define UNROLL(times) PRAGMA(GCC unroll times)
#endif

/* For bodies whose arguments have to stay in registers. */
#define INLINED __attribute__((always_inline)) SHARED
