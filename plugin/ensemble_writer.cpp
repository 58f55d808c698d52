#include "ensemble_writer.hpp"

#include "record_reader.hpp"
#include "sdf_template.h"

#include <openbabel/generic.h>
#include <openbabel/obmolecformat.h>
#include <openbabel/op.h>

#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

// In the order in which they are applied.
const char *const DEFERRED[] = {"minimize", "energy", "partialcharge", "DelNonPolarH", "DelPolarH",
                                "d",        "c",      "addoutindex"};
const char *const TAGS[] = {"LANGMOL_RANK", "LANGMOL_SCORE", "LANGMOL_METHOD"};

std::array<std::string, 3> tag_values(const Job &job, int rank) {
    char score[64];
    const char *end =
        std::to_chars(score, score + sizeof score, job.score(rank) + 0.0, std::chars_format::fixed, 3).ptr;
    return {std::to_string(rank + 1), std::string(score, size_t(end - score)), job.ensemble.method};
}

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

void delete_tags(OBMol &mol) {
    for (const char *tag : TAGS)
        while (OBGenericData *old = mol.GetData(tag))
            mol.DeleteData(old);
}

} // namespace

void set_tags(OBMol &mol, const Job &job, int rank) {
    delete_tags(mol);
    const auto values = tag_values(job, rank);
    for (size_t t = 0; t < values.size(); t++) {
        auto *pair = new OBPairData;
        mol.SetData(pair);
        pair->SetAttribute(TAGS[t]);
        pair->SetValue(values[t]);
        pair->SetOrigin(userInput);
    }
}

EnsembleWriter::EnsembleWriter(OBFormat *format, OBConversion &conversion)
    : format(format), conversion(conversion) {
    for (const char *name : DEFERRED) {
        if (const char *value = conversion.IsOption(name, OBConversion::GENOPTIONS)) {
            deferred[name] = value;
            conversion.RemoveOption(name, OBConversion::GENOPTIONS);
        }
    }
    // Its coordinates would only be thrown away.
    for (const char *name : {"gen3d", "gen3D"})
        conversion.RemoveOption(name, OBConversion::GENOPTIONS);
    const bool is_sdf = format == OBConversion::FindFormat("sdf") || format == OBConversion::FindFormat("sd");
    uses_template = is_sdf && deferred.empty() && conversion.GetOptions(OBConversion::OUTOPTIONS)->empty();
    drafter.SetOutFormat(format);
}

// Open Babel formats the record once. After that only the coordinates and our tags change.
bool EnsembleWriter::write_from_template(Job &job) {
    const std::string ending = "$$$$\n";
    delete_tags(job.mol);
    const QuietWedges quiet(format);
    std::string record = drafter.WriteString(&job.mol);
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
        const auto values = tag_values(job, rank);
        for (size_t t = 0; t < values.size(); t++)
            text.append(">  <").append(TAGS[t]).append(">\n").append(values[t]).append("\n\n");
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
    const QuietWedges quiet(format);
    if (!format->WriteMolecule(&mol, &conversion))
        throw std::runtime_error("the output format cannot hold it");
}

int EnsembleWriter::write(Job &job, bool ends_file) {
    if (uses_template && write_from_template(job))
        return job.count();
    const int count = format->Flags() & WRITEONEONLY ? 1 : job.count();
    for (int rank = 0; rank < count; rank++) {
        const std::unique_ptr<OBMol> copy = deferred.empty() ? nullptr : std::make_unique<OBMol>(job.mol);
        OBMol &mol = copy ? *copy : job.mol;
        set_coordinates(mol, job.coordinates(rank));
        set_tags(mol, job, rank);
        write_record(mol, ends_file && rank == count - 1);
    }
    return count;
}

} // namespace langmol
