/* Each conformer's exact RMSD to the nearest of another ensemble. */
#pragma once

#include "chem/symmetry.h"

typedef struct {
    int count;
    Vec3 *xyz;      /* [count][points] */
    float *nearest; /* [count] */
} PointSets;

/* Fills both sides' `nearest`, and uses up their `xyz`. */
void find_nearest(Arena *arena, PointSets first, PointSets second, const Symmetry *symmetry);
