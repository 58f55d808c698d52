#include "ensemble_reader.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

using namespace OpenBabel;

namespace langmol {

InputFile::InputFile(const std::string &path) : stream(path == "-" ? "/dev/stdin" : path, std::ios::binary) {
    if (!stream)
        throw std::invalid_argument("cannot read " + path + ": " + std::strerror(errno));
    bool gzipped = false;
    format = path == "-" ? OBConversion::FindFormat("sdf") : OBConversion::FormatFromExt(path, gzipped);
    if (!format || !conversion.SetInFormat(format, gzipped))
        throw std::invalid_argument("cannot read " + path +
                                    ": its extension names no chemical format (unpack .bz2 files first)");
    conversion.SetInStream(&stream);
}

EnsembleReader::EnsembleReader(OBFormat *format, OBConversion &conversion, bool merging)
    : conversion(conversion), records(format, conversion), merging(merging) {}

EnsembleReader::Record EnsembleReader::read(OBMol &mol) {
    const bool found = records.next(mol);
    return {found, records.problem(), records.place()};
}

// Returns false, with `ahead` set, if the next record is of another ensemble.
bool EnsembleReader::next_conformer(OBMol &mol, const Molecule &first, std::vector<double> &coordinates,
                                    Tags &tags) {
    if (mol.GetDimension() == 3 && records.next_repeat(coordinates, tags, conformer_tags.front()))
        return true;
    ahead = read(ahead_mol);
    if (!ahead.found || !ahead.problem.empty() || mol.GetDimension() != 3 ||
        std::strcmp(mol.GetTitle(), ahead_mol.GetTitle()) != 0 || !first.has_same_graph(Molecule(ahead_mol)))
        return false;
    std::copy_n(ahead_mol.GetCoordinates(), coordinates.size(), coordinates.begin());
    tags = tags_of(ahead_mol);
    if (!is_same_isomer(tags, conformer_tags.front()))
        return false;
    ahead = {};
    return true;
}

bool EnsembleReader::next(OBMol &mol) {
    if (ahead.found)
        mol = ahead_mol;
    current = ahead.found ? std::exchange(ahead, {}) : read(mol);
    if (!merging || !current.found || !current.problem.empty())
        return current.found;
    const Molecule first(mol);
    std::vector<double> coordinates(size_t{3} * mol.NumAtoms());
    conformer_tags = {tags_of(mol)};
    for (Tags tags;
         conformer_tags.size() < LANGMOL_MAX_CONFORMERS && next_conformer(mol, first, coordinates, tags);) {
        auto *conformer = new double[coordinates.size()];
        std::copy(coordinates.begin(), coordinates.end(), conformer);
        mol.AddConformer(conformer);
        conformer_tags.push_back(std::move(tags));
    }
    store_tags(mol, conformer_tags);
    if (ahead.found) // Open Babel's loop ends with the stream, although a record is still to come
        conversion.GetInStream()->clear();
    return true;
}

bool EnsembleReader::skip() {
    OBMol unused;
    return merging ? next(unused) : records.skip();
}

} // namespace langmol
