// Embedded SMILES as an Open Babel format (docs/text-models.md).
#pragma once

#include <openbabel/mol.h>
#include <openbabel/obconversion.h>

#include <string>

namespace langmol {

struct EsmiFault {
    enum Kind { none, malformed, mismatch } kind = none;
    std::string reason;
};

// False for blank lines and comments.
bool is_esmi_sample(const std::string &line);
// A mismatch is a conformer of another molecule than the prompt's, by Open Babel's canonical SMILES.
EsmiFault parse_esmi(OpenBabel::OBMol &mol, const std::string &line);

// Names each bad line in the error log and goes on to the next.
bool read_esmi(OpenBabel::OBBase *object, OpenBabel::OBConversion *conversion);
int skip_esmi(int count, OpenBabel::OBConversion *conversion);
bool write_esmi(OpenBabel::OBBase *object, OpenBabel::OBConversion *conversion);

} // namespace langmol
