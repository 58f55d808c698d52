/* The text models' attention on a device, where the CPU's panels would not suit. A row of the cache is a row
 * of `memory` as it came. A team takes one query head of one token, and shares out its channels. */
#pragma once

#include "elements/lanes.h"

enum { TEAM_CHANNELS = WIDEST_HEAD / TEAM };

struct remember {
    float *cache;
    const float *memory;
    const int *slot;
    int width;
};

SHARED void remember_at(const struct remember *a, long row, int column) {
    a->cache[(long)a->slot[row] * a->width + column] = a->memory[row * a->width + column];
}

/* A member's channels of a head. The loops over them are of fixed length, so that they stay in registers. */
typedef struct {
    float values[TEAM_CHANNELS];
} Share;

/* Over each `i` of a Share, with its channel `c`. */
#define FOR_SHARE(member, width)                                                                             \
    for (int i = 0, c = (member); i < TEAM_CHANNELS; i++, c += TEAM)                                         \
        if (c < (width))

INLINED Share share_of(const float *head, int member, int width) {
    Share share = {{0}};
    FOR_SHARE (member, width)
        share.values[i] = head[c];
    return share;
}

INLINED float team_dot(const Share *a, const float *b, int member, int width) {
    float sum = 0;
    FOR_SHARE (member, width)
        sum += a->values[i] * b[c];
    return team_sum(sum);
}

/* Where the key that a query head reads starts in a row of the cache. */
SHARED int key_offset(const Heads *heads, long row) {
    return (int)(row % heads->queries) / (heads->queries / heads->memories) * heads->width;
}

struct attend {
    float *out, *log_totals;
    const float *cache, *query;
    Heads heads;
    Sequences sequences;
};

/* One pass over the keys, which rescales its sums whenever the highest score rises. */
SHARED void attend_at(const struct attend *a, long row, int member) {
    const int width = a->heads.width, half = a->heads.memories * width;
    const int position = a->sequences.position[row / a->heads.queries],
              skipped = a->sequences.slot[row / a->heads.queries] - position;
    const float scale = 1 / sqrtf((float)width), *keys = a->cache + key_offset(&a->heads, row);
    const Share query = share_of(a->query + row * width, member, width);
    Share sum = {{0}};
    float top = -INFINITY, total = 0;
    for (int seen = 0; seen <= position; seen++) {
        const float *key = keys + 2L * half * (seen < a->sequences.shared ? seen : seen + skipped);
        const float score = scale * team_dot(&query, key, member, width), raised = lanes_max(score, top);
        const float kept = expf(top - raised), weight = expf(score - raised);
        FOR_SHARE (member, width)
            sum.values[i] = sum.values[i] * kept + weight * key[half + c];
        total = total * kept + weight;
        top = raised;
    }
    FOR_SHARE (member, width)
        a->out[row * width + c] = sum.values[i] / total;
    if (a->log_totals && member == 0)
        a->log_totals[row] = top + logf(total);
}

struct attend_backward {
    float *d_query, *d_memory;
    const float *d_out, *out, *log_totals, *query, *memory;
    Heads heads;
    const int *position;
};

SHARED void attend_backward_at(const struct attend_backward *a, long row, int member) {
    const int width = a->heads.width, half = a->heads.memories * width;
    const long token = row / a->heads.queries;
    const Share query = share_of(a->query + row * width, member, width),
                d_out = share_of(a->d_out + row * width, member, width);
    const float scale = 1 / sqrtf((float)width),
                expected = team_dot(&d_out, a->out + row * width, member, width);
    Share d_query = {{0}};
    for (long seen = token - a->position[token]; seen <= token; seen++) {
        const long key = 2 * seen * half + key_offset(&a->heads, row), value = key + half;
        const float weight =
            expf(scale * team_dot(&query, a->memory + key, member, width) - a->log_totals[row]);
        const float d_score =
            scale * weight * (team_dot(&d_out, a->memory + value, member, width) - expected);
        FOR_SHARE (member, width) {
            d_query.values[i] += d_score * a->memory[key + c];
            scatter(a->d_memory + key + c, d_score * query.values[i]);
            scatter(a->d_memory + value + c, weight * d_out.values[i]);
        }
    }
    FOR_SHARE (member, width)
        a->d_query[row * width + c] += d_query.values[i];
}
