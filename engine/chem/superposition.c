/* Horn's quaternion method (J. Opt. Soc. Am. A 4, 629, 1987). Jacobi's rotations find the eigenvector, since
 * they keep their precision for straight and flat molecules, whose eigenvalues repeat. */
#include "chem/superposition.h"

#include <stdbool.h>

enum { MOST_SWEEPS = 24 };

static void turn(double *a, double *b, double cosine, double sine) {
    const double first = *a;
    *a = cosine * first - sine * *b;
    *b = sine * first + cosine * *b;
}

/* Zeroes m[p][q]. The rows of `vectors` follow. */
static void eliminate(double m[4][4], double vectors[4][4], int p, int q) {
    const double slope = (m[q][q] - m[p][p]) / (2 * m[p][q]);
    const double tangent = copysign(1, slope) / (fabs(slope) + sqrt(slope * slope + 1));
    const double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
    for (int k = 0; k < 4; k++) {
        turn(&m[p][k], &m[q][k], cosine, sine);
        turn(&vectors[p][k], &vectors[q][k], cosine, sine);
    }
    for (int k = 0; k < 4; k++)
        turn(&m[k][p], &m[k][q], cosine, sine);
}

/* Returns the overlap that the rotation gives. */
static double best_rotation(double quaternion[4], const Covariance *sums) {
    const double *x = sums->products[0], *y = sums->products[1], *z = sums->products[2];
    double m[4][4] = {{x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]},
                      {y[2] - z[1], x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]},
                      {z[0] - x[2], x[1] + y[0], y[1] - x[0] - z[2], y[2] + z[1]},
                      {x[1] - y[0], z[0] + x[2], y[2] + z[1], z[2] - x[0] - y[1]}};
    double vectors[4][4] = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}};
    bool settled = false;
    for (int sweep = 0; sweep < MOST_SWEEPS && !settled; sweep++) {
        settled = true;
        for (int p = 0; p < 3; p++) {
            for (int q = p + 1; q < 4; q++) {
                if (fabs(m[p][q]) > 1e-12 * sums->squares) {
                    eliminate(m, vectors, p, q);
                    settled = false;
                }
            }
        }
    }
    int best = 0;
    for (int k = 1; k < 4; k++)
        best = m[k][k] > m[best][best] ? k : best;
    for (int k = 0; k < 4; k++)
        quaternion[k] = vectors[best][k];
    return m[best][best];
}

double covariance_residual(const Covariance *sums) {
    double quaternion[4];
    return fmax(0, sums->squares - 2 * best_rotation(quaternion, sums));
}

static Vec3 mean_of(const Vec3 *points, int count) {
    Vec3 offset = {0};
    for (int i = 0; i < count; i++)
        offset = vec_add(offset, vec_sub(points[i], points[0]));
    return vec_along(points[0], offset, 1 / (float)count);
}

void superpose(Vec3 *moving, int count, const Vec3 *fixed, int fitted) {
    const Vec3 from = mean_of(moving, fitted), to = mean_of(fixed, fitted);
    Covariance sums = {0};
    for (int i = 0; i < fitted; i++)
        covariance_add(&sums, vec_sub(moving[i], from), vec_sub(fixed[i], to));
    double q[4];
    best_rotation(q, &sums);
    const Vec3 axis = {(float)q[1], (float)q[2], (float)q[3]};
    for (int i = 0; i < count; i++) {
        const Vec3 arm = vec_sub(moving[i], from), swing = vec_scale(vec_cross(axis, arm), 2);
        moving[i] = vec_add(to, vec_add(vec_along(arm, swing, (float)q[0]), vec_cross(axis, swing)));
    }
}
