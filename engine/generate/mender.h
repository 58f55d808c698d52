/* Some real minima lie just past the checks' limits. Brought back to those, they are kept instead of lost. */
#pragma once

#include "generate/builder.h"
#include "model/refiner.h"

typedef struct {
    Builder *builder;
    const Checks *checks;
    int wall_count, wall_room;
    int *wall_atoms;
    float *wall_parameters;
    const RefinerWeights *refiner;
    Refinee refinee;
    bool flattens;
} Mender;

/* Starts with walls between the substituents of amides, which GFN2-xTB brings too close when they are cis. */
Mender mender_new(Builder *builder, const RefinerWeights *refiner);
Terms mender_walls(const Mender *mender);
/* Adds a wall for each clash, such as a short S...O contact, and keeps only the conformers that one was added
 * for. */
void mender_wall_off(Mender *mender, Candidates *failed);
/* Refines the minima that are not flat enough, if even the molecule's `first` were not, as a pyrazolone's
 * are. In other molecules such a minimum is more likely a flaw of the energy. */
void mender_flatten(Mender *mender, const Candidates *minima, bool first);
