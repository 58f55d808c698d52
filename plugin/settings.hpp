#pragma once

#include "core.hpp"
#include "host.hpp"
#include "transcript.hpp"

#include <openbabel/op.h>

#include <memory>
#include <optional>
#include <string>

namespace langmol {

struct Settings {
    // From `--name value` options, then from `name=value` words. Throws std::invalid_argument.
    Settings(Request request, OpenBabel::OBOp::OpMap *options);

    const bool refines;
    langmol_options engine = langmol_default_options();
    std::shared_ptr<Transcript> transcript; // or null
    std::shared_ptr<const langmol_model> model;
    std::string failed_path, transcript_path;
    std::shared_ptr<const Core> core;
    std::optional<double> energy_window;
    bool check_all = false, all_isomers = false;
    bool keeps_atoms = false; // --noh, which Avogadro passes

private:
    void set(const std::string &name, const std::string &value);
};

} // namespace langmol
