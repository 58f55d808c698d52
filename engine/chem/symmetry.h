/* The points that an RMSD is taken over, and the ways in which they can trade places. */
#pragma once

#include "chem/graph.h"

/* A point is a heavy atom. Where like end atoms (of CF3, say) would make the orders too many, each
 * stands at their common centre, which can only lower an RMSD and so never lets a duplicate through. */
typedef struct {
    int points, order_count;
    int *orders; /* [order_count][points] */
    int *group;  /* per point: the first of the points that it shares a centre with */
    bool complete;
} Symmetry;

/* A graph whose heavy atoms can stand for one another only where their refined colours are equal. */
typedef struct {
    const Graph *graph;
    const uint64_t *colours;
} Coloured;

enum { MERGE_NONE = MAX_DEGREE + 1, CHEAP_ORDERS = 48 /* few enough to compare every pair of a pool */ };

/* Up to `most` ways to lay `from` on `to`, which has as many heavy atoms. Every `least_merged` or more like
 * end atoms on one atom are merged, which needs the two to be one graph. */
Symmetry symmetry_search(Arena *arena, Coloured from, Coloured to, int least_merged, int most);
/* Like end atoms are merged if there would be more than `few` orders. */
Symmetry symmetry_find(Arena *arena, const Graph *graph, int few);
/* Centred on their mean. */
void symmetry_points(const Symmetry *symmetry, Vec3 *points, const Vec3 *xyz);
