#include "job.hpp"

#include <openbabel/atom.h>
#include <openbabel/obconversion.h>
#include <openbabel/obiter.h>
#include <openbabel/stereo/cistrans.h>
#include <openbabel/stereo/tetrahedral.h>

#include <set>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

OBMol &with_hydrogens(OBMol &mol) {
    unsigned count = mol.NumAtoms();
    FOR_ATOMS_OF_MOL(atom, mol) {
        count += atom->GetImplicitHCount();
    }
    if (count > LANGMOL_MAX_ATOMS)
        throw std::invalid_argument("it has " + std::to_string(count) + " atoms, and the limit is " +
                                    std::to_string(LANGMOL_MAX_ATOMS) + " with hydrogens");
    if (!mol.HasChiralityPerceived())
        PerceiveStereo(&mol); // from the input's own coordinates, before hydrogens are guessed into them
    mol.SetHydrogensAdded(false);
    mol.AddHydrogens();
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
    return conversion.WriteString(&mol);
}

void perceive(OBMol &mol, const float *coordinates) {
    set_coordinates(mol, coordinates);
    StereoFrom3D(&mol, true);
}

} // namespace

void set_coordinates(OBMol &mol, const float *coordinates) {
    FOR_ATOMS_OF_MOL(atom, mol) {
        const float *at = coordinates + size_t{3} * atom->GetIndex();
        atom->SetVector(at[0], at[1], at[2]);
    }
    mol.SetDimension(3);
}

Job::Job(OBMol &mol) : mol(with_hydrogens(mol)), molecule(mol) {}

void Job::verify(bool all) {
    const std::set<Site> wanted = specified_sites(mol);
    const std::unique_ptr<OBMol> input = wanted.empty() ? nullptr : std::make_unique<OBMol>(mol);
    int perceived = -1;
    for (int c = 0; c < ensemble.count; c++) {
        kept.push_back(c);
        if (!input || (!all && kept.size() > 1))
            continue;
        perceive(mol, coordinates(count() - 1));
        perceived = c;
        // Coordinates also fix what the input left open, and Open Babel does not perceive every kind of mark.
        if (smiles_at(mol, wanted) != smiles_at(*input, specified_sites(mol)))
            kept.pop_back();
    }
    if (kept.empty())
        throw std::runtime_error("gave up: Open Babel reads another isomer from every conformer");
    if (perceived != kept.front())
        perceive(mol, coordinates(0));
}

} // namespace langmol
