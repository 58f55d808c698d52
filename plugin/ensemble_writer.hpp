// Writes an ensemble as one record per conformer, in the format that the user asked for.
#pragma once

#include "job.hpp"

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
    int write(Job &job, bool ends_file);

private:
    bool write_from_template(Job &job);
    void write_whole(Job &job, bool ends_file);
    void write_record(OpenBabel::OBMol &mol, bool ends_file);

    OpenBabel::OBFormat *format;
    OpenBabel::OBConversion &conversion;
    OpenBabel::OBConversion drafter;
    std::map<std::string, std::string> deferred;
    bool uses_template;
    int records = 0;
    std::string text;
};

} // namespace langmol
