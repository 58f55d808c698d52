/* How one atom is placed, once the torsion of the token before it is known. */
#pragma once

#include "base/vec3.h"

typedef enum { MOVE_RIGID, MOVE_TURNED, MOVE_HELD } MoveKind;

typedef struct {
    MoveKind kind;
    int atom;
    Hinge hinge;
    Vec3 position; /* in the hinge's frame, at torsion 0 if turned; where it is, if held */
} Move;
