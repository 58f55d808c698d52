// Reads a file record by record, as people really save it, and says which records are bad.
#pragma once

#include "tags.hpp"

#include <openbabel/mol.h>
#include <openbabel/obconversion.h>

#include <string>

namespace langmol {

bool is_mdl(OpenBabel::OBFormat *format);
bool is_mol2(OpenBabel::OBFormat *format);

class RecordReader {
public:
    // `conversion` supplies the input stream and its options.
    RecordReader(OpenBabel::OBFormat *format, OpenBabel::OBConversion &conversion);

    // Returns false at the end. A bad record leaves only its title in `mol`, and sets problem().
    bool next(OpenBabel::OBMol &mol);
    bool skip();
    // Takes the next record only if it is plainly another conformer of the last one, which is far quicker.
    bool next_repeat(std::vector<double> &coordinates, Tags &tags, const Tags &last_tags);

    const std::string &problem() const { return last_problem; }
    // Such as "line 12" or "record 3".
    std::string place() const;

private:
    enum class Kind { smiles, esmi, mdl, mol2, other };

    bool next_line(std::string &line);
    bool next_smiles();
    bool next_esmi();
    bool next_mdl();
    bool next_mol2();
    bool next_text();
    bool next_other(OpenBabel::OBMol &mol);
    bool take_header(const std::string &line);
    void parse(OpenBabel::OBMol &mol);

    OpenBabel::OBFormat *format;
    OpenBabel::OBConversion &conversion;
    OpenBabel::OBConversion parser;
    Kind kind;
    size_t lines = 0, records = 0;
    size_t smiles_column = 0;
    char separator = 0; // from the header row
    bool unreadable = false, text_waits = false;
    std::string text, parsed_text, title, last_problem;
    std::string next_record; // MOL2 has no end mark, so the start of the next one has been read
};

} // namespace langmol
