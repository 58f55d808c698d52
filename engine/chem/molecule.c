#include "chem/molecule.h"

#include "base/error.h"
#include "chem/elements.h"
#include "chem/graph.h"

#include <stdlib.h>

static bool is_atom(const langmol_molecule *molecule, int index) {
    return index >= 0 && index < molecule->atom_count;
}

static langmol_status validate_bonds(Arena *arena, const langmol_molecule *molecule, int *valence,
                                     langmol_error *error) {
    int *degree = NEW(arena, int, molecule->atom_count);
    int *partners = NEW_UNSET(arena, int, molecule->atom_count *MAX_DEGREE);
    for (int b = 0; b < molecule->bond_count; b++) {
        const langmol_bond *bond = &molecule->bonds[b];
        if (!is_atom(molecule, bond->first) || !is_atom(molecule, bond->second) ||
            bond->first == bond->second || bond->order < 1 || bond->order > 3)
            return FAIL(error, LANGMOL_BAD_MOLECULE, "bond %d needs two atoms and an order from 1 to 3",
                        b + 1);
        const int ends[2] = {bond->first, bond->second};
        for (int e = 0; e < 2; e++) {
            const int atom = ends[e], other = ends[1 - e];
            if (degree[atom] == MAX_DEGREE)
                return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d has more than %d bonds", atom + 1,
                            MAX_DEGREE);
            for (int k = 0; k < degree[atom]; k++)
                if (partners[atom * MAX_DEGREE + k] == other)
                    return FAIL(error, LANGMOL_BAD_MOLECULE, "atoms %d and %d are bonded twice", atom + 1,
                                other + 1);
            partners[atom * MAX_DEGREE + degree[atom]++] = other;
            /* Bonds to metals and boron clusters do not follow the octet rule. */
            const int partner = molecule->atoms[other].element;
            if (partner != BORON && valence_electrons(partner) > 0)
                valence[atom] += bond->order;
        }
    }
    return LANGMOL_OK;
}

static int highest_valence(const langmol_atom *atom) {
    switch (atom->element) {
    case HYDROGEN:
    case FLUORINE:
        return 1 + abs(atom->charge);
    case CARBON:
        return 4;
    case NITROGEN:
        return 5; /* as in the uncharged spelling of nitro groups */
    case OXYGEN:
        return 2 + abs(atom->charge);
    default:
        return 3 * MAX_DEGREE;
    }
}

langmol_status molecule_validate(Arena *arena, const langmol_molecule *molecule, langmol_error *error) {
    if (molecule->atom_count < 1)
        return FAIL(error, LANGMOL_BAD_MOLECULE, "it has no atoms");
    if (molecule->atom_count > LANGMOL_MAX_ATOMS)
        return FAIL(error, LANGMOL_BAD_MOLECULE, "it has %d atoms, and the limit is %d with hydrogens",
                    molecule->atom_count, LANGMOL_MAX_ATOMS);
    for (int i = 0; i < molecule->atom_count; i++) {
        const langmol_atom *atom = &molecule->atoms[i];
        if (atom->element < 1 || atom->element > LAST_ELEMENT)
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d is a wildcard or an unknown element", i + 1);
        if (atom->charge < -15 || atom->charge > 15 || atom->implicit_hydrogens < 0 ||
            atom->implicit_hydrogens > MAX_DEGREE)
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d has an impossible charge or hydrogen count",
                        i + 1);
    }
    for (int a = 0; a < molecule->anchor_count; a++)
        if (!is_atom(molecule, molecule->anchors[a].atom))
            return FAIL(error, LANGMOL_BAD_MOLECULE, "anchor %d names an atom that does not exist", a + 1);
    int *valence = NEW(arena, int, molecule->atom_count);
    TRY(validate_bonds(arena, molecule, valence, error));
    for (int i = 0; i < molecule->atom_count; i++)
        if (valence[i] > highest_valence(&molecule->atoms[i]))
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d has an impossible valence of %d", i + 1,
                        valence[i]);
    for (int s = 0; s < molecule->stereo_count; s++) {
        const langmol_stereo *mark = &molecule->stereo[s];
        bool sound = mark->kind <= LANGMOL_TWIST_MINUS &&
                     (mark->kind >= LANGMOL_CIS || is_atom(molecule, mark->centre));
        for (int k = 0; k < 4; k++)
            sound &= is_atom(molecule, mark->atoms[k]) ||
                     (mark->kind == LANGMOL_ANTICLOCKWISE && mark->atoms[k] == LANGMOL_LONE_PAIR);
        if (!sound)
            return FAIL(error, LANGMOL_BAD_MOLECULE, "stereo mark %d names atoms that do not exist", s + 1);
    }
    return LANGMOL_OK;
}

langmol_status molecule_require_hydrogens(const langmol_molecule *molecule, langmol_error *error) {
    for (int i = 0; i < molecule->atom_count; i++)
        if (molecule->atoms[i].implicit_hydrogens)
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d has implicit hydrogens: add them as atoms",
                        i + 1);
    return LANGMOL_OK;
}

static int find_leader(int *leader, int atom) {
    while (leader[atom] != atom)
        atom = leader[atom] = leader[leader[atom]];
    return atom;
}

Fragment *molecule_fragments(Arena *arena, const langmol_molecule *molecule, int *count) {
    const int n = molecule->atom_count;
    int *leader = NEW_UNSET(arena, int, n), *size = NEW(arena, int, n), *number = NEW_UNSET(arena, int, n);
    for (int i = 0; i < n; i++)
        leader[i] = i;
    for (int b = 0; b < molecule->bond_count; b++) {
        const int first = find_leader(leader, molecule->bonds[b].first);
        const int second = find_leader(leader, molecule->bonds[b].second);
        leader[max_int(first, second)] = min_int(first, second);
    }
    for (int i = 0; i < n; i++)
        size[find_leader(leader, i)]++;
    Fragment *fragments = NEW(arena, Fragment, n);
    *count = 0;
    for (int i = 0; i < n; i++) {
        if (size[i]) {
            number[i] = (*count)++;
            fragments[number[i]].atoms = NEW_UNSET(arena, int, size[i]);
        }
        Fragment *fragment = &fragments[number[find_leader(leader, i)]];
        fragment->atoms[fragment->count++] = i;
    }
    return fragments;
}
