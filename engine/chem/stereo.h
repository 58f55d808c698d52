/* Stereo, said in one way for centres and double bonds: the side on which a dihedral lies. */
#pragma once

#include "base/side.h"
#include "chem/graph.h"

typedef struct {
    Side *centres; /* per atom: the dihedral (neighbour 1, neighbour 0, atom, neighbour 2) */
    Side *axes;    /* per axis: the dihedral of its atoms */
    int *opposite; /* per atom: at a square-planar centre, the slot across from slot 0; else 0 */
} Isomer;

/* What the molecule's marks and its small rings fix. The rest is open. */
langmol_status isomer_from_marks(Arena *arena, Isomer *isomer, const Graph *graph,
                                 const langmol_molecule *molecule, langmol_error *error);
/* Every configuration that cannot change at room temperature, as these coordinates have it. */
Isomer isomer_measure(Arena *arena, const Graph *graph, const Vec3 *xyz);
Isomer isomer_copy(Arena *arena, const Graph *graph, const Isomer *isomer);
/* Takes from `source` whatever `isomer` leaves open. */
void isomer_fill(Isomer *isomer, const Isomer *source, const Graph *graph);
/* Whether the coordinates have all that the isomer fixes. */
bool isomer_matches(const Isomer *isomer, const Graph *graph, const Vec3 *xyz);

/* Whether the atom keeps its handedness, stereogenic or not. */
bool centre_is_stable(const Atom *atom);
/* Whether rings can rule out one handedness: true of bridgeheads and fusion atoms. */
bool centre_is_caged(const Atom *atom);
/* The side of the dihedral (reference, behind, centre, atom), for three neighbours of the centre. */
Side centre_side(const Isomer *isomer, const Graph *graph, int centre, int behind, int reference, int atom);
/* The side of the dihedral between any two substituents at opposite ends of an axis. */
Side axis_side(const Isomer *isomer, const Graph *graph, int axis, int first, int second);
/* The side of a dihedral about a ring bond, given that the ring itself is cis there. */
Side side_in_ring(const Graph *graph, const int atoms[4]);
/* The smallest ring round a plain double bond, or 0. */
int axis_ring_size(const Graph *graph, const Axis *axis);

static inline Side side_flipped(Side side) {
    static const Side flipped[] = {SIDE_OPEN, SIDE_MINUS, SIDE_PLUS, SIDE_TRANS, SIDE_CIS};
    return flipped[side];
}

/* The dihedral in the middle of the side. */
static inline float side_torsion(Side side) {
    static const float torsions[SIDES] = {[SIDE_PLUS] = PI / 2, [SIDE_MINUS] = -PI / 2, [SIDE_TRANS] = PI};
    return torsions[side];
}
