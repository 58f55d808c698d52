/* Causal attention with grouped queries. The cache holds one head after another, each as its keys,
 * [slots / TEXT_PANEL][width][TEXT_PANEL], and then its values, [width / TEXT_PANEL][slots][TEXT_PANEL]. */
#include "cpu/text_panel.h"

#include <string.h>

enum {
    SCORES = TEXT_CONTEXT + 3 * TEXT_PANEL, /* the shared and the own slots are each padded to a panel */
    BACKWARD_ROWS = 8 * PANEL_ROWS
};

/* One memory head of the cache. */
typedef struct {
    float *keys, *values;
    size_t slots;
    int width;
} Shelf;

/* Queries of one sequence that read one memory head. */
typedef struct {
    int count;
    int first_slot;
    int own[PANEL_ROWS];      /* how many of the sequence's slots each sees; the last sees most */
    size_t index[PANEL_ROWS]; /* row * queries + head */
} Group;

static int padded(int count) {
    return (count + TEXT_PANEL - 1) / TEXT_PANEL * TEXT_PANEL;
}

static Shelf shelf_of(float *cache, int head, const Heads *heads, const Sequences *sequences) {
    const size_t size = (size_t)sequences->slots * heads->width;
    return (Shelf){cache + 2 * size * head, cache + 2 * size * head + size, sequences->slots, heads->width};
}

static void remember(Shelf shelf, const float *key, const float *value, int slot) {
    const int lane = slot % TEXT_PANEL;
    float *panel = shelf.keys + (size_t)(slot - lane) * shelf.width;
    if (lane == 0)
        memset(panel, 0, sizeof(float) * TEXT_PANEL * shelf.width);
    for (int c = 0; c < shelf.width; c++)
        panel[c * TEXT_PANEL + lane] = key[c];
    for (int c = 0; c < shelf.width; c += TEXT_PANEL)
        memcpy(shelf.values + c * shelf.slots + (size_t)slot * TEXT_PANEL, value + c,
               sizeof(float) * TEXT_PANEL);
}

static int sequence_end(const Sequences *sequences, int row) {
    do
        row++;
    while (row < sequences->rows && sequences->slot[row] == sequences->slot[row - 1] + 1 &&
           sequences->position[row] == sequences->position[row - 1] + 1);
    return row;
}

/* Turns scores into weights that are not yet divided by their total, which it returns. */
static float exponentiate(float *scores, int count, float *highest) {
    Lanes tops = splat(-INFINITY), total = splat(0);
    for (int k = 0; k < count; k += LANES)
        tops = lanes_max(tops, READ(scores + k));
    float top = tops[0];
    for (int lane = 1; lane < LANES; lane++)
        top = tops[lane] > top ? tops[lane] : top;
    for (int k = 0; k < count; k += LANES)
        total += AT(scores + k) =
            keep_where(READ(scores + k) != -INFINITY, lanes_exp(READ(scores + k) - top));
    *highest = top;
    return lanes_sum(total);
}

static void attend_group(float *out, float *log_totals, const float *query, Shelf shelf, const Group *group,
                         int shared) {
    _Alignas(64) float vectors[PANEL_ROWS][WIDEST_HEAD], scores[PANEL_ROWS][SCORES];
    const int width = shelf.width, count = group->count, own = group->own[count - 1];
    const int gap = padded(shared), end = gap + padded(own);
    const float scale = 1 / sqrtf((float)width);
    for (int q = 0; q < count; q++)
        for (int c = 0; c < width; c += LANES)
            AT(vectors[q] + c) = scale * READ(query + group->index[q] * width + c);
    for (int k = 0; k < end; k += TEXT_PANEL)
        panel_product(scores[0] + k, SCORES, (Factor){vectors[0], WIDEST_HEAD, 1},
                      shelf.keys + (size_t)(k < gap ? k : group->first_slot + k - gap) * width, TEXT_PANEL,
                      count, width, false);
    float totals[PANEL_ROWS];
    for (int q = 0; q < count; q++) {
        for (int k = shared; k < gap; k++)
            scores[q][k] = -INFINITY;
        for (int k = gap + group->own[q]; k < end; k++)
            scores[q][k] = -INFINITY;
        float top = 0;
        totals[q] = exponentiate(scores[q], end, &top);
        if (log_totals)
            log_totals[group->index[q]] = top + logf(totals[q]);
    }
    for (int c = 0; c < width; c += TEXT_PANEL) {
        const float *values = shelf.values + c * shelf.slots;
        panel_product(vectors[0] + c, WIDEST_HEAD, (Factor){scores[0], SCORES, 1}, values, TEXT_PANEL, count,
                      shared, false);
        panel_product(vectors[0] + c, WIDEST_HEAD, (Factor){scores[0] + gap, SCORES, 1},
                      values + (size_t)group->first_slot * TEXT_PANEL, TEXT_PANEL, count, own, true);
    }
    for (int q = 0; q < count; q++)
        for (int c = 0; c < width; c += LANES)
            AT(out + group->index[q] * width + c) = READ(vectors[q] + c) * (1 / totals[q]);
}

