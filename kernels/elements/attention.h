/* The two ways in which a row looks at others: attention, where a lane is a head, and the pooled view of
 * placed atoms. */
#pragma once

#include "elements/lanes.h"

SHARED Lanes head_dots(const float *a, const float *b, int width) {
    Lanes sum = splat(0);
    for (int c = 0; c < width; c += HEADS)
        sum += READ(a + c) * READ(b + c);
    return sum;
}

SHARED void add_to_head(float *out, const float *x, Lanes scale, int width) {
    for (int c = 0; c < width; c += HEADS)
        AT(out + c) += scale * READ(x + c);
}

SHARED void scatter_to_head(float *shared, const float *x, Lanes scale, int width) {
    for (int c = 0; c < width; c += HEADS)
        scatter(shared + c, scale * READ(x + c));
}

SHARED float score_scale(int width) {
    return sqrtf((float)HEADS / (float)width);
}

struct attention {
    float *out, *weights;
    const float *query, *memory, *bias;
    AttentionLinks links;
    int width;
};

INLINED void attention_at(const struct attention *a, long row, int head) {
    const int width = a->width, *keys = a->links.key;
    const long first = a->links.start[row], end = a->links.start[row + 1];
    const float scale = score_scale(width), *query = a->query + row * width + head,
                *memory = a->memory + head;
    float *out = a->out + row * width + head, *weights = a->weights + head;
    Lanes top = splat(-INFINITY), total = splat(0);
    for (long l = first; l < end; l++) {
        if (keys[l] < 0)
            continue;
        const Lanes score = head_dots(query, memory + 2L * keys[l] * width, width) * scale +
                            READ(a->bias + a->links.relation[l] * HEADS + head);
        top = lanes_max(top, AT(weights + l * HEADS) = score);
    }
    for (long l = first; l < end; l++)
        if (keys[l] >= 0)
            total += AT(weights + l * HEADS) = lanes_exp(READ(weights + l * HEADS) - top);
    const Lanes normaliser = 1 / total;
    for (int c = 0; c < width; c += HEADS)
        AT(out + c) = splat(0);
    for (long l = first; l < end; l++)
        if (keys[l] >= 0)
            add_to_head(out, memory + (2L * keys[l] + 1) * width, AT(weights + l * HEADS) *= normaliser,
                        width);
}

struct attention_backward {
    float *d_query, *d_memory, *d_bias;
    const float *d_out, *out, *weights, *query, *memory;
    AttentionLinks links;
    int width;
};

INLINED void attention_backward_at(const struct attention_backward *a, long row, int head) {
    const int width = a->width;
    const long own = row * width + head;
    const float scale = score_scale(width), *d_out = a->d_out + own;
    const Lanes expected = head_dots(d_out, a->out + own, width);
    for (long l = a->links.start[row]; l < a->links.start[row + 1]; l++) {
        if (a->links.key[l] < 0)
            continue;
        const long key = 2L * a->links.key[l] * width + head, value = key + width;
        const Lanes weight = READ(a->weights + l * HEADS + head);
        const Lanes d_score = weight * (head_dots(d_out, a->memory + value, width) - expected);
        scatter(a->d_bias + a->links.relation[l] * HEADS + head, d_score);
        add_to_head(a->d_query + own, a->memory + key, d_score * scale, width);
        scatter_to_head(a->d_memory + key, a->query + own, d_score * scale, width);
        scatter_to_head(a->d_memory + value, d_out, weight, width);
    }
}

INLINED Lanes view_activation(const float *base, const float *w, const View *view, long entry, int column) {
    Lanes sum = READ(base + (long)view->base_row[entry] * VIEW_WIDTH + column);
    for (int f = 0; f < VIEW_FEATURES; f++)
        sum += view->features[entry * VIEW_FEATURES + f] * READ(w + f * VIEW_WIDTH + column);
    return sum;
}

struct pool {
    float *out;
    const float *base, *w;
    View view;
};

INLINED void pool_at(const struct pool *a, long row, int column) {
    Lanes sum = splat(0);
    for (long e = a->view.start[row]; e < a->view.end[row]; e++)
        sum += a->view.weight[e] * lanes_relu(view_activation(a->base, a->w, &a->view, e, column));
    AT(a->out + row * VIEW_WIDTH + column) = sum;
}

struct pool_backward {
    float *d_base, *d_w;
    const float *d_out, *base, *w;
    View view;
};

INLINED void pool_backward_at(const struct pool_backward *a, long row, int column) {
    const Lanes d_out = READ(a->d_out + row * VIEW_WIDTH + column);
    Lanes d_w[VIEW_FEATURES];
    for (int f = 0; f < VIEW_FEATURES; f++)
        d_w[f] = splat(0);
    for (long e = a->view.start[row]; e < a->view.end[row]; e++) {
        const Lanes passed =
            keep_where(view_activation(a->base, a->w, &a->view, e, column) > 0, d_out * a->view.weight[e]);
        scatter(a->d_base + (long)a->view.base_row[e] * VIEW_WIDTH + column, passed);
        for (int f = 0; f < VIEW_FEATURES; f++)
            d_w[f] += a->view.features[e * VIEW_FEATURES + f] * passed;
    }
    for (int f = 0; f < VIEW_FEATURES; f++)
        scatter(a->d_w + f * VIEW_WIDTH + column, d_w[f]);
}
