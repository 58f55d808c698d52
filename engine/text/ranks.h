/* What a canonical SMILES shows of a fragment, and in which order. */
#pragma once

#include "chem/stereo.h"

typedef struct {
    const Graph *graph;
    Isomer isomer; /* only what is stereogenic and can be written */
    int *rank;     /* per atom; NONE for those that are not written */
} Ranking;

/* Hydrogens are counted, not written, unless they are isotopes. */
static inline bool atom_is_written(const Graph *graph, int atom) {
    return atom < graph->heavy_count || graph->atoms[atom].isotope;
}

int unwritten_hydrogens(const Graph *graph, int atom);

/* Partition refinement as Schneider, Sayle and Landrum describe it (J. Chem. Inf. Model. 55, 2111, 2015),
 * because published checkpoints have learnt from the SMILES that it gives. */
Ranking ranks_find(Arena *arena, const Graph *graph, const Isomer *isomer);
