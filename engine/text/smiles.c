#include "text/smiles.h"

#include "text/ranks.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_ATOM = 40, LONGEST_CLOSURE = 10 };

/* An atom in the walk. Its neighbours are listed as they are written: parent, ring closures, branches. */
typedef struct {
    int place; /* among the written atoms, or NONE until it is reached */
    int parent, closure_count, branch_count;
    int closures[MAX_DEGREE], branches[MAX_DEGREE];
    int ways[MAX_DEGREE], way_count, ways_tried;
    /* By the slot of each link. */
    int label[MAX_DEGREE];
    bool slanted[MAX_DEGREE];
    int rise[MAX_DEGREE]; /* 1 if the neighbour lies above this atom, -1 below, 0 until that is settled */
} Stop;

typedef struct {
    Ranking ranking;
    const Graph *graph;
    Stop *stops;
    Smiles smiles;
} Walk;

/* Ring closures, then chains, then the way round a ring, multiple bonds first. */
static int way_cost(const Walk *walk, int atom, int next) {
    const Link *link = graph_link(walk->graph, atom, next);
    const int weakness = BOND_AROMATIC + 1 - (int)link->type;
    const int kind = walk->stops[next].place != NONE ? weakness - 8 : link->ring != NONE ? weakness : 0;
    return kind * LANGMOL_MAX_ATOMS + walk->ranking.rank[next];
}

static void arrive(Walk *walk, int atom, int parent) {
    Stop *stop = &walk->stops[atom];
    const Atom *own = &walk->graph->atoms[atom];
    stop->parent = parent;
    stop->place = walk->smiles.count++;
    walk->smiles.atoms[stop->place] = atom;
    for (int k = 0; k < own->degree; k++) {
        const int next = own->links[k].atom;
        if (next == parent || !atom_is_written(walk->graph, next))
            continue;
        int at = stop->way_count++;
        for (; at > 0 && way_cost(walk, atom, stop->ways[at - 1]) > way_cost(walk, atom, next); at--)
            stop->ways[at] = stop->ways[at - 1];
        stop->ways[at] = next;
    }
}

static void walk_depth_first(Walk *walk) {
    int atom = 0;
    for (int i = 0; i < walk->graph->count; i++) {
        walk->stops[i].place = NONE;
        atom = walk->ranking.rank[i] == 0 ? i : atom;
    }
    for (arrive(walk, atom, NONE); atom != NONE;) {
        Stop *stop = &walk->stops[atom];
        if (stop->ways_tried == stop->way_count) {
            atom = stop->parent;
            continue;
        }
        const int next = stop->ways[stop->ways_tried++];
        Stop *other = &walk->stops[next];
        if (other->place == NONE) {
            stop->branches[stop->branch_count++] = next;
            arrive(walk, next, atom);
            atom = next;
        } else if (other->place < stop->place) {
            stop->closures[stop->closure_count++] = next;
            other->closures[other->closure_count++] = atom;
        }
    }
}

/* ---- The slashes round double bonds ---- */

/* The other end of the atom's marked double bond, or NONE. */
static int partner_of(const Walk *walk, int atom) {
    const int index = walk->graph->atoms[atom].axis;
    if (index == NONE || !walk->ranking.isomer.axes[index])
        return NONE;
    const int *atoms = walk->graph->axes[index].atoms;
    return atoms[1] == atom ? atoms[2] : atoms[1];
}

/* The substituent whose bond is slanted: one that is or will be, or else the first, ring closures last. */
static int carrier_of(const Walk *walk, int atom) {
    const Stop *stop = &walk->stops[atom];
    const Atom *own = &walk->graph->atoms[atom];
    const int partner = partner_of(walk, atom);
    for (int k = 0; k < own->degree; k++)
        if (stop->slanted[k])
            return own->links[k].atom;
    for (int k = 0; k < own->degree; k++)
        if (own->links[k].atom != partner && partner_of(walk, own->links[k].atom) != NONE)
            return own->links[k].atom;
    if (stop->parent != NONE && stop->parent != partner)
        return stop->parent;
    for (int b = 0; b < stop->branch_count; b++)
        if (stop->branches[b] != partner)
            return stop->branches[b];
    return stop->closures[stop->closures[0] == partner];
}

/* Settles the slanted bonds at an end, given the rise of one substituent. The other lies opposite. */
static void settle_end(Walk *walk, int atom, int substituent, int rise) {
    const Atom *own = &walk->graph->atoms[atom];
    Stop *stop = &walk->stops[atom];
    for (int k = 0; k < own->degree; k++) {
        const int next = own->links[k].atom;
        if (!stop->slanted[k] || stop->rise[k])
            continue;
        stop->rise[k] = next == substituent ? rise : -rise;
        walk->stops[next].rise[graph_slot(walk->graph, next, atom)] = -stop->rise[k];
    }
}

