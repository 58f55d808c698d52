// The template of --core.
#pragma once

#include "langmol.h"

#include <openbabel/isomorphism.h>
#include <openbabel/mol.h>
#include <openbabel/query.h>

#include <memory>

namespace langmol {

class Core {
public:
    // Throws std::invalid_argument unless the file starts with one connected 3D molecule.
    explicit Core(const std::string &path);
    // Throws std::runtime_error if the molecule does not contain the core.
    std::vector<langmol_anchor> match(OpenBabel::OBMol &mol) const;

private:
    OpenBabel::OBMol pattern;
    std::unique_ptr<OpenBabel::OBQuery> query;
    std::unique_ptr<OpenBabel::OBIsomorphismMapper> mapper;
};

} // namespace langmol
