/* What every search of one isomer shares: its plan, its prompt, and what follows from each token. */
#pragma once

#include "elements/beam.h"
#include "generate/core.h"
#include "model/decoder.h"

typedef struct {
    const DecoderWeights *weights;
    const Isomer *isomer;
    const Core *core;
    Subject subject;
    Prompt prompt;
    int *folds; /* per token: how many times its torsion repeats round the circle */
} Decoding;

Decoding *decoding_begin(Tape *tape, const DecoderWeights *weights, Plan plan, const Isomer *isomer,
                         const Core *core, const uint64_t *classes, langmol_source source);

Move decoding_move(const Decoding *decoding, int step);
/* The run that starts with a token, or for -1 the one before the first. The lists of both of these lie where
 * the tape's kernels work. */
Run decoding_run(Tape *tape, const Decoding *decoding, int token);
Turn decoding_turn(Tape *tape, BaseRows *base, const Decoding *decoding, int token);
