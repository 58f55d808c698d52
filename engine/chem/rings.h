#pragma once

#include "chem/graph.h"

/* Finds the smallest ring of every bond, and fills in all that the graph says about rings. */
void rings_perceive(Arena *arena, Graph *graph);
/* The neighbour of `atom` in the ring, other than `previous`. */
int ring_next(const Ring *ring, int atom, int previous);
