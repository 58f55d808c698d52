/* The one product that the text kernels are made of: a few rows of numbers times a panel of columns. */
#pragma once

#include "cpu/simd.h"

enum { PANEL_ROWS = 6, PANEL_VECTORS = TEXT_PANEL / LANES };

/* Number i of row r is data[r * row_stride + i * step]. */
typedef struct {
    const float *data;
    size_t row_stride, step;
} Factor;

/* Inlined with a constant number of rows, so that the sums stay in registers. */
__attribute__((always_inline)) static inline void panel_tile(float *out, size_t out_stride, Factor a,
                                                             const float *panel, size_t panel_stride,
                                                             int depth, bool accumulate, int rows) {
    Lanes sums[PANEL_ROWS][PANEL_VECTORS];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            sums[r][v] = accumulate ? READ(out + r * out_stride + v * LANES) : splat(0);
    for (int i = 0; i < depth; i++, panel += panel_stride, a.data += a.step)
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
            for (int v = 0; v < PANEL_VECTORS; v++)
                sums[r][v] += a.data[r * a.row_stride] * READ(panel + v * LANES);
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            AT(out + r * out_stride + v * LANES) = sums[r][v];
}

/* out[rows][TEXT_PANEL] (+)= a[rows][depth] panel[depth][TEXT_PANEL] */
__attribute__((always_inline)) static inline void panel_product(float *out, size_t out_stride, Factor a,
                                                                const float *panel, size_t panel_stride,
                                                                int rows, int depth, bool accumulate) {
    while (rows > 0) {
        const int taken = rows >= PANEL_ROWS ? PANEL_ROWS : rows >= 4 ? 4 : rows >= 2 ? 2 : 1;
        if (taken == PANEL_ROWS)
            panel_tile(out, out_stride, a, panel, panel_stride, depth, accumulate, PANEL_ROWS);
        else if (taken == 4)
            panel_tile(out, out_stride, a, panel, panel_stride, depth, accumulate, 4);
        else if (taken == 2)
            panel_tile(out, out_stride, a, panel, panel_stride, depth, accumulate, 2);
        else
            panel_tile(out, out_stride, a, panel, panel_stride, depth, accumulate, 1);
        rows -= taken;
        out += taken * out_stride;
        a.data += taken * a.row_stride;
    }
}

/* panel[i][r] = x[r][i], with zeros past the last row */
static inline void panel_transpose(float *panel, const float *x, size_t stride, int rows, int depth) {
    for (int i = 0; i < depth; i++)
        for (int r = 0; r < TEXT_PANEL; r++)
            *panel++ = r < rows ? x[r * stride + i] : 0;
}

static inline int at_most(int x, int limit) {
    return x < limit ? x : limit;
}

void IN_VARIANT(fill_text_attention)(TextKernels *table);
