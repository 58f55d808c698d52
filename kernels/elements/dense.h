/* Row-wise and element-wise operations. */
#pragma once

#include "elements/lanes.h"

struct add {
    float *out;
    const float *x;
    float scale;
};

/* A row is one number, so any count will do. */
INLINED void add_at(const struct add *a, long row, int column) {
    (void)column;
    a->out[row] += a->scale * a->x[row];
}

struct gather {
    float *out;
    const float *table;
    const int *index;
    int terms, width;
};

INLINED void gather_at(const struct gather *a, long row, int column) {
    const int *index = a->index + row * a->terms;
    Lanes sum = READ(a->out + row * a->width + column);
    for (int t = 0; t < a->terms; t++)
        if (index[t] >= 0)
            sum += READ(a->table + (long)index[t] * a->width + column);
    AT(a->out + row * a->width + column) = sum;
}

struct gather_backward {
    float *d_table;
    const float *d_out;
    const int *index;
    int terms, width;
};

INLINED void gather_backward_at(const struct gather_backward *a, long row, int column) {
    const int *index = a->index + row * a->terms;
    const Lanes d_out = READ(a->d_out + row * a->width + column);
    for (int t = 0; t < a->terms; t++)
        if (index[t] >= 0)
            scatter(a->d_table + (long)index[t] * a->width + column, d_out);
}

SHARED float inverse_rms(const float *x, int width, float epsilon, int member) {
    Lanes sum = splat(0);
    for (int c = member; c < width; c += TEAM)
        sum += READ(x + c) * READ(x + c);
    return 1 / sqrtf(team_sum(sum) / (float)width + epsilon);
}

struct rmsnorm {
    float *out;
    const float *x, *gain;
    int width;
    float epsilon;
};

INLINED void rmsnorm_at(const struct rmsnorm *a, long row, int member) {
    const float *x = a->x + row * a->width, scale = inverse_rms(x, a->width, a->epsilon, member);
    for (int c = member; c < a->width; c += TEAM)
        AT(a->out + row * a->width + c) = READ(x + c) * scale * READ(a->gain + c);
}

struct rmsnorm_backward {
    float *d_x, *d_gain;
    const float *d_out, *x, *gain;
    int width;
    float epsilon;
};

INLINED void rmsnorm_backward_at(const struct rmsnorm_backward *a, long row, int member) {
    const float *x = a->x + row * a->width, *d_out = a->d_out + row * a->width;
    const float scale = inverse_rms(x, a->width, a->epsilon, member);
    Lanes overlap = splat(0);
    for (int c = member; c < a->width; c += TEAM)
        overlap += READ(d_out + c) * READ(a->gain + c) * READ(x + c);
    const float radial = team_sum(overlap) * scale * scale / (float)a->width;
    for (int c = member; c < a->width; c += TEAM) {
        scatter(a->d_gain + c, READ(d_out + c) * READ(x + c) * scale);
        AT(a->d_x + row * a->width + c) +=
            (READ(d_out + c) * READ(a->gain + c) - READ(x + c) * radial) * scale;
    }
}

struct swiglu {
    float *out;
    const float *x;
    int width;
};

INLINED void swiglu_at(const struct swiglu *a, long row, int column) {
    const float *gate = a->x + 2 * row * a->width + column;
    AT(a->out + row * a->width + column) = READ(gate) * READ(gate + a->width) / (1 + lanes_exp(-READ(gate)));
}

struct swiglu_backward {
    float *d_x;
    const float *d_out, *x;
    int width;
};

INLINED void swiglu_backward_at(const struct swiglu_backward *a, long row, int column) {
    const long at = 2 * row * a->width + column;
    const Lanes gate = READ(a->x + at), sigmoid = 1 / (1 + lanes_exp(-gate));
    const Lanes passed = READ(a->d_out + row * a->width + column) * sigmoid;
    AT(a->d_x + at) += passed * READ(a->x + at + a->width) * (1 + gate * (1 - sigmoid));
    AT(a->d_x + at + a->width) += passed * gate;
}

struct squash {
    float *out;
    const float *x, *span;
    int width;
};

INLINED void squash_at(const struct squash *a, long row, int column) {
    const long at = row * a->width + column;
    const Lanes x = READ(a->x + at);
    AT(a->out + at) += READ(a->span + column) * x / lanes_sqrt(1 + x * x);
}

struct squash_backward {
    float *d_x;
    const float *d_out, *x, *span;
    int width;
};

INLINED void squash_backward_at(const struct squash_backward *a, long row, int column) {
    const long at = row * a->width + column;
    const Lanes spread = 1 + READ(a->x + at) * READ(a->x + at);
    AT(a->d_x + at) += READ(a->d_out + at) * READ(a->span + column) / (spread * lanes_sqrt(spread));
}

struct dropout {
    float *out;
    const float *x;
    float rate;
    uint32_t seed;
};

INLINED void dropout_at(const struct dropout *a, long row, int column) {
    const long at = row * LANES + column;
    const BitLanes counter = LANE_NUMBERS + (a->seed + (uint32_t)at);
    BitLanes bits = (counter ^ (counter >> 16)) * 0x7feb352dU;
    bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
    AT(a->out + at) += keep_where((IntLanes)(bits >> 8) >= (int32_t)(a->rate * 0x1p24f),
                                  READ(a->x + at) * (1 / (1 - a->rate)));
}

struct softmax {
    float *out;
    const float *logits;
    int width;
};

INLINED void softmax_at(const struct softmax *a, long row, int member) {
    const float *logits = a->logits + row * a->width;
    float *out = a->out + row * a->width;
    Lanes tops = splat(-INFINITY), sum = splat(0);
    for (int c = member; c < a->width; c += TEAM)
        tops = lanes_max(tops, READ(logits + c));
    const float top = team_max(tops);
    for (int c = member; c < a->width; c += TEAM)
        sum += AT(out + c) = lanes_exp(READ(logits + c) - top);
    const float scale = 1 / team_sum(sum);
    for (int c = member; c < a->width; c += TEAM)
        AT(out + c) *= scale;
}
