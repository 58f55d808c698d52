// Per-conformer tags on an OBMol.
#pragma once

#include <openbabel/format.h>
#include <openbabel/mol.h>

namespace langmol {

using Tags = std::vector<std::pair<std::string, std::string>>;

void delete_tags(OpenBabel::OBMol &mol);
// MOL2 has no tags, so there ours also make up the comment line.
std::string comment_from(const Tags &tags);
void set_tags(OpenBabel::OBMol &mol, const Tags &tags, OpenBabel::OBFormat *format);
Tags tags_of(OpenBabel::OBMol &mol);
// Empty if there is no such tag.
const char *value_of(const Tags &tags, const char *name);
// Isomers share their title and graph.
bool is_same_isomer(const Tags &first, const Tags &second);

// Keeps every conformer's tags with a molecule that holds them all...
void store_tags(OpenBabel::OBMol &mol, std::vector<Tags> tags);
// ...and puts on it those of its current conformer.
void show_stored_tags(OpenBabel::OBMol &mol, OpenBabel::OBFormat *format);
// The stored tags, or else for each conformer the LANGMOL_ tags that the molecule has.
std::vector<Tags> tags_per_conformer(OpenBabel::OBMol &mol);

} // namespace langmol
