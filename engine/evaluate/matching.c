#include "evaluate/matching.h"

#include "base/error.h"
#include "chem/canonical.h"

enum { MOST_ORDERS = 20000 };

static bool is_polar_end(const Atom *atom) {
    return atom->heavy_degree == 1 && (atom->element == NITROGEN || atom->element == OXYGEN);
}

/* The middle of a carboxyl, nitro or amidine group, whose ends can trade their bonds and charges. */
static bool is_resonant(const Graph *graph, const Atom *centre) {
    int ends = 0, doubles = 0;
    for (const Link *link = centre->links; link < centre->links + centre->heavy_degree; link++) {
        const bool is_end = is_polar_end(&graph->atoms[link->atom]);
        ends += is_end;
        doubles += is_end && link->type == BOND_DOUBLE;
    }
    return ends > 1 && doubles > 0;
}

/* Sums of bond orders stand in for the bonds, so that the Kekule form does not matter. */
static Coloured colour(Arena *arena, const Graph *graph, bool with_charges) {
    uint64_t *colours = NEW_UNSET(arena, uint64_t, graph->heavy_count);
    for (int i = 0; i < graph->heavy_count; i++) {
        const Atom *atom = &graph->atoms[i];
        const bool resonant =
            is_resonant(graph, is_polar_end(atom) ? &graph->atoms[atom->links[0].atom] : atom);
        const int description[] = {atom->element, atom->isotope, resonant || !with_charges ? 0 : atom->charge,
                                   resonant || atom->aromatic ? 0 : atom->valence - atom->hydrogens};
        colours[i] = hash_bytes(description, sizeof description);
    }
    colours_refine(arena, colours, graph, graph->heavy_count, NULL);
    return (Coloured){graph, colours};
}

langmol_status skeleton_build(Arena *arena, const Graph **graph, const langmol_molecule *molecule,
                              langmol_error *error) {
    TRY(molecule_validate(arena, molecule, error));
    const Fragment whole = {molecule->atom_count, NEW_UNSET(arena, int, molecule->atom_count)};
    for (int i = 0; i < whole.count; i++)
        whole.atoms[i] = i;
    *graph = graph_build(arena, molecule, whole);
    return LANGMOL_OK;
}

const int *skeleton_match(Arena *arena, const Graph *reference, const Graph *other) {
    for (int with_charges = 1; with_charges >= 0 && reference->heavy_count == other->heavy_count;
         with_charges--) {
        const Symmetry found = symmetry_search(arena, colour(arena, reference, with_charges),
                                               colour(arena, other, with_charges), MERGE_NONE, 1);
        if (found.order_count > 0)
            return found.orders;
    }
    return NULL;
}

langmol_status skeleton_symmetry(Arena *arena, Symmetry *symmetry, const Graph *graph, langmol_error *error) {
    const Coloured own = colour(arena, graph, true);
    *symmetry = symmetry_search(arena, own, own, 2, MOST_ORDERS + 1);
    return symmetry->complete
               ? LANGMOL_OK
               : FAIL(error, LANGMOL_BAD_MOLECULE,
                      "it has too many symmetries: the limit is %d, not counting those of end atoms",
                      MOST_ORDERS);
}
