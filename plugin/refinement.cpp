#include "refinement.hpp"

#include <openbabel/atom.h>
#include <openbabel/obiter.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

using namespace OpenBabel;

namespace langmol {
namespace {

// Formats such as MOL2 do not say whether they hold a drawing, and a flat molecule may lie in the xy plane.
bool is_3d(OBMol &mol) {
    if (mol.Has3D() || mol.GetDimension() != 3)
        return mol.Has3D();
    FOR_ATOMS_OF_MOL(atom, mol) {
        if (atom->GetTotalDegree() == 4 && atom->GetExplicitDegree() >= 3)
            return false;
    }
    return mol.NumAtoms() == 1 || mol.HasNonZeroCoords();
}

std::unique_ptr<OBMol> in_3d(std::unique_ptr<OBMol> mol) {
    if (!is_3d(*mol))
        throw std::runtime_error("it has no 3D coordinates to refine; --conformer langmol builds them");
    return mol;
}

} // namespace

std::shared_ptr<Refinery::Batch> Refinery::batch_for(const Molecule &molecule) {
    if (filling && (filling->faults.size() >= BATCH_SIZE || !filling->molecule.is_same(molecule)))
        start();
    if (!filling)
        filling = std::make_shared<Batch>(Batch{molecule, {}, {}, {}});
    return filling;
}

// One thread keeps up with what Open Babel can read and write.
void Refinery::start() {
    if (running)
        running->outcome.wait();
    running = std::exchange(filling, nullptr);
    const auto refine = [batch = running.get(), &own = settings] {
        langmol_error error = {};
        error.status =
            langmol_refine(batch->coordinates.data(), batch->faults.data(), int(batch->faults.size()),
                           own.model.get(), batch->molecule.get(), &own.engine, &error);
        return error;
    };
    const std::launch beside = settings.engine.threads == 1 ? std::launch::deferred : std::launch::async;
    running->outcome = std::async(beside | std::launch::deferred, refine);
}

void Refinery::finish(Batch &batch) {
    if (&batch == filling.get())
        start();
    if (batch.outcome.get().status != LANGMOL_OK)
        throw std::runtime_error(batch.outcome.get().message);
}

Refinement::Refinement(std::unique_ptr<OBMol> input, Refinery &refinery)
    : Ensemble(in_3d(std::move(input)), refinery.settings), refinery(refinery),
      batch(refinery.batch_for(molecule)), first(batch->faults.size()), own_tags(tags_per_conformer(*mol)) {
    for (int c = 0; c < mol->NumConformers(); c++)
        batch->coordinates.insert(batch->coordinates.end(), mol->GetConformer(c),
                                  mol->GetConformer(c) + size_t{3} * mol->NumAtoms());
    batch->faults.resize(first + own_tags.size());
}

std::string Refinement::finish() {
    refinery.finish(*batch);
    for (int rank = 0; rank < count(); rank++)
        if (const char *fault = batch->faults[first + rank])
            return (count() == 1 ? "it" : "conformer " + std::to_string(rank + 1)) +
                   " stays as it was, for " + fault;
    return "";
}

Tags Refinement::tags(int rank) const {
    const bool refined = !batch->faults[first + rank];
    Tags tags;
    for (const auto &tag : own_tags[rank])
        if (tag.first != "LANGMOL_REFINED" && !(refined && tag.first == "LANGMOL_ENERGY"))
            tags.push_back(tag);
    tags.emplace_back("LANGMOL_REFINED", refined ? "yes" : "no");
    return tags;
}

} // namespace langmol
