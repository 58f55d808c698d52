#include "draft.hpp"

#include "record_reader.hpp"
#include "record_template.h"
#include "sdf_lines.h"

#include <openbabel/atom.h>
#include <openbabel/bond.h>
#include <openbabel/obiter.h>
#include <openbabel/stereo/stereo.h>

#include <algorithm>

using namespace OpenBabel;

namespace langmol {
namespace {

// Which bond gets a centre's wedge depends on the coordinates, and a bond is listed under the atom that its
// wedge starts at. So a chiral molecule's bond lines are laid out again for each conformer.
class BondBlock {
public:
    // `block` has the bond lines of the molecule's present coordinates.
    BondBlock(OBMol &mol, const char *block) : mol(mol), lines(mol.NumBonds()) {
        TetStereoToWedgeHash(mol, wedges, starts);
        for (size_t b = 0, at = 0; b < lines.size() && is_chiral(); b++) {
            const std::string line(block + at, line_after(block, at) - at);
            OBBond *bond = mol.GetBond(sdf_count_at(line.c_str()), sdf_count_at(line.c_str() + 3));
            std::string &plain = lines[bond->GetIdx()] = line;
            if (sdf_count_at(line.c_str()) != int(bond->GetBeginAtomIdx()))
                turn_round(plain.data());
            if (wedges.count(bond))
                plain[SDF_WEDGE_COLUMN] = '0';
            at += line.size();
        }
    }

    bool is_chiral() const { return !wedges.empty(); }

    void write(char *block, const float *coordinates) {
        set_coordinates(mol, coordinates);
        wedges.clear();
        starts.clear();
        TetStereoToWedgeHash(mol, wedges, starts);
        for (auto atom = mol.BeginAtoms(); atom != mol.EndAtoms(); ++atom) {
            for (auto link = (*atom)->BeginBonds(); link != (*atom)->EndBonds(); ++link) {
                const auto start = starts.find(*link);
                const bool begins = (*link)->GetBeginAtom() == *atom;
                if (start == starts.end() ? !begins : start->second != (*atom)->GetId())
                    continue;
                const std::string &line = lines[(*link)->GetIdx()];
                line.copy(block, line.size());
                if (!begins)
                    turn_round(block);
                if (start != starts.end())
                    block[SDF_WEDGE_COLUMN] = char('0' + wedges[*link]);
                block += line.size();
            }
        }
    }

private:
    static void turn_round(char *line) { std::swap_ranges(line, line + 3, line + 3); }

    OBMol &mol;
    std::vector<std::string> lines; // by the bond's index, without wedges
    std::map<OBBond *, OBStereo::BondDirection> wedges;
    std::map<OBBond *, OBStereo::Ref> starts;
};

bool write_sdf(std::string &text, Ensemble &ensemble, OBConversion &drafter) {
    const std::string ending = "$$$$\n";
    delete_tags(*ensemble.mol);
    std::string record = drafter.WriteString(ensemble.mol.get());
    const int atoms = int(ensemble.mol->NumAtoms());
    std::vector<size_t> fields(atoms);
    const size_t counts = sdf_counts_line(record.c_str(), atoms);
    if (!counts || !template_locate(fields.data(), record.c_str(), line_after(record.c_str(), counts),
                                    ensemble.coordinates(0), atoms))
        return false;
    record.resize(record.size() - ending.size());
    char *block = &record[line_after(record.c_str(), fields.back())];
    BondBlock bonds(*ensemble.mol, block);
    for (int rank = 0; rank < ensemble.count(); rank++) {
        template_fill(record.data(), fields.data(), ensemble.coordinates(rank), atoms);
        if (rank > 0 && bonds.is_chiral())
            bonds.write(block, ensemble.coordinates(rank));
        text += record;
        for (const auto &[name, value] : ensemble.tags(rank))
            text.append(">  <").append(name).append(">\n").append(value).append("\n\n");
        text += ending;
    }
    return true;
}

bool write_mol2(std::string &text, Ensemble &ensemble, OBConversion &drafter) {
    set_tags(*ensemble.mol, ensemble.tags(0), drafter.GetOutFormat());
    std::string record = drafter.WriteString(ensemble.mol.get());
    const int atoms = int(ensemble.mol->NumAtoms());
    std::vector<size_t> fields(atoms);
    const size_t head_end = record.rfind("\n@<TRIPOS>ATOM\n");
    if (head_end == std::string::npos ||
        !template_locate(fields.data(), record.c_str(), line_after(record.c_str(), head_end + 1),
                         ensemble.coordinates(0), atoms))
        return false;
    // The head ends with the comment, which is the molecule's own or else our tags.
    const std::string first = comment_from(ensemble.tags(0));
    const size_t comment = head_end - std::min(head_end, first.size());
    const bool has_tags = record.compare(comment, first.size(), first) == 0;
    for (int rank = 0; rank < ensemble.count(); rank++) {
        template_fill(record.data(), fields.data(), ensemble.coordinates(rank), atoms);
        text.append(record, 0, has_tags ? comment : head_end);
        text.append(has_tags ? comment_from(ensemble.tags(rank)) : "").append(record, head_end);
    }
    return true;
}

} // namespace

bool write_from_draft(std::string &text, Ensemble &ensemble, OBConversion &drafter) {
    for (int rank = 0; rank < ensemble.count(); rank++)
        if (!template_holds(ensemble.coordinates(rank), size_t{3} * ensemble.mol->NumAtoms()))
            return false;
    set_coordinates(*ensemble.mol, ensemble.coordinates(0));
    return (is_mol2(drafter.GetOutFormat()) ? write_mol2 : write_sdf)(text, ensemble, drafter);
}

} // namespace langmol
