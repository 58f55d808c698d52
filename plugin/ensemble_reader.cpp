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

bool EnsembleReader::next(OBMol &mol) {
    if (ahead.found)
        mol = ahead_mol;
    current = ahead.found ? std::exchange(ahead, {}) : read(mol);
    if (!merging || !current.found || !current.problem.empty())
        return current.found;
    const Molecule first(mol);
    const size_t size = size_t{3} * mol.NumAtoms();
    conformer_tags = {tags_of(mol)};
    while ((ahead = read(ahead_mol)).found && ahead.problem.empty() && mol.GetDimension() == 3 &&
           std::strcmp(mol.GetTitle(), ahead_mol.GetTitle()) == 0 &&
           first.has_same_graph(Molecule(ahead_mol)) && conformer_tags.size() < LANGMOL_MAX_CONFORMERS) {
        // Isomers share their title and graph.
        const auto isomer = [](OBMol &own) {
            return own.HasData("LANGMOL_ISOMER") ? own.GetData("LANGMOL_ISOMER")->GetValue() : "";
        };
        if (isomer(mol) != isomer(ahead_mol))
            break;
        auto *conformer = new double[size];
        std::copy_n(ahead_mol.GetCoordinates(), size, conformer);
        mol.AddConformer(conformer);
        conformer_tags.push_back(tags_of(ahead_mol));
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
