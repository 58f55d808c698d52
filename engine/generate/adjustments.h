/* Two corrections to what the decoder draws, both chosen on the validation sets. */
#pragma once

#include "chem/graph.h"
#include "generate/candidates.h"

/* A six-membered ring with a saturated atom flaps about flat, as in dihydropyridines. The decoder gives the
 * flat average, which validators reject, so that atom is lifted a little. */
void lift_flat_rings(const Candidates *candidates, const Graph *graph);

/* Shifts weight towards likely and compact conformers. CREST keeps low minima, which dispersion folds, and
 * the training molecules are mostly too small to teach that. */
void favour_low_energy(Arena *arena, const Candidates *candidates, const Graph *graph);
