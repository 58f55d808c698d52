/* The atoms of a fragment that the caller holds at given positions. */
#pragma once

#include "chem/stereo.h"

typedef struct {
    int count; /* 0 without a core, and then the arrays are NULL */
    bool *holds;
    Vec3 *xyz;
} Core;

/* Also fixes the open stereocentres that the core decides. */
langmol_status core_build(Arena *arena, Core *core, Isomer *isomer, const Graph *graph,
                          const langmol_molecule *molecule, langmol_error *error);
bool core_is_kept(const Core *core, const Graph *graph, const Vec3 *xyz);
