/* GFN2-xTB energies and gradients. The library is loaded on first use, since only labelling needs it. */
#pragma once

#include "base/arena.h"
#include "base/vec3.h"

langmol_status xtb_load(langmol_error *error);
/* Returns kcal/mol, or NAN if the calculation fails, and fills `gradient` in kcal/mol/A. */
double xtb_calculate(Arena *arena, Vec3 *gradient, const langmol_molecule *molecule, const Vec3 *xyz);
