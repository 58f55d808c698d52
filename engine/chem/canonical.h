/* An atom order that depends on the molecule alone, and the symmetry that is found on the way. */
#pragma once

#include "chem/stereo.h"

typedef struct {
    const Graph *graph;
    Isomer isomer;
    uint64_t *classes; /* per atom: equal for atoms that nothing, stereo included, tells apart */
    uint64_t identity; /* equal for one isomer, however it is written */
} Canonical;

langmol_status canonical_build(Arena *arena, Canonical *canonical, const langmol_molecule *molecule,
                               Fragment fragment, langmol_error *error);

/* Splits the colours of the first `count` atoms until atoms of one colour have like neighbours.
 * `isomer` may be NULL. Returns the number of colours. */
int colours_refine(Arena *arena, uint64_t *colours, const Graph *graph, int count, const Isomer *isomer);