/* Settles the double bond at `start`, and then all that share a slanted bond with it. */
static void settle_system(Walk *walk, int start, bool *settled, int *queue) {
    const int first = carrier_of(walk, start);
    settle_end(walk, start, first, walk->stops[first].place < walk->stops[start].place ? -1 : 1);
    queue[0] = start;
    queue[1] = first;
    for (int head = 0, tail = 2; head < tail; head += 2) {
        const int near = queue[head], substituent = queue[head + 1], ends[2] = {near, partner_of(walk, near)};
        if (settled[near])
            continue;
        const int rise = walk->stops[near].rise[graph_slot(walk->graph, near, substituent)];
        const int across = carrier_of(walk, ends[1]);
        const Side side =
            axis_side(&walk->ranking.isomer, walk->graph, walk->graph->atoms[near].axis, substituent, across);
        settle_end(walk, near, substituent, rise);
        settle_end(walk, ends[1], across, side == SIDE_CIS ? rise : -rise);
        for (int e = 0; e < 2; e++) {
            const Atom *end = &walk->graph->atoms[ends[e]];
            settled[ends[e]] = true;
            for (int k = 0; k < end->degree; k++) {
                if (walk->stops[ends[e]].slanted[k] && partner_of(walk, end->links[k].atom) != NONE) {
                    queue[tail++] = end->links[k].atom;
                    queue[tail++] = ends[e];
                }
            }
        }
    }
}

static void slant_bonds(Arena *arena, Walk *walk) {
    const int *atoms = walk->smiles.atoms, count = walk->smiles.count;
    for (const int *atom = atoms; atom < atoms + count; atom++) {
        if (partner_of(walk, *atom) == NONE)
            continue;
        const int carrier = carrier_of(walk, *atom);
        walk->stops[*atom].slanted[graph_slot(walk->graph, *atom, carrier)] = true;
        walk->stops[carrier].slanted[graph_slot(walk->graph, carrier, *atom)] = true;
    }
    bool *settled = NEW(arena, bool, walk->graph->count);
    int *queue = NEW_UNSET(arena, int, 4 * count + 2);
    for (const int *atom = atoms; atom < atoms + count; atom++)
        if (partner_of(walk, *atom) != NONE && !settled[*atom])
            settle_system(walk, *atom, settled, queue);
}

/* ---- Writing ---- */

static char *put_bond(char *out, const Walk *walk, int from, int to) {
    const Atom *atoms = walk->graph->atoms;
    const int slot = graph_slot(walk->graph, from, to), rise = walk->stops[from].rise[slot];
    const BondType type = atoms[from].links[slot].type;
    if (type == BOND_DOUBLE || type == BOND_TRIPLE)
        return stpcpy(out, type == BOND_DOUBLE ? "=" : "#");
    if (rise)
        return stpcpy(out, rise > 0 ? "/" : "\\");
    return stpcpy(out, type == BOND_SINGLE && atoms[from].aromatic && atoms[to].aromatic ? "-" : "");
}

static char *put_symbol(char *out, const Atom *atom) {
    static const char symbols[] = "H HeLiBeB C N O F NeNaMgAlSiP S ClArK CaScTiV "
                                  "CrMnFeCoNiCuZnGaGeAsSeBrKrRbSrY ZrNbMoTcRuRhPdAgCdInSnSbTe"
                                  "I XeCsBaLaCePrNdPmSmEuGdTbDyHoErTmYbLuHfTaW "
                                  "ReOsIrPtAuHgTlPbBiPoAtRnFrRaAcThPaU NpPuAmCmBkCfEsFmMdNoLr"
                                  "RfDbSgBhHsMtDsRgCnNhFlMcLvTsOg";
    _Static_assert(sizeof symbols == 2 * LAST_ELEMENT + 1, "two characters per element");
    const char *symbol = symbols + 2 * (atom->element - 1);
    *out++ = (char)(atom->aromatic ? tolower(symbol[0]) : symbol[0]);
    if (symbol[1] != ' ')
        *out++ = symbol[1];
    return out;
}

