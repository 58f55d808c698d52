/* The forward product. */
#include "cpu/simd.h"

enum { TILE_ROWS = 6 };

/* Inlined with constant sizes, so that the sums stay in registers. */
__attribute__((always_inline)) static inline void tile(float *out, const float *x, const float *w, int k,
                                                       int n, bool accumulate, int rows, int vectors) {
    Lanes sums[TILE_ROWS][2];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            sums[r][v] = accumulate ? READ(out + r * n + v * LANES) : splat(0);
    for (int i = 0; i < k; i++, w += n)
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
            for (int v = 0; v < vectors; v++)
                sums[r][v] += x[r * k + i] * READ(w + v * LANES);
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            AT(out + r * n + v * LANES) = sums[r][v];
}

__attribute__((always_inline)) static inline void strip(float *out, const float *x, const float *w, int m,
                                                        int k, int n, bool accumulate, int vectors) {
    size_t row = 0;
    for (; row + TILE_ROWS <= (size_t)m; row += TILE_ROWS)
        tile(out + row * n, x + row * k, w, k, n, accumulate, TILE_ROWS, vectors);
    for (; row + 3 <= (size_t)m; row += 3)
        tile(out + row * n, x + row * k, w, k, n, accumulate, 3, vectors);
    for (; row < (size_t)m; row++)
        tile(out + row * n, x + row * k, w, k, n, accumulate, 1, vectors);
}

/* Reads the weights where they lie. BLAS would repack them on every call, for one molecule's few rows. */
static void linear(float *out, const float *x, const float *w, int m, int k, int n, bool accumulate) {
    int column = 0;
    for (; column + 2 * LANES <= n; column += 2 * LANES)
        strip(out + column, x, w + column, m, k, n, accumulate, 2);
    if (column < n)
        strip(out + column, x, w + column, m, k, n, accumulate, 1);
}

void IN_VARIANT(fill_linear)(Kernels *table) {
    table->linear = linear;
}
