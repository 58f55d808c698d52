#include "job.hpp"

#include "host.hpp"

#include <openbabel/atom.h>
#include <openbabel/bond.h>
#include <openbabel/forcefield.h>
#include <openbabel/obconversion.h>
#include <openbabel/obiter.h>
#include <openbabel/stereo/cistrans.h>
#include <openbabel/stereo/tetrahedral.h>

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

// An ensemble that was read in gives way to the new one.
std::unique_ptr<OBMol> first_conformer(std::unique_ptr<OBMol> mol) {
    mol->SetConformer(0);
    while (mol->NumConformers() > 1)
        mol->DeleteConformer(1);
    if (OBGenericData *stored = mol->GetData(STORED_TAGS))
        mol->DeleteData(stored);
    return mol;
}

using Site = std::pair<unsigned long, unsigned long>; // a centre twice, or a bond's ends
const Site NO_SITE = {OBStereo::NoRef, OBStereo::NoRef};

Site specified_site(OBGenericData *data) {
    if (const auto *centre = dynamic_cast<OBTetrahedralStereo *>(data)) {
        const auto config = centre->GetConfig();
        return config.specified && config.winding != OBStereo::UnknownWinding
                   ? Site{config.center, config.center}
                   : NO_SITE;
    }
    const auto *bond = dynamic_cast<OBCisTransStereo *>(data);
    if (!bond || !bond->GetConfig().specified)
        return NO_SITE;
    return {std::min(bond->GetConfig().begin, bond->GetConfig().end),
            std::max(bond->GetConfig().begin, bond->GetConfig().end)};
}

std::set<Site> specified_sites(OBMol &mol) {
    std::set<Site> sites;
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::StereoData))
        sites.insert(specified_site(data));
    sites.erase(NO_SITE);
    return sites;
}

// Canonical SMILES with the stereo at the given sites only.
std::string smiles_at(const OBMol &source, const std::set<Site> &sites) {
    OBMol mol(source);
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::StereoData))
        if (!sites.count(specified_site(data)))
            mol.DeleteData(data);
    mol.SetChiralityPerceived();
    OBConversion conversion;
    conversion.SetOutFormat("can");
    conversion.AddOption("n");
    return conversion.WriteString(&mol, true);
}

// Such as the hydrogens of CH2, the methyls of isopropyl and the oxygens of a sulfone.
bool has_twin_ends(OBAtom &centre) {
    std::set<std::array<int, 5>> kinds;
    FOR_BONDS_OF_ATOM(bond, &centre) {
        OBAtom *end = bond->GetNbrAtom(&centre);
        bool is_plain_end = true;
        FOR_NBORS_OF_ATOM(next, end) {
            is_plain_end &= &*next == &centre || (next->GetAtomicNum() == 1 && !next->GetIsotope());
        }
        if (is_plain_end && !kinds
                                 .insert({int(end->GetAtomicNum()), end->GetIsotope(), end->GetFormalCharge(),
                                          int(end->GetExplicitDegree()), int(bond->GetBondOrder())})
                                 .second)
            return true;
    }
    return false;
}

// False only if Open Babel's perception, which is most of the calling thread's work, could find nothing.
bool may_have_stereo(OBMol &mol) {
    FOR_BONDS_OF_MOL(bond, mol) {
        if (bond->GetBondOrder() == 2 && !bond->IsAromatic() &&
            bond->GetBeginAtom()->GetExplicitDegree() > 1 && bond->GetEndAtom()->GetExplicitDegree() > 1)
            return true;
    }
    FOR_ATOMS_OF_MOL(atom, mol) {
        const bool light =
            atom->GetAtomicNum() == 6 || (atom->GetAtomicNum() == 7 && atom->CountRingBonds() < 3);
        if (atom->GetExplicitDegree() >= (light ? 4 : 3) && !has_twin_ends(*atom))
            return true;
    }
    return mol.HasData(OBGenericDataType::StereoData);
}

void perceive(OBMol &mol, const float *coordinates) {
    set_coordinates(mol, coordinates);
    if (may_have_stereo(mol))
        StereoFrom3D(&mol, true);
    else
        mol.SetChiralityPerceived();
}

