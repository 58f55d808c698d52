/* The tape's operations for text models. */
#pragma once

#include "model/block.h"

Tensor tape_look_up(Tape *tape, const Projection *table, const int *index, int rows);
Tensor tape_project(Tape *tape, Tensor x, const Projection *w);
/* x + the projected branch. Overwrites x when nothing records. */
Tensor tape_projected_residual(Tape *tape, Tensor x, Tensor branch, const Projection *w);
/* Rotates `query` and the keys of `memory` in place, so no operation may have read them yet. */
Tensor tape_causal_attention(Tape *tape, Tensor query, Tensor memory, Tensor cache, const Heads *heads,
                             const Sequences *sequences);
