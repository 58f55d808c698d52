#pragma once

#include "kernels.h"

void blas_product(float *out, const float *a, bool transpose_a, const float *b, bool transpose_b, int m,
                  int k, int n, bool accumulate);
