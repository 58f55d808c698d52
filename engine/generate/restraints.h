/* The geometry that the fallback aims for. */
#pragma once

#include "chem/stereo.h"

/* A distance between the first two atoms, or the volume spanned by the arms from the first to the others. */
typedef struct {
    int atoms[4];
    float least, most, weight;
} Restraint;

typedef struct {
    int distance_count, volume_count;
    Restraint *distances, *volumes;
} Restraints;

/* `random` decides what has several answers: cis or trans where it is open, and the sites round a metal. */
Restraints restraints_list(Arena *arena, const Graph *graph, const Isomer *isomer, Random *random);
