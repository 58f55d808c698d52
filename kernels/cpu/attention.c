/* The two ways in which a row looks at others: attention, and the pooled view of placed atoms. */
#include "cpu/simd.h"

static Lanes head_dots(const float *a, const float *b, int width) {
    Lanes sum = splat(0);
    for (int c = 0; c < width; c += LANES)
        sum += READ(a + c) * READ(b + c);
    return sum;
}

static void add_scaled(float *out, const float *x, Lanes scale, int width) {
    for (int c = 0; c < width; c += LANES)
        AT(out + c) += scale * READ(x + c);
}

static float score_scale(int width) {
    return sqrtf((float)HEADS / (float)width);
}

static void attention(float *out, float *weights, const float *query, const float *memory, const float *bias,
                      const AttentionLinks *links, int width) {
    const float scale = score_scale(width);
    const size_t stride = 2 * (size_t)width;
    Lanes *weight = (Lanes *)weights;
    for (int q = 0; q < links->queries; q++, out += width, query += width) {
        const int first = links->start[q], end = links->start[q + 1];
        Lanes top = splat(-INFINITY), total = splat(0);
        for (int l = first; l < end; l++) {
            weight[l] = head_dots(query, memory + links->key[l] * stride, width) * scale +
                        READ(bias + links->relation[l] * HEADS);
            top = lanes_max(top, weight[l]);
        }
        for (int l = first; l < end; l++)
            total += weight[l] = lanes_exp(weight[l] - top);
        const Lanes normaliser = 1 / total;
        for (int c = 0; c < width; c += LANES)
            AT(out + c) = splat(0);
        for (int l = first; l < end; l++)
            add_scaled(out, memory + links->key[l] * stride + width, weight[l] *= normaliser, width);
    }
}

static void attention_backward(float *d_query, float *d_memory, float *d_bias, const float *d_out,
                               const float *out, const float *weights, const float *query,
                               const float *memory, const AttentionLinks *links, int width) {
    const float scale = score_scale(width);
    for (int q = 0; q < links->queries; q++, d_query += width, d_out += width, out += width, query += width) {
        const Lanes expected = head_dots(d_out, out, width);
        for (int l = links->start[q]; l < links->start[q + 1]; l++) {
            const size_t key = links->key[l] * 2 * (size_t)width, value = key + width;
            const Lanes weight = READ(weights + (size_t)l * HEADS);
            const Lanes d_score = weight * (head_dots(d_out, memory + value, width) - expected);
            AT(d_bias + links->relation[l] * HEADS) += d_score;
            add_scaled(d_query, memory + key, d_score * scale, width);
            add_scaled(d_memory + key, query, d_score * scale, width);
            add_scaled(d_memory + value, d_out, weight, width);
        }
    }
}

static inline Lanes view_activation(const float *base, const float *w, const float *features, int column) {
    Lanes sum = READ(base + column);
    for (int f = 0; f < VIEW_FEATURES; f++)
        sum += features[f] * READ(w + f * VIEW_WIDTH + column);
    return sum;
}

static void pool(float *out, const float *base, const float *w, const View *view) {
    for (int r = 0; r < view->rows; r++, out += VIEW_WIDTH) {
        for (int c = 0; c < VIEW_WIDTH; c += LANES) {
            Lanes sum = splat(0);
            for (int e = view->start[r]; e < view->start[r + 1]; e++)
                sum += view->weight[e] *
                       lanes_relu(view_activation(base + (size_t)view->base_row[e] * VIEW_WIDTH, w,
                                                  view->features + (size_t)e * VIEW_FEATURES, c));
            AT(out + c) = sum;
        }
    }
}

static void pool_backward(float *d_base, float *d_w, const float *d_out, const float *base, const float *w,
                          const View *view) {
    for (int r = 0; r < view->rows; r++, d_out += VIEW_WIDTH) {
        for (int e = view->start[r]; e < view->start[r + 1]; e++) {
            const size_t row = (size_t)view->base_row[e] * VIEW_WIDTH;
            const float *features = view->features + (size_t)e * VIEW_FEATURES;
            for (int c = 0; c < VIEW_WIDTH; c += LANES) {
                const Lanes passed = keep_where(view_activation(base + row, w, features, c) > 0,
                                                READ(d_out + c) * view->weight[e]);
                AT(d_base + row + c) += passed;
                for (int f = 0; f < VIEW_FEATURES; f++)
                    AT(d_w + f * VIEW_WIDTH + c) += features[f] * passed;
            }
        }
    }
}

void IN_VARIANT(fill_attention)(Kernels *table) {
    table->attention = attention;
    table->attention_backward = attention_backward;
    table->pool = pool;
    table->pool_backward = pool_backward;
}
