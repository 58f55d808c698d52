#include "core.hpp"

#include "ensemble_reader.hpp"

#include <openbabel/atom.h>
#include <openbabel/stereo/tetrahedral.h>

#include <algorithm>
#include <stdexcept>

using namespace OpenBabel;

namespace langmol {
namespace {

const size_t MATCH_MEMORY = 100000; // bytes of alternative matches to choose from

// Whether the match gives every specified centre that it covers the right handedness.
bool keeps_stereo(OBMol &mol, const std::map<unsigned long, vector3> &placed) {
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::StereoData)) {
        const auto *centre = dynamic_cast<OBTetrahedralStereo *>(data);
        if (!centre || !centre->GetConfig().specified || !placed.count(centre->GetConfig().center))
            continue;
        const auto config = centre->GetConfig(OBStereo::AntiClockwise, OBStereo::ViewFrom);
        std::vector<vector3> corners;
        int missing = 0;
        for (const unsigned long id : {config.from, config.refs[0], config.refs[1], config.refs[2]}) {
            missing += !placed.count(id);
            corners.push_back(placed.at(placed.count(id) ? id : config.center));
        }
        if (missing <= 1 &&
            dot(corners[0] - corners[3], cross(corners[1] - corners[3], corners[2] - corners[3])) < 0)
            return false;
    }
    return true;
}

} // namespace

Core::Core(const std::string &path) {
    InputFile file(path);
    RecordReader reader(file.format, file.conversion);
    if (!reader.next(pattern) || !reader.problem().empty() || pattern.GetDimension() != 3)
        throw std::invalid_argument("--core needs a molecule with 3D coordinates, and " + path +
                                    " does not start with one");
    pattern.DeleteHydrogens();
    if (pattern.NumAtoms() < 3 || pattern.Separate().size() != 1)
        throw std::invalid_argument("--core needs three or more heavy atoms, bonded together");
    query.reset(CompileMoleculeQuery(&pattern));
    mapper.reset(OBIsomorphismMapper::GetInstance(query.get()));
}

std::vector<langmol_anchor> Core::match(OBMol &mol) const {
    OBIsomorphismMapper::Mappings matches;
    mapper->MapAll(&mol, matches, OBBitVec(), MATCH_MEMORY);
    for (const auto &match : matches) {
        std::vector<langmol_anchor> anchors;
        std::map<unsigned long, vector3> placed;
        for (const auto &[own, theirs] : match) {
            const vector3 at = placed[mol.GetAtom(int(theirs) + 1)->GetId()] =
                pattern.GetAtom(int(own) + 1)->GetVector();
            anchors.push_back({int(theirs), {float(at.x()), float(at.y()), float(at.z())}});
        }
        if (keeps_stereo(mol, placed))
            return anchors;
    }
    throw std::runtime_error(matches.empty() ? "it does not contain the core"
                                             : "it contains the core only with other stereo");
}

} // namespace langmol
