#pragma once

#include "base/numbers.h"

typedef struct {
    float x, y, z;
} Vec3;

SHARED Vec3 vec_add(Vec3 a, Vec3 b) {
    return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}
SHARED Vec3 vec_sub(Vec3 a, Vec3 b) {
    return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}
SHARED Vec3 vec_scale(Vec3 a, float s) {
    return (Vec3){a.x * s, a.y * s, a.z * s};
}
SHARED Vec3 vec_along(Vec3 a, Vec3 b, float s) {
    return vec_add(a, vec_scale(b, s));
}
SHARED float vec_dot(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
SHARED float vec_length(Vec3 a) {
    return sqrtf(vec_dot(a, a));
}
SHARED Vec3 vec_unit(Vec3 a) {
    return vec_scale(a, 1 / sqrtf(vec_dot(a, a) + 1e-20f));
}
SHARED Vec3 vec_toward(Vec3 from, Vec3 to) {
    return vec_unit(vec_sub(to, from));
}
SHARED float distance_squared(Vec3 a, Vec3 b) {
    return vec_dot(vec_sub(a, b), vec_sub(a, b));
}
SHARED float distance(Vec3 a, Vec3 b) {
    return sqrtf(distance_squared(a, b));
}

SHARED Vec3 vec_cross(Vec3 a, Vec3 b) {
    return (Vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

SHARED float triple_product(Vec3 a, Vec3 b, Vec3 c) {
    return vec_dot(a, vec_cross(b, c));
}

SHARED float angle_cosine(Vec3 a, Vec3 centre, Vec3 b) {
    return min_float(1, max_float(-1, vec_dot(vec_toward(centre, a), vec_toward(centre, b))));
}

SHARED float angle_between(Vec3 a, Vec3 centre, Vec3 b) {
    return acosf(angle_cosine(a, centre, b));
}

/* Right-handed axes: x runs along a bond and y points to where dihedrals about it are zero. */
typedef struct {
    Vec3 origin, x, y, z;
} Frame;

SHARED Frame frame_at(Vec3 origin, Vec3 behind, Vec3 reference) {
    const Vec3 x = vec_toward(behind, origin);
    Vec3 z = vec_cross(x, vec_sub(reference, behind));
    if (vec_dot(z, z) < 1e-8f)
        z = vec_cross(x, fabsf(x.y) < 0.9f ? (Vec3){0, 1, 0} : (Vec3){1, 0, 0});
    z = vec_unit(z);
    return (Frame){origin, x, vec_cross(z, x), z};
}

/* The placed atoms that a new one is set against. Negative where a molecule's first atoms lack them. */
typedef struct {
    int parent, behind, reference;
} Hinge;

INLINED Frame hinge_frame(Hinge hinge, const Vec3 *xyz) {
    const Vec3 origin = hinge.parent < 0 ? (Vec3){0, 0, 0} : xyz[hinge.parent];
    const Vec3 behind = hinge.behind < 0 ? vec_add(origin, (Vec3){1, 0, 0}) : xyz[hinge.behind];
    return frame_at(origin, behind, hinge.reference < 0 ? behind : xyz[hinge.reference]);
}

SHARED Vec3 frame_local(const Frame *frame, Vec3 point) {
    const Vec3 arm = vec_sub(point, frame->origin);
    return (Vec3){vec_dot(arm, frame->x), vec_dot(arm, frame->y), vec_dot(arm, frame->z)};
}

SHARED Vec3 frame_global(const Frame *frame, Vec3 local) {
    return vec_along(vec_along(vec_along(frame->origin, frame->x, local.x), frame->y, local.y), frame->z,
                     local.z);
}

/* The local position of an atom with these internal coordinates. */
SHARED Vec3 from_internal(float length, float angle, float torsion) {
    const float radius = length * sinf(angle);
    return (Vec3){-length * cosf(angle), radius * cosf(torsion), radius * sinf(torsion)};
}

/* The dihedral a-b-c-d as (cosine, sine) in y and z. */
SHARED Vec3 dihedral_direction(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
    const Frame frame = frame_at(c, b, a);
    const Vec3 local = frame_local(&frame, d);
    return vec_unit((Vec3){0, local.y, local.z});
}

SHARED float dihedral(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
    const Vec3 direction = dihedral_direction(a, b, c, d);
    return atan2f(direction.z, direction.y);
}
