/* The best rotation of one point set onto another, in double precision. */
#pragma once

#include "base/vec3.h"

/* Sums over pairs of centred points. */
typedef struct {
    double products[3][3], squares;
} Covariance;

static inline void covariance_add(Covariance *sums, Vec3 moving, Vec3 fixed) {
    const double a[3] = {moving.x, moving.y, moving.z}, b[3] = {fixed.x, fixed.y, fixed.z};
    for (int r = 0; r < 3; r++) {
        sums->squares += a[r] * a[r] + b[r] * b[r];
        for (int c = 0; c < 3; c++)
            sums->products[r][c] += a[r] * b[c];
    }
}

/* The sum of squared distances that the best rotation leaves. */
double covariance_residual(const Covariance *sums);
/* Moves `count` points rigidly, so that the first `fitted` lie as near as they can to those of `fixed`. */
void superpose(Vec3 *moving, int count, const Vec3 *fixed, int fitted);
