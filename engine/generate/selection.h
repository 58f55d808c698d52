/* Choosing the conformers to keep. */
#pragma once

#include "chem/symmetry.h"
#include "generate/candidates.h"
#include "model/tape.h"

/* All are RMSDs. */
typedef struct {
    float prune;
    float same, apart; /* RMSDs count as if they lay between these */
    float least_gain;  /* times the number wanted; below it a repeat serves better */
    float basin;       /* repeats favour conformers that have much weight this near; 0 for no such favour */
} Selection;

/* Adds up to `wanted` of the pool to `kept`, none within `prune` of another: first the likeliest, then
 * each time the one that most lowers the expected RMSD from a sample to its nearest kept conformer.
 * With `prune` 0, once a new shape gains little, draws by weight make up exactly `wanted`. */
void select_conformers(Tape *tape, Candidates *kept, const Candidates *pool, int wanted,
                       const Symmetry *symmetry, const Selection *rules, Random *random);

/* Adds `wanted` independent draws by weight. */
void select_independent(Candidates *kept, const Candidates *pool, int wanted, Random *random);