/* Whether a reader would give the bare symbol the hydrogens that the atom has. */
static bool is_usual(const Atom *atom, int hydrogens) {
    static const int valences[LAST_ELEMENT + 1] = {
        [BORON] = 3,      [CARBON] = 4, [NITROGEN] = 3, [OXYGEN] = 2,  [FLUORINE] = 1,
        [PHOSPHORUS] = 3, [SULFUR] = 2, [CHLORINE] = 1, [BROMINE] = 1, [IODINE] = 1};
    const int usual = valences[atom->element], extra = atom->valence - usual;
    const bool expands = atom->element == PHOSPHORUS || atom->element == SULFUR;
    if (!usual || atom->charge || atom->isotope || (atom->aromatic && hydrogens && atom->element != CARBON))
        return false;
    return extra == 0 || (expands && !hydrogens && (extra == 2 || extra == 4));
}

static const char *handedness(const Walk *walk, int atom) {
    const Stop *stop = &walk->stops[atom];
    int around[MAX_DEGREE + 1] = {stop->parent}, count = stop->parent != NONE;
    if (!walk->ranking.isomer.centres[atom])
        return "";
    for (int c = 0; c < stop->closure_count; c++)
        around[count++] = stop->closures[c];
    for (int b = 0; b < stop->branch_count; b++)
        around[count++] = stop->branches[b];
    /* A hydrogen or lone pair stands right after the parent, but RDKit puts a lone pair after a ring closure.
     */
    const Atom *own = &walk->graph->atoms[atom];
    const bool after_closure = !own->hydrogens && !own->pi_bonds && stop->closure_count == 1;
    const bool odd = count == 3 && (stop->parent == NONE) != after_closure;
    const Side side = centre_side(&walk->ranking.isomer, walk->graph, atom, around[0], around[1], around[2]);
    return (side == SIDE_MINUS) != odd ? "@" : "@@";
}

static char *put_atom(char *out, const Walk *walk, int index) {
    const Atom *atom = &walk->graph->atoms[index];
    const int hydrogens = unwritten_hydrogens(walk->graph, index);
    const char *mark = handedness(walk, index);
    if (!*mark && is_usual(atom, hydrogens))
        return put_symbol(out, atom);
    out += sprintf(out, atom->isotope ? "[%d" : "[", atom->isotope);
    out = stpcpy(put_symbol(out, atom), mark);
    if (hydrogens)
        out += sprintf(out, hydrogens > 1 ? "H%d" : "H", hydrogens);
    if (atom->charge)
        out += sprintf(out, atom->charge == 1 ? "+" : atom->charge == -1 ? "-" : "%+d", atom->charge);
    return stpcpy(out, "]");
}

/* A label is free again only after the atom that closes it. */
static char *put_closures(char *out, Walk *walk, int atom, bool *taken) {
    Stop *stop = &walk->stops[atom];
    for (int c = 0; c < stop->closure_count; c++) {
        const int other = stop->closures[c];
        int *label = &stop->label[graph_slot(walk->graph, atom, other)];
        if (*label) {
            out = put_bond(out, walk, atom, other);
        } else {
            while (taken[++*label]) {
            }
            taken[*label] = true;
            walk->stops[other].label[graph_slot(walk->graph, other, atom)] = *label;
        }
        out += sprintf(out, *label < 10 ? "%d" : *label < 100 ? "%%%d" : "%%(%d)", *label);
    }
    for (int c = 0; c < stop->closure_count; c++)
        if (walk->stops[stop->closures[c]].place < stop->place)
            taken[stop->label[graph_slot(walk->graph, atom, stop->closures[c])]] = false;
    return out;
}

Smiles smiles_spell(Arena *arena, const Graph *graph, const Isomer *isomer) {
    Walk walk = {ranks_find(arena, graph, isomer),
                 graph,
                 NEW(arena, Stop, graph->count),
                 {.atoms = NEW_UNSET(arena, int, graph->count)}};
    walk_depth_first(&walk);
    slant_bonds(arena, &walk);
    int closures = 0;
    for (int i = 0; i < graph->count; i++)
        closures += walk.stops[i].closure_count;
    bool *taken = NEW(arena, bool, closures + 1);
    char *out = walk.smiles.text =
        NEW(arena, char, walk.smiles.count *LONGEST_ATOM + closures * LONGEST_CLOSURE);
    for (int place = 0; place < walk.smiles.count; place++) {
        const int atom = walk.smiles.atoms[place];
        const Stop *stop = &walk.stops[atom];
        if (stop->parent != NONE) {
            const Stop *parent = &walk.stops[stop->parent];
            out = stpcpy(out, parent->branches[parent->branch_count - 1] != atom ? "(" : "");
            out = put_bond(out, &walk, stop->parent, atom);
        }
        out = put_closures(put_atom(out, &walk, atom), &walk, atom, taken);
        out = stpcpy(out, stop->branch_count == 0 && place + 1 < walk.smiles.count ? ")" : "");
    }
    return walk.smiles;
}
