// One molecule on its way through the engine.
#pragma once

#include "molecule.hpp"

#include <memory>

namespace langmol {

class Job {
public:
    // Adds the molecule's hydrogens, or throws std::invalid_argument if it is past the limit.
    explicit Job(OpenBabel::OBMol &mol);
    Job(const Job &) = delete;
    Job &operator=(const Job &) = delete;
    ~Job() { langmol_ensemble_free(&ensemble); }

    // Has Open Babel read the stereo from the first conformer, or from all, and drops those that it finds
    // wrong. Leaves the molecule with the first conformer and its stereo. Throws std::runtime_error if none
    // is left.
    void verify(bool all);

    const float *coordinates(int rank) const {
        return ensemble.coordinates + size_t{3} * ensemble.atom_count * kept[rank];
    }
    float score(int rank) const { return ensemble.scores[kept[rank]]; }
    int count() const { return int(kept.size()); }

    OpenBabel::OBMol &mol;
    const Molecule molecule;
    langmol_ensemble ensemble = {};

private:
    std::vector<int> kept;
};

void set_coordinates(OpenBabel::OBMol &mol, const float *coordinates);

} // namespace langmol
