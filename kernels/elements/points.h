/* A point in each lane. Coordinates lie as [atoms][3][LANES]. Included once Lanes is defined. */
#pragma once

typedef struct __attribute__((may_alias)) {
    Lanes x, y, z;
} Points;

SHARED Points points_add(Points a, Points b) {
    return (Points){a.x + b.x, a.y + b.y, a.z + b.z};
}
SHARED Points points_sub(Points a, Points b) {
    return (Points){a.x - b.x, a.y - b.y, a.z - b.z};
}
SHARED Points points_scale(Points a, Lanes s) {
    return (Points){a.x * s, a.y * s, a.z * s};
}
SHARED Points points_along(Points a, Points b, Lanes s) {
    return points_add(a, points_scale(b, s));
}
SHARED Lanes points_dot(Points a, Points b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
SHARED Points points_cross(Points a, Points b) {
    return (Points){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

SHARED Points points_at(const float *x, int atom) {
    x += atom * 3 * LANES;
    return (Points){READ(x), READ(x + LANES), READ(x + 2 * LANES)};
}
SHARED void points_put(float *x, int atom, Points value) {
    x += atom * 3 * LANES;
    AT(x) = value.x;
    AT(x + LANES) = value.y;
    AT(x + 2 * LANES) = value.z;
}
SHARED void points_move(float *x, int atom, Points by) {
    points_put(x, atom, points_add(points_at(x, atom), by));
}
SHARED void points_move_back(float *x, int atom, Points by) {
    points_put(x, atom, points_sub(points_at(x, atom), by));
}
SHARED void points_copy(float *x, const float *source, int count) {
    for (int i = 0; i < count; i++)
        points_put(x, i, points_at(source, i));
}
SHARED void points_clear(float *x, int count) {
    for (int i = 0; i < 3 * count; i++)
        AT(x + i * LANES) = splat(0);
}

SHARED Lanes lanes_min(Lanes a, Lanes b) {
    return -lanes_max(-a, -b);
}
