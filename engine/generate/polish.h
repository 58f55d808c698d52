/* What becomes of a pool after decoding: hydrogens, a pass of the refiner, and the checks. */
#pragma once

#include "generate/checks.h"
#include "generate/hydrogens.h"
#include "model/refiner.h"

typedef struct {
    Hydrogens hydrogens; /* none, if all are placed */
    const RefinerWeights *weights;
    const Refinee *refinee;
    int steps;
    const Checks *checks;
    const Isomer *isomer;
} Polish;

/* Moves the conformers and returns each one's fault. */
const Fault *polish_pool(Tape *tape, const Polish *polish, const Candidates *pool);
