#pragma once

#include "langmol.h"

#include <openbabel/mol.h>

#include <vector>

namespace langmol {

// Whether its SMILES had marks that Open Babel has no place for.
bool has_unperceived_marks(OpenBabel::OBMol &mol);

// The stereo that the molecule specifies, in the engine's terms. Drops any of Open Babel's that it overrules.
std::vector<langmol_stereo> stereo_marks(OpenBabel::OBMol &mol);

} // namespace langmol
