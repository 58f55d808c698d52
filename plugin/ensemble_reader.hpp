// Reads each run of records with one title and one graph as one molecule with several conformers.
#pragma once

#include "molecule.hpp"
#include "record_reader.hpp"

#include <fstream>

namespace langmol {

// A chemical file, opened. "-" is SDF on standard input. Throws std::invalid_argument.
struct InputFile {
    explicit InputFile(const std::string &path);
    std::ifstream stream;
    OpenBabel::OBConversion conversion;
    OpenBabel::OBFormat *format;
};

class EnsembleReader {
public:
    // Without `merging`, each record stands alone.
    EnsembleReader(OpenBabel::OBFormat *format, OpenBabel::OBConversion &conversion, bool merging);

    // As RecordReader's, for the ensemble's first record.
    bool next(OpenBabel::OBMol &mol);
    bool skip();
    const std::string &problem() const { return current.problem; }
    const std::string &place() const { return current.place; }
    const std::vector<Tags> &tags() const { return conformer_tags; }

private:
    struct Record {
        bool found = false;
        std::string problem, place;
    };
    Record read(OpenBabel::OBMol &mol);
    bool next_conformer(OpenBabel::OBMol &mol, const Molecule &first, std::vector<double> &coordinates,
                        Tags &tags);

    OpenBabel::OBConversion &conversion;
    RecordReader records;
    const bool merging;
    Record current, ahead;
    OpenBabel::OBMol ahead_mol;
    std::vector<Tags> conformer_tags;
};

} // namespace langmol
