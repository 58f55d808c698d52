/* What the networks are told about atoms, pairs and placements, as rows of embedding tables.
 * Stored models depend on these numberings. */
#pragma once

#include "model/tokenizer.h"

enum {
    ATOM_FEATURES = 11,
    PLACEMENT_FEATURES = 10,
    FEATURE_ROWS = 176, /* one table holds both kinds */
    RELATIONS = 56,
    SOURCES = LANGMOL_SOURCE_ANY
};

void atom_features(int *rows, const Graph *graph, int atom, langmol_source source);
void placement_features(int *rows, const Graph *graph, const Placement *placement);
/* How two atoms are connected: by which bond or how many, and through which ring. */
int relation_of(const Graph *graph, int a, int b);
/* The number of bonds that a relation stands for. */
int relation_hops(int relation);
