#pragma once

#include "elements/guards.h"
#include "model/tape.h"
#include "model/tokenizer.h"

/* The guards of one placement, with their lists where the tape's kernels work. */
Guards guards_at(Tape *tape, const Plan *plan, const Isomer *isomer, int step);
