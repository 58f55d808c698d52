/* Which heavy atoms of two writings of a molecule stand for one another. */
#pragma once

#include "chem/symmetry.h"

/* All the molecule's parts as one graph. */
langmol_status skeleton_build(Arena *arena, const Graph **graph, const langmol_molecule *molecule,
                              langmol_error *error);
/* For each heavy atom of `reference`, one of `other`; NULL if they differ by more than their protons. */
const int *skeleton_match(Arena *arena, const Graph *reference, const Graph *other);
/* Every order, with like end atoms merged. */
langmol_status skeleton_symmetry(Arena *arena, Symmetry *symmetry, const Graph *graph, langmol_error *error);
