#include "file_visitor.h"

#include "ensemble_reader.hpp"
#include "ledger.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <iostream>

using namespace OpenBabel;

namespace {

std::string drawing_of(const OBMol &mol) {
    OBConversion conversion;
    conversion.SetInAndOutFormats("smi", "smi");
    OBMol copy(mol), flat;
    conversion.ReadString(&flat, conversion.WriteString(&copy));
    flat.SetTitle(""); // the SVG writer does not escape it
    conversion.SetOutFormat("svg");
    for (const char *option : {"d", "j", "C"}) // no title, script or labels on end carbons
        conversion.AddOption(option);
    return conversion.WriteString(&flat);
}

// Empty unless every conformer has one.
std::vector<float> energies_of(const std::vector<langmol::Tags> &tags) {
    std::vector<float> energies(tags.size(), NAN);
    for (size_t c = 0; c < tags.size(); c++) {
        const char *text = langmol::value_of(tags[c], "RELATIVE_ENERGY");
        std::from_chars(text + std::strspn(text, " +"), text + std::strlen(text), energies[c]);
        if (!std::isfinite(energies[c]))
            return {};
    }
    return energies;
}

langmol_status visit_one(OBMol &mol, const std::vector<langmol::Tags> &tags, bool drawn,
                         EnsembleVisitor visit, void *context, langmol_error *error) {
    const langmol::Molecule molecule(mol);
    std::vector<float> coordinates;
    std::vector<const char *> scores;
    for (int c = 0; c < mol.NumConformers(); c++) {
        coordinates.insert(coordinates.end(), mol.GetConformer(c),
                           mol.GetConformer(c) + size_t{3} * mol.NumAtoms());
        scores.push_back(langmol::value_of(tags[c], "LANGMOL_SCORE"));
    }
    const std::vector<float> energies = energies_of(tags);
    const std::string drawing = drawn ? drawing_of(mol) : "";
    const FileEnsemble ensemble = {mol.GetTitle(),      langmol::value_of(tags[0], "LANGMOL_METHOD"),
                                   drawing.c_str(),     molecule.get(),
                                   mol.NumConformers(), coordinates.data(),
                                   scores.data(),       energies.empty() ? nullptr : energies.data()};
    return visit(&ensemble, context, error);
}

} // namespace

langmol_status langmol_visit_file(const char *path, size_t drawings, EnsembleVisitor visit, void *context,
                                  size_t *skipped, langmol_error *error) try {
    langmol::InputFile file(path);
    langmol::EnsembleReader reader(file.format, file.conversion, true);
    size_t visited = 0;
    for (OBMol mol; reader.next(mol);) {
        std::string problem = !reader.problem().empty() || mol.GetDimension() == 3 || mol.Has3D()
                                  ? reader.problem()
                                  : "it has no 3D coordinates";
        const langmol_status status =
            problem.empty() ? visit_one(mol, reader.tags(), visited < drawings, visit, context, error)
                            : LANGMOL_OK;
        if (status == LANGMOL_BAD_MOLECULE)
            problem = error->message;
        else if (status != LANGMOL_OK)
            return status;
        if (!problem.empty())
            std::cerr << langmol::printable("langmol: skipped \"" + std::string(mol.GetTitle()) + "\" at " +
                                            reader.place() + " of " + path + ": " + problem)
                      << '\n';
        *skipped += problem.empty() ? 0 : std::max(mol.NumConformers(), 1);
        visited += problem.empty();
    }
    return LANGMOL_OK;
} catch (const std::exception &failure) {
    snprintf(error->message, sizeof error->message, "%s", failure.what());
    return error->status = LANGMOL_BAD_FILE;
}
