/* The torsions that tell one minimum from another, and the ways in which the search changes them. */
#pragma once

#include "chem/canonical.h"
#include "kernels.h"

typedef struct {
    int atoms[4];
    int body;   /* the one that it turns, or 0 for a ring bond */
    int fold;   /* how often a turn may bring like atoms into each other's places */
    bool stiff; /* an amide */
} Rotor;

typedef struct {
    const Skeleton *skeleton;
    int atom_count;
    int count, free_count; /* ring bonds come last */
    Rotor *items;
    int flap_count;
    int (*flaps)[3]; /* ring atoms that can fold either way, each between its ring neighbours */
    bool mirrors;    /* every conformer's mirror image is one of the same isomer */
} Rotors;

/* An angle in 256ths of a turn, so that differences wrap by themselves. */
typedef uint8_t Bearing;

Rotors rotors_find(Arena *arena, const Canonical *canonical, const Skeleton *skeleton);
void rotors_measure(const Rotors *rotors, Bearing *turns, const Vec3 *xyz);
/* Turns the free rotors of `xyz` from `now` to `wanted`. */
void rotors_set(const Rotors *rotors, Vec3 *xyz, const Bearing *now, const Bearing *wanted);
/* Whether two conformers have about the same torsions, or mirrored ones if that is allowed. */
bool rotors_match(const Rotors *rotors, const Bearing *a, const Bearing *b, bool folded);

static inline bool turns_differ(int a, int b) {
    enum { LIKE = 20 };
    return (Bearing)(a - b + LIKE) > 2 * LIKE;
}
