/* Products with a checkpoint's own matrices. */
#include "cpu/text_panel.h"

#include <string.h>

enum {
    MOST_PANELS = 8,
    DEPTH = 512 /* with MOST_PANELS, activations that stay in the second-level cache */
};

typedef uint16_t HalfLanes __attribute__((vector_size(2 * LANES), aligned(1), may_alias));

static inline BitLanes read_halves(const uint16_t *halves) {
#ifdef __AVX2__
    return (BitLanes)_mm256_cvtepu16_epi32((__m128i) * (const HalfLanes *)halves);
#else
    return __builtin_convertvector(*(const HalfLanes *)halves, BitLanes);
#endif
}

/* Subnormal halves go by way of a subtraction, since arithmetic on subnormal floats is slow. */
static inline Lanes from_f16(BitLanes half) {
    const uint32_t rebias = 112U << 23;
    const BitLanes exponent = half & 0x7c00, tiny = (BitLanes)(exponent == 0);
    const BitLanes bits =
        ((half & 0x7fff) << 13) + rebias + ((BitLanes)(exponent == 0x7c00) & rebias) + (tiny & 1U << 23);
    const Lanes size = (Lanes)bits - keep_where((IntLanes)tiny, splat(0x1p-14f));
    return (Lanes)((BitLanes)size | (half & 0x8000) << 16);
}

static void widen(float *out, StoredMatrix w, int row, int first, int count) {
    const size_t offset = (size_t)row * w.width + first;
    const uint16_t *halves = (const uint16_t *)w.data + offset;
    if (w.precision == STORED_F32)
        memcpy(out, (const float *)w.data + offset, sizeof(float) * count);
    else if (w.precision == STORED_BF16)
        for (int c = 0; c < count; c += LANES)
            AT(out + c) = (Lanes)(read_halves(halves + c) << 16);
    else
        for (int c = 0; c < count; c += LANES)
            AT(out + c) = from_f16(read_halves(halves + c));
}

static void look_up(float *out, StoredMatrix table, const int *index, int rows) {
    for (int r = 0; r < rows; r++, out += table.width)
        widen(out, table, index[r], 0, table.width);
}

static inline void store_transposed(float *out, size_t stride, const float *sums, int rows, int outputs,
                                    bool accumulate) {
    for (int r = 0; r < rows; r++, out += stride)
        for (int o = 0; o < outputs; o++)
            out[o] = sums[o * TEXT_PANEL + r] + (accumulate ? out[o] : 0);
}

/* The activations are what gets transposed, so each weight is read once, in the order of the file. */
static void project_block(float *out, size_t stride, const float *x, StoredMatrix w, int rows, int first,
                          bool accumulate) {
    _Alignas(64) float panels[MOST_PANELS * DEPTH * TEXT_PANEL], wide[PANEL_ROWS][DEPTH],
        sums[PANEL_ROWS * TEXT_PANEL];
    const int depth = at_most(w.width - first, DEPTH);
    for (int r = 0; r < rows; r += TEXT_PANEL)
        panel_transpose(panels + r * depth, x + (size_t)r * w.width + first, w.width, rows - r, depth);
    for (int output = 0; output < w.rows; output += PANEL_ROWS) {
        const int outputs = at_most(w.rows - output, PANEL_ROWS);
        Factor weights = {wide[0], DEPTH, 1};
        if (w.precision == STORED_F32 && outputs == PANEL_ROWS && (uintptr_t)w.data % sizeof(float) == 0)
            weights = (Factor){(const float *)w.data + (size_t)output * w.width + first, w.width, 1};
        else
            for (int o = 0; o < PANEL_ROWS; o++)
                widen(wide[o], w, at_most(output + o, w.rows - 1), first, depth);
        for (int r = 0; r < rows; r += TEXT_PANEL) {
            panel_tile(sums, TEXT_PANEL, weights, panels + r * depth, TEXT_PANEL, depth, false, PANEL_ROWS);
            store_transposed(out + r * stride + output, stride, sums, at_most(rows - r, TEXT_PANEL), outputs,
                             accumulate);
        }
    }
}

static void project(float *out, int stride, const float *x, StoredMatrix w, int rows, bool accumulate) {
    const int most = MOST_PANELS * TEXT_PANEL;
    for (int r = 0; r < rows; r += most)
        for (int first = 0; first < w.width; first += DEPTH)
            project_block(out + (size_t)r * stride, stride, x + (size_t)r * w.width, w,
                          at_most(rows - r, most), first, accumulate || first > 0);
}

void IN_VARIANT(fill_text)(Kernels *table) {
    table->text = (TextKernels){.project = project, .look_up = look_up};
    IN_VARIANT(fill_text_attention)(&table->text);
}
