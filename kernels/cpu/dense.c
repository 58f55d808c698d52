/* Row-wise and element-wise operations, and the forward product. */
#include "cpu/simd.h"

enum { TILE_ROWS = 6 };
static const float NORM_EPSILON = 1e-6f;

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

static void add(float *out, const float *x, float scale, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] += scale * x[i];
}

static void gather(float *out, const float *table, const int *index, int rows, int terms, int width) {
    for (int r = 0; r < rows; r++, out += width)
        for (int t = 0; t < terms; t++, index++)
            for (int c = 0; c < width && *index >= 0; c += LANES)
                AT(out + c) += READ(table + (size_t)*index * width + c);
}

static void gather_backward(float *d_table, const float *d_out, const int *index, int rows, int terms,
                            int width) {
    for (int r = 0; r < rows; r++, d_out += width)
        for (int t = 0; t < terms; t++, index++)
            for (int c = 0; c < width && *index >= 0; c += LANES)
                AT(d_table + (size_t)*index * width + c) += READ(d_out + c);
}

static float inverse_rms(const float *x, int width) {
    Lanes sum = splat(0);
    for (int c = 0; c < width; c += LANES)
        sum += READ(x + c) * READ(x + c);
    return 1 / sqrtf(lanes_sum(sum) / (float)width + NORM_EPSILON);
}

static void rmsnorm(float *out, const float *x, const float *gain, int rows, int width) {
    for (int r = 0; r < rows; r++, out += width, x += width) {
        const float scale = inverse_rms(x, width);
        for (int c = 0; c < width; c += LANES)
            AT(out + c) = READ(x + c) * scale * READ(gain + c);
    }
}

static void rmsnorm_backward(float *d_x, float *d_gain, const float *d_out, const float *x, const float *gain,
                             int rows, int width) {
    for (int r = 0; r < rows; r++, d_x += width, d_out += width, x += width) {
        const float scale = inverse_rms(x, width);
        Lanes overlap = splat(0);
        for (int c = 0; c < width; c += LANES)
            overlap += READ(d_out + c) * READ(gain + c) * READ(x + c);
        const float radial = lanes_sum(overlap) * scale * scale / (float)width;
        for (int c = 0; c < width; c += LANES) {
            AT(d_gain + c) += READ(d_out + c) * READ(x + c) * scale;
            AT(d_x + c) += (READ(d_out + c) * READ(gain + c) - READ(x + c) * radial) * scale;
        }
    }
}

static void swiglu(float *out, const float *x, int rows, int width) {
    for (int r = 0; r < rows; r++, out += width, x += 2 * width)
        for (int c = 0; c < width; c += LANES)
            AT(out + c) = READ(x + c) * READ(x + width + c) / (1 + lanes_exp(-READ(x + c)));
}

static void swiglu_backward(float *d_x, const float *d_out, const float *x, int rows, int width) {
    for (int r = 0; r < rows; r++, d_x += 2 * width, d_out += width, x += 2 * width) {
        for (int c = 0; c < width; c += LANES) {
            const Lanes gate = READ(x + c), sigmoid = 1 / (1 + lanes_exp(-gate));
            const Lanes passed = READ(d_out + c) * sigmoid;
            AT(d_x + c) += passed * READ(x + width + c) * (1 + gate * (1 - sigmoid));
            AT(d_x + width + c) += passed * gate;
        }
    }
}

static void squash(float *out, const float *x, const float *span, int rows, int width) {
    for (int r = 0; r < rows; r++, out += width, x += width)
        for (int c = 0; c < width; c += LANES)
            AT(out + c) += READ(span + c) * READ(x + c) / lanes_sqrt(1 + READ(x + c) * READ(x + c));
}

static void squash_backward(float *d_x, const float *d_out, const float *x, const float *span, int rows,
                            int width) {
    for (int r = 0; r < rows; r++, d_x += width, d_out += width, x += width) {
        for (int c = 0; c < width; c += LANES) {
            const Lanes spread = 1 + READ(x + c) * READ(x + c);
            AT(d_x + c) += READ(d_out + c) * READ(span + c) / (spread * lanes_sqrt(spread));
        }
    }
}

static void dropout(float *out, const float *x, float rate, uint32_t seed, size_t count) {
    const int32_t threshold = (int32_t)(rate * 0x1p24f);
    BitLanes counter = (BitLanes){0, 1, 2, 3, 4, 5, 6, 7} + seed;
    for (size_t i = 0; i < count; i += LANES, counter += LANES) {
        BitLanes bits = (counter ^ (counter >> 16)) * 0x7feb352dU;
        bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
        AT(out + i) += keep_where((IntLanes)(bits >> 8) >= threshold, READ(x + i) * (1 / (1 - rate)));
    }
}

static void softmax(float *out, const float *logits, int rows, int width) {
    for (int r = 0; r < rows; r++, out += width, logits += width) {
        float top = logits[0];
        for (int c = 1; c < width; c++)
            top = logits[c] > top ? logits[c] : top;
        Lanes sum = splat(0);
        for (int c = 0; c < width; c += LANES)
            sum += AT(out + c) = lanes_exp(READ(logits + c) - top);
        const float scale = 1 / lanes_sum(sum);
        for (int c = 0; c < width; c += LANES)
            AT(out + c) *= scale;
    }
}

void IN_VARIANT(fill_dense)(Kernels *table) {
    table->linear = linear;
    table->add = add;
    table->gather = gather;
    table->gather_backward = gather_backward;
    table->rmsnorm = rmsnorm;
    table->rmsnorm_backward = rmsnorm_backward;
    table->swiglu = swiglu;
    table->swiglu_backward = swiglu_backward;
    table->squash = squash;
    table->squash_backward = squash_backward;
    table->dropout = dropout;
    table->softmax = softmax;
}