std::string decimal(double value) {
    char text[400];
    return {text, std::to_chars(text, text + sizeof text, value + 0.0, std::chars_format::fixed, 3).ptr};
}

// MMFF94 where it has the atoms, else UFF.
OBForceField *force_field_for(OBMol &mol) {
    // On busy cores, Open Babel's OpenMP threads make one energy take a hundred times as long.
    if (void *set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads"))
        reinterpret_cast<void (*)(int)>(set_threads)(1);
    for (const char *name : {"MMFF94", "UFF"})
        if (OBForceField *field = OBForceField::FindForceField(name); field && field->Setup(mol))
            return field;
    throw std::runtime_error("--ewindow: neither MMFF94 nor UFF covers it");
}

} // namespace

Job::Job(std::unique_ptr<OBMol> input, const Settings &settings)
    : Ensemble(first_conformer(std::move(input)), settings) {
    if (settings.core)
        molecule.anchors = settings.core->match(*mol);
}

Job::Job(const Job &open, std::vector<langmol_stereo> marks)
    : Ensemble(open), enumerated(marks.size() > molecule.stereo.size()) {
    molecule.stereo = std::move(marks);
}

void Job::verify() {
    const std::set<Site> wanted = specified_sites(*mol);
    const std::unique_ptr<OBMol> input = wanted.empty() ? nullptr : std::make_unique<OBMol>(*mol);
    int perceived = -1;
    for (int c = 0; c < ensemble.count; c++) {
        kept.push_back(c);
        if (!input || (!settings.check_all && kept.size() > 1))
            continue;
        perceive(*mol, coordinates(count() - 1));
        perceived = c;
        // Coordinates also fix what the input left open, and Open Babel does not perceive every kind of mark.
        if (smiles_at(*mol, wanted) != smiles_at(*input, specified_sites(*mol)))
            kept.pop_back();
    }
    if (kept.empty())
        throw std::runtime_error("gave up: Open Babel reads another isomer from every conformer");
    if (perceived != kept.front())
        perceive(*mol, coordinates(0));
    const std::set<Site> built = specified_sites(*mol);
    if (enumerated || !std::includes(wanted.begin(), wanted.end(), built.begin(), built.end()))
        isomer = smiles_at(*mol, built);
}

// Where the learned energy does not reach.
void Job::apply_force_field() {
    OBForceField *field = force_field_for(*mol);
    force_field = field->GetID();
    energies.assign(ensemble.count, INFINITY);
    for (int rank = 0; rank < count(); rank++) {
        set_coordinates(*mol, coordinates(rank));
        field->SetCoordinates(*mol);
        energies[kept[rank]] = field->Energy(false) / (field->GetUnit() == "kJ/mol" ? 4.184 : 1);
    }
}

void Job::apply_window() {
    double lowest = INFINITY;
    for (const int c : kept)
        lowest = std::min(lowest, energies[c]);
    const double limit = lowest + *settings.energy_window;
    kept.erase(std::remove_if(kept.begin(), kept.end(), [&](int c) { return !(energies[c] <= limit); }),
               kept.end());
    if (kept.empty())
        throw std::runtime_error("--ewindow: " + force_field + " gives it no energy");
    perceive(*mol, coordinates(0));
}

void Job::finish() {
    verify();
    if (ensemble.energies) {
        energies.assign(ensemble.energies, ensemble.energies + ensemble.count);
        force_field = "langmol";
    } else if (settings.energy_window) {
        apply_force_field();
    }
    if (settings.energy_window)
        apply_window();
}

Tags Job::tags(int rank) const {
    Tags tags = {{"LANGMOL_RANK", std::to_string(rank + 1)},
                 {"LANGMOL_SCORE", decimal(ensemble.scores[kept[rank]])},
                 {"LANGMOL_METHOD", ensemble.method}};
    if (!isomer.empty())
        tags.emplace_back("LANGMOL_ISOMER", isomer);
    if (!energies.empty()) {
        tags.emplace_back("LANGMOL_ENERGY", decimal(energies[kept[rank]]));
        tags.emplace_back("LANGMOL_FORCEFIELD", force_field);
    }
    return tags;
}

} // namespace langmol
