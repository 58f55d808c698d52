#include "esmi.hpp"

#include "ledger.hpp"
#include "molecule.hpp"
#include "record_reader.hpp"
#include "text/esmi_line.h"

#include <openbabel/atom.h>
#include <openbabel/obiter.h>
#include <openbabel/stereo/stereo.h>

#include <algorithm>
#include <sstream>

using namespace OpenBabel;

namespace langmol {
namespace {

struct Sample {
    std::string prompt, smiles, title;
    std::vector<double> positions;
};

void copy_sample(const langmol_esmi *esmi, void *sample) noexcept {
    *static_cast<Sample *>(sample) = {esmi->prompt,
                                      esmi->smiles,
                                      esmi->title,
                                      {esmi->positions, esmi->positions + ptrdiff_t{3} * esmi->atom_count}};
}

// Returns what is wrong with it, if anything.
std::string parse_smiles(OBMol &mol, const std::string &smiles) {
    std::istringstream text(smiles);
    OBConversion conversion(&text);
    RecordReader reader(OBConversion::FindFormat("smi"), conversion);
    return reader.next(mol) && !*mol.GetTitle() ? reader.problem()
                                                : "\"" + smiles.substr(0, 200) + "\" is not valid SMILES";
}

std::string canonical(OBMol &mol) {
    OBConversion conversion;
    conversion.SetOutFormat("can");
    conversion.AddOption("n");
    return conversion.WriteString(&mol, true);
}

EsmiFault compare_with_prompt(OBMol &mol, const Sample &sample) {
    if (sample.smiles == sample.prompt)
        return {};
    OBMol prompted;
    if (const std::string problem = parse_smiles(prompted, sample.prompt); !problem.empty())
        return {EsmiFault::malformed, problem};
    if (canonical(prompted) == canonical(mol))
        return {};
    return {EsmiFault::mismatch, "the conformer is " + sample.smiles.substr(0, 200) + ", another molecule"};
}

// The count of lines is kept with the stream, since a program may read several at once.
long &lines_read(std::istream &input) {
    static const int place = std::ios::xalloc();
    return input.iword(place);
}

bool next_sample_line(std::istream &input, std::string &line) {
    if (input.good() && input.tellg() == 0)
        lines_read(input) = 0;
    while (std::getline(input, line)) {
        lines_read(input)++;
        if (line.compare(0, 3, "\xEF\xBB\xBF") == 0)
            line.erase(0, 3);
        if (is_esmi_sample(line))
            return true;
    }
    return false;
}

void complain(const std::string &message) {
    obErrorLog.ThrowError("esmi", printable(message), obError);
}

} // namespace

bool is_esmi_sample(const std::string &line) {
    const size_t first = line.find_first_not_of(" \t\r\x1a");
    return first != std::string::npos && line[first] != '#';
}

EsmiFault parse_esmi(OBMol &mol, const std::string &line) {
    Sample sample;
    langmol_error error;
    if (langmol_esmi_read(line.c_str(), copy_sample, &sample, &error) != LANGMOL_OK)
        return {EsmiFault::malformed, error.message};
    if (const std::string problem = parse_smiles(mol, sample.smiles); !problem.empty())
        return {EsmiFault::malformed, problem};
    if (size_t{3} * mol.NumAtoms() != sample.positions.size())
        return {EsmiFault::malformed, "Open Babel counts other atoms than have positions"};
    if (EsmiFault fault = compare_with_prompt(mol, sample); fault.kind != EsmiFault::none)
        return fault;
    mol.BeginModify();
    FOR_ATOMS_OF_MOL(atom, mol) {
        const double *at = &sample.positions[size_t{3} * atom->GetIndex()];
        atom->SetVector(at[0], at[1], at[2]);
    }
    mol.EndModify();
    mol.SetDimension(3);
    mol.SetTitle(sample.title);
    StereoFrom3D(&mol, true);
    return {};
}

bool read_esmi(OBBase *object, OBConversion *conversion) {
    auto *mol = dynamic_cast<OBMol *>(object);
    std::istream &input = *conversion->GetInStream();
    for (std::string line; mol && next_sample_line(input, line); mol->Clear()) {
        const std::string name = conversion->GetInFilename();
        const std::string place =
            "line " + std::to_string(lines_read(input)) + (name.empty() ? "" : " of " + name);
        if (line.find('\0') != std::string::npos) {
            complain(place + ": the file is UTF-16 or binary; save it as UTF-8 text");
            input.setstate(std::ios::eofbit);
            return false;
        }
        const EsmiFault fault = parse_esmi(*mol, line);
        if (fault.kind == EsmiFault::none)
            return true;
        complain(place + ": " + fault.reason);
    }
    return false;
}

int skip_esmi(int count, OBConversion *conversion) {
    std::string line;
    for (int i = 0; i < count; i++)
        if (!next_sample_line(*conversion->GetInStream(), line))
            return -1;
    return 1;
}

// A molecule that cannot be written is named, and is no reason to lose those after it.
bool write_esmi(OBBase *object, OBConversion *conversion) {
    auto &mol = dynamic_cast<OBMol &>(*object);
    std::ostream &output = *conversion->GetOutStream();
    std::string title = mol.GetTitle();
    std::replace_if(
        title.begin(), title.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    std::vector<double> coordinates;
    FOR_ATOMS_OF_MOL(atom, mol) {
        coordinates.insert(coordinates.end(), {atom->x(), atom->y(), atom->z()});
    }
    const auto put = [](const char *line, void *stream) noexcept {
        *static_cast<std::ostream *>(stream) << line;
    };
    langmol_error error = {LANGMOL_BAD_MOLECULE, "it has no 3D coordinates; add --conformer langmol"};
    if (mol.GetDimension() == 3 &&
        langmol_esmi_write(Molecule(mol).get(), coordinates.data(), put, &output, &error) == LANGMOL_OK)
        return bool(output << (title.empty() ? "" : "\t") << title << '\n');
    complain("\"" + title + "\" is not written: " + error.message);
    return conversion->GetCount() >= 0;
}

} // namespace langmol
