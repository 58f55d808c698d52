// The one place where an OBMol becomes the engine's molecule.
#pragma once

#include "langmol.h"

#include <openbabel/mol.h>

#include <vector>

namespace langmol {

class Molecule {
public:
    explicit Molecule(OpenBabel::OBMol &mol);
    Molecule(const Molecule &) = delete;
    Molecule &operator=(const Molecule &) = delete;

    const langmol_molecule *get() const { return &view; }
    bool has_same_graph(const Molecule &other) const;

private:
    std::vector<langmol_atom> atoms;
    std::vector<langmol_bond> bonds;
    std::vector<langmol_stereo> stereo;
    langmol_molecule view;
};

} // namespace langmol
