// The conformers that one molecule came with, on their way through the refiner.
#pragma once

#include "ensemble.hpp"

#include <future>

namespace langmol {

// Consecutive records of one molecule go through the engine together, beside the reading of the next.
class Refinery {
public:
    struct Batch {
        Molecule molecule;
        std::vector<float> coordinates;
        std::vector<const char *> faults;
        std::shared_future<langmol_error> outcome; // last, so that its thread ends first
    };

    explicit Refinery(const Settings &settings) : settings(settings) {}
    std::shared_ptr<Batch> batch_for(const Molecule &molecule);
    // Throws std::runtime_error if the engine refuses the molecule.
    void finish(Batch &batch);

    static constexpr size_t BATCH_SIZE = 64;
    const Settings &settings;

private:
    void start();

    std::shared_ptr<Batch> filling, running;
};

class Refinement : public Ensemble {
public:
    // Throws std::runtime_error unless the molecule has 3D coordinates.
    Refinement(std::unique_ptr<OpenBabel::OBMol> input, Refinery &refinery);

    // Returns why some conformer had to stay as it was, or nothing. Throws std::runtime_error.
    std::string finish();

    int count() const override { return int(own_tags.size()); }
    const float *coordinates(int rank) const override {
        return &batch->coordinates[size_t{3} * molecule.get()->atom_count * (first + rank)];
    }
    Tags tags(int rank) const override;

private:
    Refinery &refinery;
    std::shared_ptr<Refinery::Batch> batch;
    size_t first; // in the batch
    std::vector<Tags> own_tags;
};

} // namespace langmol
