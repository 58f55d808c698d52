#pragma once

#include "langmol.h"

#include <openbabel/mol.h>

#include <string>
#include <vector>

namespace langmol {

// Keeps with a freshly parsed molecule the marks of its SMILES that Open Babel has no place for.
void remember_written_marks(OpenBabel::OBMol &mol, const std::string &smiles);

// The stereo that the molecule specifies, in the engine's terms.
std::vector<langmol_stereo> stereo_marks(OpenBabel::OBMol &mol);

} // namespace langmol
