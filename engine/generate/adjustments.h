/* Changes to the shape of a ring. */
#pragma once

#include "chem/graph.h"
#include "generate/candidates.h"

/* Turns a ring atom, and all that hangs from it, about the line between its two ring neighbours. */
void flap_ring_atom(Vec3 *xyz, const Graph *graph, int previous, int own, int next, float angle);

/* A six-membered ring with a saturated atom flaps about flat, as in dihydropyridines. The decoder gives the
 * flat average, which validators reject, so that atom is lifted a little. */
void lift_flat_rings(const Candidates *candidates, const Graph *graph);
