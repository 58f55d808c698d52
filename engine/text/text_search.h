/* A text model in place of the compact decoder. Hydrogens, refiner, checks and selection stay the same. */
#pragma once

#include "generate/builder.h"

/* Fills `kept` or says why not, unless the time is up. */
langmol_status search_with_text(Builder *builder, const langmol_model *model,
                                const langmol_molecule *molecule, langmol_error *error);
