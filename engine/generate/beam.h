/* Decodes many conformers at once as a tree: those that share a prefix share its work and its cache
 * rows, and no torsion sequence is drawn twice. */
#pragma once

#include "generate/candidates.h"
#include "generate/decoding.h"

/* How each conformer came about. */
typedef struct {
    float *torsions;      /* [conformers][tokens] */
    float *probabilities; /* [conformers][tokens][TORSION_BINS], that those were chosen from */
} Lineage;

Lineage lineage_new(Arena *arena, int width, const Plan *plan);

typedef struct {
    int width;
    Sampling sampling;
    float jitter;           /* added to each torsion, in radians */
    const Lineage *lineage; /* to fill, or NULL */
} BeamSettings;

/* Fills `out`, which has room for the width, with all but the hydrogens that follow from other atoms.
 * Returns whether every likely sequence fitted in the beam. */
bool beam_search(Tape *tape, Candidates *out, const Decoding *decoding, const BeamSettings *settings,
                 Random *random);
