#pragma once

#include "langmol.h"

#include <openbabel/op.h>

#include <memory>
#include <string>

namespace langmol {

struct Settings {
    // From `--name value` options, then from `name=value` words. Throws std::invalid_argument.
    Settings(const char *text, OpenBabel::OBOp::OpMap *options);

    langmol_options engine = langmol_default_options();
    std::shared_ptr<const langmol_model> model;
    std::string failed_path;
    bool check_all = false;
};

} // namespace langmol