static void attend(float *out, float *log_totals, float *cache, const float *query, const float *memory,
                   const Heads *heads, const Sequences *sequences) {
    const int per_memory = heads->queries / heads->memories, shared = sequences->shared;
    const size_t half = (size_t)heads->memories * heads->width;
    for (int head = 0; head < heads->memories; head++) {
        const Shelf shelf = shelf_of(cache, head, heads, sequences);
        for (int r = 0; r < sequences->rows; r++) {
            const float *key = memory + 2 * half * r + head * heads->width;
            remember(shelf, key, key + half, sequences->slot[r]);
        }
        for (int first = 0, end = 0; first < sequences->rows; first = end) {
            end = sequence_end(sequences, first);
            Group group = {.first_slot = sequences->slot[first] - (sequences->position[first] - shared)};
            for (int q = first * per_memory; q < end * per_memory; q++) {
                const int row = q / per_memory;
                group.own[group.count] = sequences->position[row] - shared + 1;
                group.index[group.count++] =
                    (size_t)row * heads->queries + head * per_memory + q % per_memory;
                if (group.count == PANEL_ROWS || q + 1 == end * per_memory) {
                    attend_group(out, log_totals, query, shelf, &group, shared);
                    group.count = 0;
                }
            }
        }
    }
}

/* One query head of one sequence. */
typedef struct {
    float *d_query, *d_key, *d_value;
    const float *d_out, *query, *key, *value;
    size_t query_stride, memory_stride;
    int rows, width;
    float log_total[TEXT_CONTEXT], expected[TEXT_CONTEXT]; /* the second is d_out . out */
} Backward;

/* Turns scores into weights, and the weights' gradient into the scores'. */
static void softmax_backward(float *weights, float *d_scores, const Backward *head, int row, int first_key) {
    const float scale = 1 / sqrtf((float)head->width);
    for (int k = 0; k < TEXT_PANEL; k += LANES) {
        const IntLanes seen = (IntLanes){0, 1, 2, 3, 4, 5, 6, 7} + (first_key + k) <= row;
        AT(weights + k) = keep_where(seen, lanes_exp(scale * READ(weights + k) - head->log_total[row]));
        AT(d_scores + k) = scale * READ(weights + k) * (READ(d_scores + k) - head->expected[row]);
    }
}

/* The part of the gradients that passes through one panel of keys. */
static void panel_backward(const Backward *head, int first_key) {
    _Alignas(64) float keys[WIDEST_HEAD * TEXT_PANEL], values[WIDEST_HEAD * TEXT_PANEL],
        weights[BACKWARD_ROWS][TEXT_PANEL], d_scores[BACKWARD_ROWS][TEXT_PANEL];
    const int count = at_most(head->rows - first_key, TEXT_PANEL), width = head->width;
    const size_t stride = head->query_stride, memory = first_key * head->memory_stride;
    panel_transpose(keys, head->key + memory, head->memory_stride, count, width);
    panel_transpose(values, head->value + memory, head->memory_stride, count, width);
    for (int first = first_key; first < head->rows; first += BACKWARD_ROWS) {
        const int rows = at_most(head->rows - first, BACKWARD_ROWS);
        const float *query = head->query + first * stride, *d_out = head->d_out + first * stride;
        panel_product(weights[0], TEXT_PANEL, (Factor){query, stride, 1}, keys, TEXT_PANEL, rows, width,
                      false);
        panel_product(d_scores[0], TEXT_PANEL, (Factor){d_out, stride, 1}, values, TEXT_PANEL, rows, width,
                      false);
        for (int r = 0; r < rows; r++)
            softmax_backward(weights[r], d_scores[r], head, first + r, first_key);
        for (int c = 0; c < width; c += TEXT_PANEL) {
            panel_product(head->d_query + first * stride + c, stride, (Factor){d_scores[0], TEXT_PANEL, 1},
                          head->key + memory + c, head->memory_stride, rows, count, true);
            panel_product(head->d_key + memory + c, head->memory_stride, (Factor){d_scores[0], 1, TEXT_PANEL},
                          query + c, stride, count, rows, true);
            panel_product(head->d_value + memory + c, head->memory_stride,
                          (Factor){weights[0], 1, TEXT_PANEL}, d_out + c, stride, count, rows, true);
        }
    }
}

static void attend_backward(float *d_query, float *d_memory, const float *d_out, const float *out,
                            const float *log_totals, const float *query, const float *memory,
                            const Heads *heads, const Sequences *sequences) {
    const size_t width = heads->width, half = heads->memories * width;
    Backward head = {
        .query_stride = heads->queries * width, .memory_stride = 2 * half, .width = heads->width};
    for (int first = 0; first < sequences->rows; first += head.rows) {
        head.rows = sequence_end(sequences, first) - first;
        for (int h = 0; h < heads->queries; h++) {
            const size_t own = first * head.query_stride + h * width,
                         key = first * head.memory_stride + h / (heads->queries / heads->memories) * width;
            head.d_query = d_query + own;
            head.d_key = d_memory + key;
            head.d_value = d_memory + key + half;
            head.d_out = d_out + own;
            head.query = query + own;
            head.key = memory + key;
            head.value = memory + key + half;
            for (int r = 0; r < head.rows; r++) {
                const size_t at = own + r * head.query_stride;
                Lanes sum = splat(0);
                for (size_t c = at; c < at + width; c += LANES)
                    sum += READ(d_out + c) * READ(out + c);
                head.expected[r] = lanes_sum(sum);
                head.log_total[r] = log_totals[at / width];
            }
            for (int key_row = 0; key_row < head.rows; key_row += TEXT_PANEL)
                panel_backward(&head, key_row);
        }
    }
}

void IN_VARIANT(fill_text_attention)(TextKernels *table) {
    table->attend = attend;
    table->attend_backward = attend_backward;
}
