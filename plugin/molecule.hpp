// The one place where an OBMol becomes the engine's molecule.
#pragma once

#include "langmol.h"

#include <openbabel/mol.h>

#include <vector>

namespace langmol {

class Molecule {
public:
    explicit Molecule(OpenBabel::OBMol &mol);

    // Valid until this object changes.
    const langmol_molecule *get() const;
    bool has_same_graph(const Molecule &other) const;
    // With the same bond orders too.
    bool is_same(const Molecule &other) const;

    std::vector<langmol_stereo> stereo;
    std::vector<langmol_anchor> anchors;

private:
    std::vector<langmol_atom> atoms;
    std::vector<langmol_bond> bonds;
    mutable langmol_molecule view = {};
};

} // namespace langmol
