// One isomer of one molecule on its way through the engine.
#pragma once

#include "ensemble.hpp"

namespace langmol {

class Job : public Ensemble {
public:
    // Finds the core. Throws std::runtime_error if the molecule is unfit.
    Job(std::unique_ptr<OpenBabel::OBMol> input, const Settings &settings);
    // The same molecule with its open stereo fixed by these marks.
    Job(const Job &open, std::vector<langmol_stereo> marks);
    Job(const Job &) = delete;
    Job &operator=(const Job &) = delete;
    ~Job() override { langmol_ensemble_free(&ensemble); }

    // Once the ensemble is there: has Open Babel check the stereo, applies the energy window, and leaves the
    // molecule with the first conformer and its stereo. Throws std::runtime_error if no conformer is left.
    void finish();

    int count() const override { return int(kept.size()); }
    const float *coordinates(int rank) const override {
        return ensemble.coordinates + size_t{3} * ensemble.atom_count * kept[rank];
    }
    Tags tags(int rank) const override;

    langmol_ensemble ensemble = {};

private:
    void verify();
    void apply_force_field();
    void apply_window();

    std::vector<int> kept;
    std::vector<double> energies; // by the ensemble's index
    std::string force_field, isomer;
    bool enumerated = false;
};

} // namespace langmol
