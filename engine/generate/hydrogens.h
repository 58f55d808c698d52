/* The hydrogens that the decoder leaves out, because the other atoms say where they go. */
#pragma once

#include "generate/candidates.h"
#include "model/tokenizer.h"

void hydrogens_place(Arena *arena, const Candidates *candidates, const Plan *plan, const Isomer *isomer);
