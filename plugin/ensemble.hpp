// One molecule with all its hydrogens, and the conformers that are to be written for it.
#pragma once

#include "molecule.hpp"
#include "settings.hpp"
#include "tags.hpp"

#include <memory>

namespace langmol {

class Ensemble {
public:
    // Adds the hydrogens. Throws std::runtime_error if the molecule is too large.
    Ensemble(std::unique_ptr<OpenBabel::OBMol> input, const Settings &settings);
    Ensemble &operator=(const Ensemble &) = delete;
    virtual ~Ensemble() = default;

    virtual int count() const = 0;
    virtual const float *coordinates(int rank) const = 0;
    virtual Tags tags(int rank) const = 0;

    // Gives the molecule all the conformers at once, with their tags.
    void attach_conformers();
    // Takes out of a copy of the molecule the hydrogens that were added, if the settings ask for that.
    void restore_atoms(OpenBabel::OBMol &copy) const;

    const Settings &settings;
    const unsigned input_atoms;
    const std::unique_ptr<OpenBabel::OBMol> mol;
    Molecule molecule;

protected:
    Ensemble(const Ensemble &other);
};

void set_coordinates(OpenBabel::OBMol &mol, const float *coordinates);

} // namespace langmol
