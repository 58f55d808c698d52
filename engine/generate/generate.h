#pragma once

#include "base/arena.h"

/* langmol_generate, with scratch memory that the caller keeps from one molecule to the next. */
langmol_status generate_in(Arena *arena, langmol_ensemble *ensemble, const langmol_model *model,
                           const langmol_molecule *molecule, const langmol_options *options,
                           langmol_error *error);
langmol_status options_validate(const langmol_options *options, langmol_error *error);
