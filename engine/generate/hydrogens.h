/* The hydrogens that the decoder leaves out, because the other atoms say where they go. */
#pragma once

#include "elements/hydrogens.h"
#include "generate/candidates.h"
#include "model/tokenizer.h"

Hydrogens hydrogens_plan(Arena *arena, const Plan *plan, const Isomer *isomer);
void hydrogens_place(Arena *arena, const Candidates *candidates, const Plan *plan, const Isomer *isomer);
