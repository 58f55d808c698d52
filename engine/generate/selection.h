/* Choosing the conformers to keep. */
#pragma once

#include "chem/symmetry.h"
#include "generate/candidates.h"
#include "model/tape.h"

/* Adds up to `wanted` of the pool to `kept`, none within `prune` of another: first the likeliest, then
 * each time the one that most lowers the expected RMSD from a sample to its nearest kept conformer. */
void select_distinct(Tape *tape, Candidates *kept, const Candidates *pool, int wanted, const Symmetry *symmetry, float prune);

/* Adds exactly `wanted` of the pool to `kept`, each about as often as its weight says. */
void select_samples(Arena *arena, Candidates *kept, const Candidates *pool, int wanted, Random *random);
