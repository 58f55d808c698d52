#pragma once

#include "cpu/simd.h"

Lanes IN_VARIANT(field_energy)(Points *gradient, const Points *x, float *scratch, const Field *field);
void IN_VARIANT(relax)(float *energies, float *xyz, int count, float *scratch, const Field *field,
                       const Skeleton *skeleton, const Relaxation *relaxation);

static inline Points points_along(Points a, Points b, Lanes s) {
    return points_add(a, points_scale(b, s));
}
