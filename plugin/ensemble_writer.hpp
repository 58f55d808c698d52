// Writes an ensemble as one record per conformer, in the format that the user asked for.
#pragma once

#include "ensemble.hpp"

#include <openbabel/obconversion.h>

namespace langmol {

// All the molecule's conformers, each with its stored tags.
void write_cml(std::ostream &out, OpenBabel::OBMol &mol, bool starts_file, bool ends_file);

class EnsembleWriter {
public:
    // Takes out of the conversion the options that need coordinates, to apply them to each conformer.
    EnsembleWriter(OpenBabel::OBFormat *format, OpenBabel::OBConversion &conversion);

    void start_file() { records = 0; }
    // Returns the number of records. Throws std::runtime_error if an option or the format fails.
    int write(Ensemble &ensemble, bool ends_file);

private:
    int write_records(Ensemble &ensemble, bool ends_file);
    bool write_quickly(Ensemble &ensemble);
    void write_whole(Ensemble &ensemble, bool ends_file);
    void set_conformer(OpenBabel::OBMol &mol, const Ensemble &ensemble, int rank);
    void write_record(OpenBabel::OBMol &mol, bool ends_file);

    OpenBabel::OBFormat *format;
    OpenBabel::OBConversion &conversion;
    OpenBabel::OBConversion drafter;
    std::vector<std::pair<std::string, std::string>> deferred;
    bool numbers_titles, uses_draft;
    int records = 0;
    std::string text;
};

} // namespace langmol
