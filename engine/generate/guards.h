/* What can be told about a conformer while it is still being built: clashes, rings that will
 * not close, and the stereo that a ring closure decides. */
#pragma once

#include "model/tokenizer.h"

typedef struct {
    int atom;
    float least, most;
} Span;

typedef struct {
    int atoms[4];
    Side side;
} SideGuard;

/* The guards that become decidable with one placement. */
typedef struct {
    int atom, neighbour_count, span_count, side_count;
    Span *neighbours; /* from the atom; only `least` counts */
    Span *spans;
    int *span_starts;
    SideGuard *sides;
} Guards;

Guards guards_at(Arena *arena, const Plan *plan, const Isomer *isomer, int step);
/* In nats; infinite for the wrong isomer. */
float guards_strain(const Guards *guards, const Vec3 *xyz);
