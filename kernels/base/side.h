/* The side on which a dihedral lies, which is how stereo is said for centres and double bonds alike. */
#pragma once

#include "base/vec3.h"

typedef enum { SIDE_OPEN, SIDE_PLUS, SIDE_MINUS, SIDE_CIS, SIDE_TRANS, SIDES } Side;

/* Positive when a dihedral with this cosine and sine lies on the side; 1 at its middle. */
SHARED float side_agreement(Side side, float cosine, float sine) {
    const float agreement[] = {1, sine, -sine, cosine, -cosine};
    return agreement[side];
}

SHARED float dihedral_agreement(Side side, const Vec3 *xyz, const int atoms[4]) {
    const Vec3 direction = dihedral_direction(xyz[atoms[0]], xyz[atoms[1]], xyz[atoms[2]], xyz[atoms[3]]);
    return side_agreement(side, direction.y, direction.z);
}
