#include "molecule.hpp"

#include "stereo_marks.hpp"

#include <openbabel/atom.h>
#include <openbabel/bond.h>
#include <openbabel/obiter.h>

#include <algorithm>

using namespace OpenBabel;

namespace langmol {

Molecule::Molecule(OBMol &mol) : stereo(stereo_marks(mol)) {
    FOR_ATOMS_OF_MOL(atom, mol) {
        atoms.push_back({int(atom->GetAtomicNum()), atom->GetFormalCharge(), atom->GetIsotope(),
                         atom->GetImplicitHCount()});
    }
    FOR_BONDS_OF_MOL(bond, mol) {
        bonds.push_back({int(bond->GetBeginAtomIdx()) - 1, int(bond->GetEndAtomIdx()) - 1,
                         int(bond->GetBondOrder()), bond->IsAromatic()});
    }
}

const langmol_molecule *Molecule::get() const {
    view = {int(atoms.size()), int(bonds.size()), int(stereo.size()), int(anchors.size()),
            atoms.data(),      bonds.data(),      stereo.data(),      anchors.data()};
    return &view;
}

bool Molecule::has_same_graph(const Molecule &other) const {
    const auto same_atom = [](const langmol_atom &a, const langmol_atom &b) {
        return a.element == b.element && a.charge == b.charge;
    };
    const auto same_bond = [](const langmol_bond &a, const langmol_bond &b) {
        return std::minmax(a.first, a.second) == std::minmax(b.first, b.second); // a wedge may turn it round
    };
    return std::equal(atoms.begin(), atoms.end(), other.atoms.begin(), other.atoms.end(), same_atom) &&
           std::equal(bonds.begin(), bonds.end(), other.bonds.begin(), other.bonds.end(), same_bond);
}

bool Molecule::is_same(const Molecule &other) const {
    return has_same_graph(other) &&
           std::equal(bonds.begin(), bonds.end(), other.bonds.begin(),
                      [](const langmol_bond &a, const langmol_bond &b) { return a.order == b.order; });
}

} // namespace langmol
