/* The points that an RMSD is taken over, and the ways in which they can trade places. */
#pragma once

#include "chem/graph.h"

/* A point is a heavy atom. Where like end atoms (of CF3, say) would make the orders too many, each
 * stands at their common centre, which can only lower an RMSD and so never lets a duplicate through. */
typedef struct {
    int points, order_count;
    int *orders; /* [order_count][points] */
    int *group;  /* per point: the first of the points that it shares a centre with */
} Symmetry;

Symmetry symmetry_find(Arena *arena, const Graph *graph);
/* Centred on their mean. */
void symmetry_points(const Symmetry *symmetry, Vec3 *points, const Vec3 *xyz);
