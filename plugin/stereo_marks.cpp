#include "stereo_marks.hpp"

#include "host.hpp"
#include "smiles_marks.h"

#include <openbabel/atom.h>
#include <openbabel/bond.h>
#include <openbabel/obiter.h>
#include <openbabel/ring.h>
#include <openbabel/stereo/cistrans.h>
#include <openbabel/stereo/squareplanar.h>
#include <openbabel/stereo/tetrahedral.h>

#include <algorithm>
#include <set>
#include <utility>

using namespace OpenBabel;

namespace langmol {
namespace {

int id_of(OBStereo::Ref ref) {
    return ref == OBStereo::ImplicitRef || ref == OBStereo::NoRef ? SMILES_UNWRITTEN : int(ref);
}

// Takes marks that hold atom ids, which outlast added and deleted atoms, and gives marks that hold indices.
class MarkList {
public:
    explicit MarkList(OBMol &mol) : mol(mol) {}

    // The first mark on a centre or bond wins.
    void add(langmol_stereo mark) {
        const bool on_axis = mark.kind >= LANGMOL_CIS;
        const int key = on_axis ? -1 - std::min(mark.atoms[1], mark.atoms[2]) : mark.centre;
        if (!covered.count(key) && (on_axis ? resolve_axis(mark) : resolve_centre(mark))) {
            covered.insert(key);
            marks.push_back(mark);
        }
    }

    std::vector<langmol_stereo> marks;

private:
    OBAtom *atom_of(int id) const { return id >= 0 ? mol.GetAtomById(id) : nullptr; }

    // What a mark does not name is the one neighbour that is left, or else a lone pair.
    bool resolve_centre(langmol_stereo &mark) const {
        OBAtom *centre = atom_of(mark.centre);
        if (!centre || centre->GetExplicitDegree() < 3 || centre->GetExplicitDegree() > 4)
            return false;
        int unnamed = LANGMOL_LONE_PAIR, gaps = 0;
        FOR_NBORS_OF_ATOM(next, centre) {
            if (std::find(mark.atoms, mark.atoms + 4, int(next->GetId())) == mark.atoms + 4)
                unnamed = int(next->GetIndex());
        }
        for (int &atom : mark.atoms) {
            gaps += !atom_of(atom);
            atom = atom_of(atom) ? int(atom_of(atom)->GetIndex()) : std::exchange(unnamed, LANGMOL_LONE_PAIR);
        }
        mark.centre = int(centre->GetIndex());
        return gaps < 3 && std::count(mark.atoms, mark.atoms + 4, LANGMOL_LONE_PAIR) ==
                               4 - int(centre->GetExplicitDegree());
    }

    bool resolve_axis(langmol_stereo &mark) const {
        for (int &atom : mark.atoms) {
            if (!atom_of(atom))
                return false;
            atom = int(atom_of(atom)->GetIndex());
        }
        return true;
    }

    OBMol &mol;
    std::set<int> covered;
};

void add_cis_trans(MarkList &list, OBMol &mol, const OBCisTransStereo::Config &config) {
    // In a U, references 0 and 1 are on one atom and 0 is cis to 3.
    const int near = id_of(config.refs[0]) == SMILES_UNWRITTEN,
              far = 2 + (id_of(config.refs[2]) == SMILES_UNWRITTEN);
    OBAtom *begin = mol.GetAtomById(config.begin),
           *first = id_of(config.refs[near]) < 0 ? nullptr : mol.GetAtomById(config.refs[near]);
    const bool in_order = begin && first && first->GetId() != config.end && begin->IsConnected(first);
    list.add({near + far == 3 ? LANGMOL_CIS : LANGMOL_TRANS,
              0,
              {id_of(config.refs[near]), id_of(in_order ? config.begin : config.end),
               id_of(in_order ? config.end : config.begin), id_of(config.refs[far])}});
}

void add_perceived(MarkList &list, OBMol &mol) {
    if (!mol.HasChiralityPerceived())
        PerceiveStereo(&mol);
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::StereoData)) {
        if (const auto *centre = dynamic_cast<OBTetrahedralStereo *>(data)) {
            const auto config = centre->GetConfig(OBStereo::AntiClockwise, OBStereo::ViewFrom);
            if (config.specified && centre->GetConfig().winding != OBStereo::UnknownWinding &&
                config.refs.size() == 3)
                list.add({LANGMOL_ANTICLOCKWISE,
                          id_of(config.center),
                          {id_of(config.from), id_of(config.refs[0]), id_of(config.refs[1]),
                           id_of(config.refs[2])}});
        } else if (const auto *bond = dynamic_cast<OBCisTransStereo *>(data)) {
            const auto config = bond->GetConfig(OBStereo::ShapeU);
            if (config.specified && config.refs.size() == 4)
                add_cis_trans(list, mol, config);
        } else if (const auto *square = dynamic_cast<OBSquarePlanarStereo *>(data)) {
            const auto config = square->GetConfig(OBStereo::ShapeU);
            if (config.specified && config.refs.size() == 4)
                list.add({LANGMOL_SQUARE_PLANAR,
                          id_of(config.center),
                          {id_of(config.refs[0]), id_of(config.refs[1]), id_of(config.refs[2]),
                           id_of(config.refs[3])}});
        }
    }
}

bool is_cumulated(OBAtom *atom) {
    return atom->GetExplicitDegree() == 2 && atom->CountBondsOfOrder(2) == 2 && atom->GetAtomicNum() == 6;
}

OBAtom *other_neighbour(OBAtom *atom, const OBAtom *known) {
    FOR_NBORS_OF_ATOM(next, atom) {
        if (&*next != known)
            return &*next;
    }
    return nullptr;
}

