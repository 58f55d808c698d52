#include "ensemble_writer.hpp"

#include "cml.h"
#include "record_reader.hpp"
#include "sdf_template.h"
#include "tags.hpp"

#include <openbabel/elements.h>
#include <openbabel/op.h>

#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

// In the order in which they are applied.
const char *const DEFERRED[] = {"minimize", "energy", "partialcharge", "DelNonPolarH", "DelPolarH",
                                "d",        "c",      "addoutindex"};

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
    : format(format), conversion(conversion) {
    for (const char *name : DEFERRED) {
        if (const char *value = conversion.IsOption(name, OBConversion::GENOPTIONS)) {
            deferred[name] = value;
            conversion.RemoveOption(name, OBConversion::GENOPTIONS);
        }
    }
    const bool is_sdf = format == OBConversion::FindFormat("sdf") || format == OBConversion::FindFormat("sd");
    uses_template = is_sdf && conversion.GetOptions(OBConversion::OUTOPTIONS)->empty();
    drafter.SetOutFormat(format);
}

// Open Babel formats the record once. After that only the coordinates and our tags change.
bool EnsembleWriter::write_from_template(Job &job) {
    const std::string ending = "$$$$\n";
    delete_tags(*job.mol);
    const QuietWedges quiet(format);
    std::string record = drafter.WriteString(job.mol.get());
    std::vector<size_t> atom_lines(job.ensemble.atom_count);
    if (!sdf_template_prepare(record.data(), atom_lines.data(), job.ensemble.atom_count))
        return false;
    record.resize(record.size() - ending.size());
    text.clear();
    for (int rank = 0; rank < job.count(); rank++) {
        if (!sdf_template_fill(record.data(), atom_lines.data(), job.ensemble.atom_count,
                               job.coordinates(rank)))
            throw std::runtime_error("it is too wide for an SDF record");
        text += record;
        for (const auto &[name, value] : job.tags(rank))
            text.append(">  <").append(name).append(">\n").append(value).append("\n\n");
        text += ending;
    }
    conversion.GetOutStream()->write(text.data(), std::streamsize(text.size()));
    return true;
}

void EnsembleWriter::write_record(OBMol &mol, bool ends_file) {
    conversion.SetOutputIndex(++records);
    conversion.SetLast(ends_file);
    for (const std::string name : DEFERRED) {
        const auto option = deferred.find(name);
        if (option == deferred.end())
            continue;
        if (name == "d")
            mol.DeleteHydrogens();
        else if (name == "c")
            mol.Center();
        else if (name == "addoutindex")
            mol.SetTitle((std::string(mol.GetTitle()) + " " + std::to_string(records)).c_str());
        else if (OBOp *op = OBOp::FindType(name.c_str());
                 op && !op->Do(&mol, option->second.c_str(), conversion.GetOptions(OBConversion::GENOPTIONS),
                               &conversion))
            throw std::runtime_error("--" + name + " failed on it");
    }
    if (format == OBConversion::FindFormat("cml"))
        return write_cml(*conversion.GetOutStream(), mol, records == 1, ends_file);
    const QuietWedges quiet(format);
    if (!format->WriteMolecule(&mol, &conversion))
        throw std::runtime_error("the output format cannot hold it");
}

// For a format that has a place for all the conformers of one molecule.
void EnsembleWriter::write_whole(Job &job, bool ends_file) {
    job.attach_conformers();
    set_tags(*job.mol, job.tags(0), format);
    write_record(*job.mol, ends_file);
}

int EnsembleWriter::write(Job &job, bool ends_file) {
    const bool changes_atoms = !deferred.empty() || job.settings.keeps_atoms;
    if (uses_template && !changes_atoms && write_from_template(job))
        return job.count();
    if (format == OBConversion::FindFormat("cjson")) {
        write_whole(job, ends_file);
        return job.count();
    }
    const int count = format->Flags() & WRITEONEONLY ? 1 : job.count();
    for (int rank = 0; rank < count; rank++) {
        const std::unique_ptr<OBMol> copy = changes_atoms ? std::make_unique<OBMol>(*job.mol) : nullptr;
        OBMol &mol = copy ? *copy : *job.mol;
        set_coordinates(mol, job.coordinates(rank));
        job.restore_atoms(mol);
        set_tags(mol, job.tags(rank), format);
        write_record(mol, ends_file && rank == count - 1);
    }
    return count;
}

} // namespace langmol
