#include "ensemble_writer.hpp"

#include "cml.h"
#include "draft.hpp"
#include "gzip_relay.hpp"
#include "record_reader.hpp"

#include <openbabel/elements.h>
#include <openbabel/op.h>

#include <algorithm>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

// In the order in which they are applied.
const char *const DEFERRED[] = {"minimize", "energy", "partialcharge", "DelNonPolarH", "DelPolarH", "d", "c"};

// The MDL writer logs an error when a cage leaves no bond for a wedge, which a 3D record does not need.
class QuietWedges {
public:
    explicit QuietWedges(OBFormat *format) : quiet(is_mdl(format)) {
        if (quiet)
            obErrorLog.StopLogging();
    }
    QuietWedges(const QuietWedges &) = delete;
    QuietWedges &operator=(const QuietWedges &) = delete;
    ~QuietWedges() {
        if (quiet)
            obErrorLog.StartLogging();
    }

private:
    bool quiet;
};

} // namespace

void write_cml(std::ostream &out, OBMol &mol, bool starts_file, bool ends_file) {
    const Molecule molecule(mol);
    const langmol_molecule *graph = molecule.get();
    std::vector<const char *> symbols(graph->atom_count);
    for (int i = 0; i < graph->atom_count; i++)
        symbols[i] = OBElements::GetSymbol(graph->atoms[i].element);
    out << (starts_file ? CML_OPENING : "");
    OBMol conformer(mol); // the caller's keeps its current conformer and tags
    for (int c = 0; c < mol.NumConformers(); c++) {
        conformer.SetConformer(c);
        show_stored_tags(conformer, nullptr);
        const Tags tags = tags_of(conformer);
        std::vector<const char *> texts;
        for (const auto &[name, value] : tags)
            texts.insert(texts.end(), {name.c_str(), value.c_str()});
        const CmlRecord record = {mol.GetTitle(),   graph,       symbols.data(), conformer.GetCoordinates(),
                                  int(tags.size()), texts.data()};
        const std::unique_ptr<char, decltype(&free)> text(cml_record(&record), free);
        if (!text)
            throw std::bad_alloc();
        out << text.get();
    }
    out << (ends_file ? CML_CLOSING : "");
}

EnsembleWriter::EnsembleWriter(OBFormat *format, OBConversion &conversion)
    : format(format), conversion(conversion),
      numbers_titles(conversion.IsOption("addoutindex", OBConversion::GENOPTIONS)) {
    conversion.RemoveOption("addoutindex", OBConversion::GENOPTIONS);
    for (const char *name : DEFERRED) {
        if (const char *value = conversion.IsOption(name, OBConversion::GENOPTIONS)) {
            deferred.emplace_back(name, value);
            conversion.RemoveOption(name, OBConversion::GENOPTIONS);
        }
    }
    const bool is_sdf = format == OBConversion::FindFormat("sdf") || format == OBConversion::FindFormat("sd");
    uses_draft = (is_sdf || is_mol2(format)) && conversion.GetOptions(OBConversion::OUTOPTIONS)->empty();
    drafter.SetOutFormat(format);
}

void EnsembleWriter::set_conformer(OBMol &mol, const Ensemble &ensemble, int rank) {
    set_coordinates(mol, ensemble.coordinates(rank));
    ensemble.restore_atoms(mol);
    set_tags(mol, ensemble.tags(rank), format);
    for (const auto &[name, value] : deferred) {
        if (name == "d")
            mol.DeleteHydrogens();
        else if (name == "c")
            mol.Center();
        else if (OBOp *op = OBOp::FindType(name.c_str());
                 op &&
                 !op->Do(&mol, value.c_str(), conversion.GetOptions(OBConversion::GENOPTIONS), &conversion))
            throw std::runtime_error("--" + name + " failed on it");
    }
}

void EnsembleWriter::write_record(OBMol &mol, bool ends_file) {
    conversion.SetOutputIndex(++records);
    conversion.SetLast(ends_file);
    if (numbers_titles)
        mol.SetTitle((std::string(mol.GetTitle()) + " " + std::to_string(records)).c_str());
    if (format == OBConversion::FindFormat("cml"))
        return write_cml(*conversion.GetOutStream(), mol, records == 1, ends_file);
    const QuietWedges quiet(format);
    if (!format->WriteMolecule(&mol, &conversion))
        throw std::runtime_error("the output format cannot hold it");
}

// For a format that has a place for all the conformers of one molecule.
void EnsembleWriter::write_whole(Ensemble &ensemble, bool ends_file) {
    OBMol whole(*ensemble.mol);
    set_conformer(whole, ensemble, 0);
    for (int rank = 1; rank < ensemble.count(); rank++) {
        OBMol mol(*ensemble.mol);
        set_conformer(mol, ensemble, rank);
        auto *coordinates = new double[size_t{3} * mol.NumAtoms()];
        std::copy_n(mol.GetCoordinates(), size_t{3} * mol.NumAtoms(), coordinates);
        whole.AddConformer(coordinates);
    }
    write_record(whole, ends_file);
}

bool EnsembleWriter::write_quickly(Ensemble &ensemble) {
    const QuietWedges quiet(format);
    text.clear();
    if (!write_from_draft(text, ensemble, drafter))
        return false;
    conversion.GetOutStream()->write(text.data(), std::streamsize(text.size()));
    records += ensemble.count();
    return true;
}

int EnsembleWriter::write_records(Ensemble &ensemble, bool ends_file) {
    const bool changes_molecule = !deferred.empty() || numbers_titles || ensemble.settings.keeps_atoms;
    const int count = format->Flags() & WRITEONEONLY ? 1 : ensemble.count();
    if (uses_draft && !changes_molecule && count > 1 && write_quickly(ensemble))
        return count;
    if (format == OBConversion::FindFormat("cjson")) {
        write_whole(ensemble, ends_file);
        return ensemble.count();
    }
    for (int rank = 0; rank < count; rank++) {
        const std::unique_ptr<OBMol> copy =
            changes_molecule ? std::make_unique<OBMol>(*ensemble.mol) : nullptr;
        OBMol &mol = copy ? *copy : *ensemble.mol;
        set_conformer(mol, ensemble, rank);
        write_record(mol, ends_file && rank == count - 1);
    }
    return count;
}

int EnsembleWriter::write(Ensemble &ensemble, bool ends_file) {
    if (!conversion.GetOutGzipped() && !conversion.IsOption("z", OBConversion::GENOPTIONS))
        return write_records(ensemble, ends_file);
    int count = 0;
    relay_to_gzip(*conversion.GetOutStream(), [&] { count = write_records(ensemble, ends_file); });
    return count;
}

} // namespace langmol
