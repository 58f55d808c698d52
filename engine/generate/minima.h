/* The distinct minima of the learned energy that a search has found. */
#pragma once

#include "generate/mender.h"
#include "generate/rotors.h"

typedef struct {
    Builder *builder;
    Field field;
    Skeleton skeleton;
    Rotors rotors;
    Mender mender;
    Candidates found; /* their scores are energies */
    Bearing *turns;   /* [found][rotors] */
    float *radii;     /* of gyration */
    float lowest;
    int room;
} Minima;

static inline Bearing *minima_turns(const Minima *minima, int index) {
    return minima->turns + (size_t)index * minima->rotors.count;
}

void minima_begin(Minima *minima, Builder *builder, const RefinerWeights *refiner,
                  const EnergyWeights *energy, int room);
/* Relaxes the starts, and keeps the minima that are new, low enough and pass the checks. Returns how many. */
int minima_add(Minima *minima, Candidates *starts);
/* Replaces the builder's conformers. */
void minima_select(Minima *minima);
