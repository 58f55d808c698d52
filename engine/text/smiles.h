/* Canonical isomeric SMILES. Prompts, training samples and .esmi files are all spelt here, so they agree. */
#pragma once

#include "chem/stereo.h"

typedef struct {
    char *text;
    int count;  /* of the atoms in it */
    int *atoms; /* the graph's index for each */
} Smiles;

Smiles smiles_spell(Arena *arena, const Graph *graph, const Isomer *isomer);
