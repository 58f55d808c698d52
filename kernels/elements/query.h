/* What the decoder is told about a conformer before one of its tokens. */
#pragma once

#include "base/vec3.h"
#include "kernels.h"

enum {
    HARMONICS = 6,
    RING_FEATURES = 12,
    RING_SLOTS = 6, /* by the atoms left to place, since each count calls for its own rule */
    QUERY_NUMBERS = 4 * HARMONICS + RING_SLOTS * RING_FEATURES
};
static const float VIEW_RANGE = 9;

/* What all conformers share about one token. An index is negative where there is no such thing. */
typedef struct {
    int token, token_behind;
    int context_row, first_base_row;
    Hinge hinge;
    int ring_end, ring_anchor, atoms_to_close;
    int placed_count;
    const int *placed;    /* the atoms before it */
    const int *relations; /* to each token up to it, or negative if that is out of reach */
} TokenFacts;

/* One conformer's part. */
typedef struct {
    const Vec3 *xyz;       /* of the atoms placed before the token */
    const float *torsions; /* of the tokens before it */
    const int *rows;       /* where the keys of those tokens, and of this one, lie */
} Past;

/* What a step reads, with a row for each query. */
typedef struct {
    float *numbers; /* [rows][QUERY_NUMBERS], zeroed */
    int *context_rows;
    View view;
    AttentionLinks links;
} StepInput;

/* A query's row, and the start of its room in the view and the links. */
typedef struct {
    int row, entry, link;
} QuerySlot;

SHARED void put_harmonics(float *row, float torsion) {
    const float cosine = cosf(torsion), sine = sinf(torsion);
    row[0] = cosine;
    row[1] = sine;
    for (int h = 2; h < 2 * HARMONICS; h += 2) {
        row[h] = row[h - 2] * cosine - row[h - 1] * sine;
        row[h + 1] = row[h - 1] * cosine + row[h - 2] * sine;
    }
}

SHARED void put_ring_end(float *row, const TokenFacts *facts, const Vec3 *xyz, const Frame *frame) {
    const Vec3 end = frame_local(frame, xyz[facts->ring_end]);
    const Vec3 beyond = vec_toward(end, frame_local(frame, xyz[facts->ring_anchor]));
    const float radius = sqrtf(square(end.y) + square(end.z) + 0.01f), cosine = end.y / radius,
                sine = end.z / radius;
    const float scale = 2 / (1 + (float)facts->atoms_to_close);
    const float features[RING_FEATURES] = {end.x * scale,
                                           end.y * scale,
                                           end.z * scale,
                                           radius * scale,
                                           vec_length(end) * scale,
                                           2 * cosine,
                                           2 * sine,
                                           4 * cosine * sine,
                                           2 * sine / sqrtf(square(sine) + 0.05f),
                                           2 * beyond.x,
                                           2 * beyond.y,
                                           2 * beyond.z};
    row += (min_int(facts->atoms_to_close, RING_SLOTS) - 1) * RING_FEATURES;
    for (int f = 0; f < RING_FEATURES; f++)
        row[f] = features[f];
}

/* Returns where its entries end. */
SHARED int put_view(const View *view, int entry, const TokenFacts *facts, const Vec3 *xyz,
                    const Frame *frame) {
    for (int step = 0; step < facts->placed_count; step++) {
        const int atom = facts->placed[step];
        const Vec3 at = frame_local(frame, xyz[atom]);
        const float nearness = 1 - vec_dot(at, at) * (1 / square(VIEW_RANGE));
        if (nearness <= 0 || atom == facts->hinge.parent)
            continue;
        const float length = vec_length(at), inverse = 2 / length,
                    radius = sqrtf(square(at.y) + square(at.z));
        float *features = view->features + (size_t)entry * VIEW_FEATURES;
        const float values[VIEW_FEATURES] = {at.x / 2,       at.y / 2,       at.z / 2,      at.x * inverse,
                                             at.y * inverse, at.z * inverse, length - 3.5f, radius - 2.5f};
        for (int f = 0; f < VIEW_FEATURES; f++)
            features[f] = values[f];
        view->base_row[entry] = facts->first_base_row + step;
        view->weight[entry++] = 0.3f * nearness * nearness * nearness;
    }
    return entry;
}

/* Takes room for `placed_count` entries and `token` + 1 links. Without a past, the row sees nothing. */
SHARED void query_fill(const StepInput *input, QuerySlot slot, const TokenFacts *facts, const Past *past) {
    const AttentionLinks *links = &input->links;
    if (slot.row == 0)
        links->start[0] = 0;
    links->start[slot.row + 1] = slot.link + facts->token + 1;
    for (int t = 0; t <= facts->token; t++) {
        links->key[slot.link + t] = past && facts->relations[t] >= 0 ? past->rows[t] : -1;
        links->relation[slot.link + t] = facts->relations[t];
    }
    input->context_rows[slot.row] = facts->context_row;
    input->view.start[slot.row] = input->view.end[slot.row] = slot.entry;
    if (!past)
        return;
    const Frame frame = hinge_frame(facts->hinge, past->xyz);
    float *numbers = input->numbers + (size_t)slot.row * QUERY_NUMBERS;
    if (facts->token > 0)
        put_harmonics(numbers, past->torsions[facts->token - 1]);
    if (facts->token_behind >= 0)
        put_harmonics(numbers + 2 * HARMONICS, past->torsions[facts->token_behind]);
    if (facts->ring_end >= 0)
        put_ring_end(numbers + 4 * HARMONICS, facts, past->xyz, &frame);
    input->view.end[slot.row] = put_view(&input->view, slot.entry, facts, past->xyz, &frame);
}
