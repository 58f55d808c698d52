// Open Babel formats an ensemble's first SDF or MOL2 record, and the others are that text with what differs
// replaced: the coordinates, our tags and the wedges.
#pragma once

#include "ensemble.hpp"

#include <openbabel/obconversion.h>

namespace langmol {

// Appends the records to `text`. Returns false if they need to be written one by one.
bool write_from_draft(std::string &text, Ensemble &ensemble, OpenBabel::OBConversion &drafter);

} // namespace langmol
