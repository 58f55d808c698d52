/* What can be told about a conformer while it is still being built: clashes, rings that will
 * not close, and the stereo that a ring closure decides. */
#pragma once

#include "base/side.h"

/* Lenient, because the decoder's angles are averages that the refiner can still open. */
static const float CLASH_STIFFNESS = 6, CLOSURE_STIFFNESS = 3;

typedef struct {
    int atom;
    float least;
} Neighbour;

typedef struct {
    int from, to;
    float least, most;
} Span;

typedef struct {
    int atoms[4];
    Side side;
} SideGuard;

/* The guards that become decidable when `atom` is placed. */
typedef struct {
    int atom, neighbour_count, span_count, side_count;
    Neighbour *neighbours;
    Span *spans;
    SideGuard *sides;
} Guards;

/* In nats; infinite for the wrong isomer. */
SHARED float guards_strain(const Guards *guards, const Vec3 *xyz) {
    for (int s = 0; s < guards->side_count; s++)
        if (dihedral_agreement(guards->sides[s].side, xyz, guards->sides[s].atoms) <= 0)
            return INFINITY;
    float strain = 0;
    const Vec3 own = xyz[guards->atom];
    for (int n = 0; n < guards->neighbour_count; n++) {
        const Neighbour neighbour = guards->neighbours[n];
        const float squared = distance_squared(own, xyz[neighbour.atom]);
        if (squared < square(neighbour.least))
            strain += CLASH_STIFFNESS * square(neighbour.least - sqrtf(squared));
    }
    for (int s = 0; s < guards->span_count; s++) {
        const Span span = guards->spans[s];
        const float length = distance(xyz[span.from], xyz[span.to]);
        strain +=
            CLOSURE_STIFFNESS * square(max_float(0, max_float(span.least - length, length - span.most)));
    }
    return strain;
}
