/* Measuring a conformer against the limits on its geometry. */
#pragma once

#include "base/side.h"

typedef enum {
    FAULT_NONE,
    FAULT_STEREO,
    FAULT_LENGTH,
    FAULT_ANGLE,
    FAULT_PLANE,
    FAULT_CLASH,
    FAULT_CORE
} Fault;

/* A distance, or the cosine of an angle or dihedral, with the range that it must lie in. */
typedef struct {
    int atoms[4];
    float least, most;
} Limit;

typedef struct {
    int count;
    Limit *items;
} Limits;

typedef struct {
    int atom_count;
    Limits lengths, angles;
    Limits amide_contacts;
    Limits flat_centres;   /* the volume spanned by the three unit arms */
    Limits flat_dihedrals; /* the cosine's size */
    float *closest;        /* squared, for each pair b < a in turn */
} Bounds;

SHARED float measure_length(const Vec3 *xyz, const int *atoms) {
    return distance(xyz[atoms[0]], xyz[atoms[1]]);
}

SHARED float measure_angle(const Vec3 *xyz, const int *atoms) {
    return angle_cosine(xyz[atoms[0]], xyz[atoms[1]], xyz[atoms[2]]);
}

SHARED float measure_pyramid(const Vec3 *xyz, const int *atoms) {
    const Vec3 centre = xyz[atoms[0]];
    return triple_product(vec_toward(centre, xyz[atoms[1]]), vec_toward(centre, xyz[atoms[2]]),
                          vec_toward(centre, xyz[atoms[3]]));
}

SHARED float measure_twist(const Vec3 *xyz, const int *atoms) {
    return fabsf(dihedral_agreement(SIDE_CIS, xyz, atoms));
}

/* Written so that a NaN fails. */
INLINED bool all_within(Limits limits, float (*measure)(const Vec3 *, const int *), const Vec3 *xyz) {
    for (const Limit *limit = limits.items; limit < limits.items + limits.count; limit++) {
        const float value = measure(xyz, limit->atoms);
        if (!(value >= limit->least && value <= limit->most))
            return false;
    }
    return true;
}

SHARED bool has_clash(const Bounds *bounds, const Vec3 *xyz, float *scratch) {
    const int n = bounds->atom_count;
    const float *closest = bounds->closest;
    float *x = scratch, *y = x + n, *z = y + n; /* apart, for the vectoriser */
    int clashes = 0;
    for (int a = 0; a < n; closest += a++) {
        x[a] = xyz[a].x;
        y[a] = xyz[a].y;
        z[a] = xyz[a].z;
        for (int b = 0; b < a; b++)
            clashes += square(x[a] - x[b]) + square(y[a] - y[b]) + square(z[a] - z[b]) < closest[b];
    }
    return clashes > 0;
}

/* `scratch` holds three numbers for each atom. */
SHARED Fault bounds_fault(const Bounds *bounds, const Vec3 *xyz, float *scratch) {
    if (!all_within(bounds->lengths, measure_length, xyz))
        return FAULT_LENGTH;
    if (!all_within(bounds->angles, measure_angle, xyz))
        return FAULT_ANGLE;
    if (!all_within(bounds->flat_centres, measure_pyramid, xyz) ||
        !all_within(bounds->flat_dihedrals, measure_twist, xyz))
        return FAULT_PLANE;
    return has_clash(bounds, xyz, scratch) || !all_within(bounds->amide_contacts, measure_length, xyz)
               ? FAULT_CLASH
               : FAULT_NONE;
}