void add_measured_centre(MarkList &list, OBAtom *atom) {
    const unsigned element = atom->GetAtomicNum(), degree = atom->GetExplicitDegree();
    const bool pyramidal = degree == 3 &&
                           (element == 15 || element == 16 || element == 33 || element == 34) &&
                           !atom->IsAromatic();
    if (!pyramidal && !(degree == 4 && element == 7 && atom->GetHvyDegree() == 4))
        return;
    langmol_stereo mark = {LANGMOL_ANTICLOCKWISE, int(atom->GetId()), {0, 0, 0, LANGMOL_LONE_PAIR}};
    std::vector<vector3> arms;
    FOR_NBORS_OF_ATOM(next, atom) {
        mark.atoms[arms.size()] = int(next->GetId());
        arms.push_back(next->GetVector() - atom->GetVector());
    }
    if (dot(arms[0], cross(arms[1], arms[2])) < 0)
        std::swap(mark.atoms[0], mark.atoms[1]);
    list.add(mark);
}

void add_measured_axis(MarkList &list, OBMol &mol, OBAtom *begin, OBAtom *inner) {
    OBAtom *previous = begin, *end = inner;
    int bonds = 1;
    for (; is_cumulated(end); bonds++)
        previous = std::exchange(end, other_neighbour(end, previous));
    OBAtom *first = other_neighbour(begin, inner), *last = other_neighbour(end, previous);
    const OBRing *ring =
        bonds == 1 && begin->GetBond(end)->IsInRing() ? begin->GetBond(end)->FindSmallestRing() : nullptr;
    const auto is_trigonal = [](OBAtom *atom) {
        return atom->GetAtomicNum() == 6 || atom->GetAtomicNum() == 7;
    };
    if (!first || !last || !is_trigonal(begin) || !is_trigonal(end) ||
        (bonds == 1 && !(ring && ring->Size() == 8)))
        return;
    const double torsion = mol.GetTorsion(first, begin, end, last);
    const langmol_stereo_kind kind = bonds % 2     ? std::abs(torsion) < 90 ? LANGMOL_CIS : LANGMOL_TRANS
                                     : torsion > 0 ? LANGMOL_TWIST_PLUS
                                                   : LANGMOL_TWIST_MINUS;
    list.add({kind, 0, {int(first->GetId()), int(begin->GetId()), int(end->GetId()), int(last->GetId())}});
}

// What Open Babel does not perceive from coordinates: phosphines, quaternary nitrogen, cumulenes and
// cyclooctenes.
void add_measured(MarkList &list, OBMol &mol) {
    FOR_ATOMS_OF_MOL(atom, mol) {
        add_measured_centre(list, &*atom);
        FOR_BONDS_OF_ATOM(bond, &*atom) {
            if (bond->GetBondOrder() == 2 && !is_cumulated(&*atom) && !bond->IsAromatic())
                add_measured_axis(list, mol, &*atom, bond->GetNbrAtom(&*atom));
        }
    }
}

// Lone pairs, cumulenes and double bonds in rings. A SMILES string's atom numbers are the atoms' ids.
std::vector<langmol_stereo> written_marks(OBMol &mol) {
    const auto *written = static_cast<WrittenSmiles *>(mol.GetData(WrittenSmiles::NAME));
    std::vector<langmol_stereo> marks(written ? written->text.size() : 0);
    const int count = written ? smiles_marks(marks.data(), written->text.c_str()) : 0;
    if (count < 0)
        throw std::bad_alloc();
    const auto is_ordinary = [&mol](const langmol_stereo &mark) {
        if (mark.kind == LANGMOL_ANTICLOCKWISE)
            return !mol.GetAtomById(mark.centre) || mol.GetAtomById(mark.centre)->GetTotalDegree() != 3;
        OBAtom *begin = mol.GetAtomById(mark.atoms[1]), *end = mol.GetAtomById(mark.atoms[2]);
        return !begin || !end || (begin->GetBond(end) && !begin->GetBond(end)->IsInRing());
    };
    marks.erase(std::remove_if(marks.begin(), marks.begin() + count, is_ordinary), marks.end());
    return marks;
}

// A saturated ring atom with a lone pair is read as RDKit writes it, which Open Babel may contradict.
void drop_overruled(OBMol &mol) {
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::StereoData)) {
        const auto *centre = dynamic_cast<OBTetrahedralStereo *>(data);
        const OBAtom *atom = centre ? mol.GetAtomById(centre->GetConfig().center) : nullptr;
        if (atom && atom->GetTotalDegree() == 3 && atom->GetTotalValence() == 3 && atom->IsInRing())
            mol.DeleteData(data);
    }
}

} // namespace

bool has_unperceived_marks(OBMol &mol) {
    MarkList list(mol);
    add_perceived(list, mol);
    const size_t perceived = list.marks.size();
    for (const langmol_stereo &mark : written_marks(mol))
        list.add(mark);
    return list.marks.size() > perceived;
}

std::vector<langmol_stereo> stereo_marks(OBMol &mol) {
    MarkList list(mol);
    const bool is_3d = mol.GetDimension() == 3 && mol.Has3D();
    const std::vector<langmol_stereo> written = is_3d ? std::vector<langmol_stereo>() : written_marks(mol);
    if (!written.empty())
        drop_overruled(mol);
    add_perceived(list, mol);
    for (const langmol_stereo &mark : written)
        list.add(mark);
    if (is_3d)
        add_measured(list, mol);
    return list.marks;
}

} // namespace langmol
