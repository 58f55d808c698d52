/* The refiner network. A graph transformer runs once per molecule and sets how atoms push on each
 * other; time-conditioned equivariant layers then move LANES conformers at once and predict clean ones. */
#pragma once

#include "base/groups.h"
#include "model/transformer.h"

typedef struct {
    const Graph *graph;
    langmol_source source;
    /* The rest is set by refiner_prepare. */
    Tensor roles;
    Terms springs, planes;
    float *mobility;
} Refinee;

void refiner_prepare(Tape *tape, const RefinerWeights *weights, Refinee *molecules, int count);
/* Overrules the network where it would make an aromatic atom pyramidal, as in pyrazolones. The usual
 * `firmness` is 1. */
void refiner_flatten_aromatics(Refinee *molecule, float firmness);
/* The pairs more than two bonds apart that are in range in any lane of x, which is [atoms * 3][LANES]. */
Terms refiner_contacts(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Tensor x);
/* Replaces x, at each lane's time, by the prediction for time 1. */
void refiner_predict(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Terms contacts,
                     const float *times, Tensor x);
/* What the `integrate` kernel takes, with a contact for every pair that may come to be one. */
Flow refiner_flow(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, int steps);
/* Integrates the flow from time 0 to 1 for `count` conformers, [count][atoms], on the CPU. */
void refiner_integrate(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Vec3 *conformers,
                       int count, int steps);
