#include "ensemble.hpp"

#include <openbabel/atom.h>
#include <openbabel/obiter.h>
#include <openbabel/stereo/stereo.h>

#include <algorithm>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

std::unique_ptr<OBMol> with_hydrogens(std::unique_ptr<OBMol> input) {
    OBMol &mol = *input;
    unsigned implicit = 0;
    FOR_ATOMS_OF_MOL(atom, mol) {
        implicit += atom->GetImplicitHCount();
    }
    const unsigned count = mol.NumAtoms() + implicit;
    if (count > LANGMOL_MAX_ATOMS)
        throw std::runtime_error("it has " + std::to_string(count) + " atoms, and the limit is " +
                                 std::to_string(LANGMOL_MAX_ATOMS) + " with hydrogens");
    if (!mol.HasChiralityPerceived())
        PerceiveStereo(&mol); // from the input's own coordinates, before hydrogens are guessed into them
    if (implicit == 0)
        return input;
    mol.SetHydrogensAdded(false);
    // Hybridisation is slow to perceive, and only serves to place the hydrogens.
    const bool unplaced = mol.GetDimension() == 0 && !mol.HasHybridizationPerceived();
    if (unplaced)
        mol.SetHybridizationPerceived();
    mol.AddHydrogens();
    if (unplaced)
        mol.SetHybridizationPerceived(false);
    return input;
}

} // namespace

void set_coordinates(OBMol &mol, const float *coordinates) {
    FOR_ATOMS_OF_MOL(atom, mol) {
        const float *at = coordinates + size_t{3} * atom->GetIndex();
        atom->SetVector(at[0], at[1], at[2]);
    }
    mol.SetDimension(3);
}

Ensemble::Ensemble(std::unique_ptr<OBMol> input, const Settings &settings)
    : settings(settings), input_atoms(input->NumAtoms()), mol(with_hydrogens(std::move(input))),
      molecule(*mol) {}

Ensemble::Ensemble(const Ensemble &other)
    : settings(other.settings), input_atoms(other.input_atoms), mol(std::make_unique<OBMol>(*other.mol)),
      molecule(other.molecule) {}

void Ensemble::restore_atoms(OBMol &copy) const {
    while (settings.keeps_atoms && copy.NumAtoms() > input_atoms) {
        OBAtom *hydrogen = copy.GetAtom(int(copy.NumAtoms()));
        FOR_NBORS_OF_ATOM(carrier, hydrogen) {
            carrier->SetImplicitHCount(carrier->GetImplicitHCount() + 1);
        }
        copy.DeleteHydrogen(hydrogen);
    }
}

void Ensemble::attach_conformers() {
    restore_atoms(*mol);
    const size_t size = size_t{3} * mol->NumAtoms();
    std::vector<double *> conformers;
    std::vector<Tags> all(count());
    for (int rank = 0; rank < count(); rank++) {
        all[rank] = tags(rank);
        conformers.push_back(new double[size]);
        std::copy_n(coordinates(rank), size, conformers.back());
    }
    mol->SetConformers(conformers);
    mol->SetConformer(0);
    set_tags(*mol, all[0], nullptr);
    store_tags(*mol, std::move(all));
}

} // namespace langmol
