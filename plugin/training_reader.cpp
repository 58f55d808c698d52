#include "training_reader.h"

#include "molecule.hpp"
#include "record_reader.hpp"

#include <openbabel/obconversion.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <memory>

using namespace OpenBabel;

namespace {

class EnsembleCollector {
public:
    EnsembleCollector(langmol_dataset *dataset, const char *path, langmol_source source)
        : dataset(dataset), path(path), source(source) {}

    void add(OBMol &mol, const std::string &problem) {
        records++;
        if (!problem.empty())
            return skip(mol.GetTitle(), records, 1, problem.c_str());
        if (mol.GetDimension() != 3 && !mol.Has3D())
            return skip(mol.GetTitle(), records, 1, "it has no 3D coordinates");
        auto next = std::make_unique<langmol::Molecule>(mol);
        if (!molecule || title != mol.GetTitle() || !molecule->has_same_graph(*next) ||
            conformers == UINT16_MAX) {
            finish();
            molecule = std::move(next);
            title = mol.GetTitle();
            first_record = records;
        }
        coordinates.insert(coordinates.end(), mol.GetCoordinates(),
                           mol.GetCoordinates() + size_t{3} * mol.NumAtoms());
        conformers++;
    }

    void finish() {
        langmol_error error;
        if (conformers && langmol_dataset_add(dataset, molecule->get(), coordinates.data(), conformers,
                                              source, &error) != LANGMOL_OK)
            skip(title.c_str(), first_record, conformers, error.message);
        coordinates.clear();
        conformers = 0;
    }

    size_t skipped() const { return skipped_records; }

private:
    void skip(const char *name, size_t record, int count, const char *reason) {
        std::cerr << "langmol: " << path << ": skipped \"" << name << "\" (record " << record
                  << "): " << reason << '\n';
        skipped_records += count;
    }

    langmol_dataset *dataset;
    const char *path;
    langmol_source source;
    std::unique_ptr<langmol::Molecule> molecule;
    std::string title;
    std::vector<float> coordinates;
    int conformers = 0;
    size_t records = 0, first_record = 0, skipped_records = 0;
};

langmol_status refuse(langmol_error *error, const char *path, const char *reason) {
    snprintf(error->message, sizeof error->message, "cannot read %s: %s", path, reason);
    return error->status = LANGMOL_BAD_FILE;
}

} // namespace

langmol_status langmol_read_ensembles(langmol_dataset *dataset, const char *path, langmol_source source,
                                      size_t *skipped, langmol_error *error) try {
    const bool piped = std::strcmp(path, "-") == 0;
    std::ifstream file(piped ? "/dev/stdin" : path, std::ios::binary);
    if (!file)
        return refuse(error, path, std::strerror(errno));
    OBConversion conversion;
    bool gzipped = false;
    OBFormat *format = piped ? OBConversion::FindFormat("sdf") : OBConversion::FormatFromExt(path, gzipped);
    if (!format || !conversion.SetInFormat(format, gzipped))
        return refuse(error, path, "it is neither a pack nor a chemical format (unpack .bz2 files first)");
    conversion.SetInStream(&file);

    const size_t before = langmol_dataset_size(dataset);
    EnsembleCollector collector(dataset, path, source);
    langmol::RecordReader reader(format, conversion);
    for (OBMol mol; reader.next(mol);)
        collector.add(mol, reader.problem());
    collector.finish();
    *skipped += collector.skipped();
    return langmol_dataset_size(dataset) > before ? LANGMOL_OK
                                                  : refuse(error, path, "it holds no 3D molecules");
} catch (const std::exception &failure) {
    return refuse(error, path, failure.what());
}
