#include "text/ranks.h"

#include "chem/canonical.h"

enum { OWN_TRAITS = 6 };

/* What tells an atom from the others of its cell: its own traits, then its bonds, highest first. */
typedef struct {
    uint32_t traits[OWN_TRAITS + MAX_DEGREE];
} Key;

/* Atoms that are alike so far form a cell of `order`, and their rank is where it starts. */
typedef struct {
    Ranking ranking;
    int count, waiting_count;
    int *order, *size, *waiting; /* the last is a stack of cells that may split */
    bool *is_waiting, *touched;
    Key *keys;
} Partition;

int unwritten_hydrogens(const Graph *graph, int atom) {
    const Atom *own = &graph->atoms[atom];
    int count = own->hydrogens;
    for (int k = own->heavy_degree; k < own->degree; k++)
        count -= atom_is_written(graph, own->links[k].atom);
    return count;
}

/* The pairs of neighbours that are alike, or NONE if no marks elsewhere could tell them apart. */
static int like_pairs(const Graph *graph, const uint64_t *classes, int atom, int excluded) {
    const Atom *own = &graph->atoms[atom];
    int pairs = 0;
    for (const Link *a = own->links; a < own->links + own->degree; a++) {
        for (const Link *b = own->links; b < a; b++) {
            if (a->atom == excluded || b->atom == excluded || classes[a->atom] != classes[b->atom])
                continue;
            if (a->ring == NONE || b->ring == NONE)
                return NONE;
            pairs++;
        }
    }
    return pairs < 3 ? pairs : NONE;
}

static bool axis_can_be_marked(const Graph *graph, const uint64_t *classes, const Axis *axis) {
    const int ring = axis_ring_size(graph, axis);
    bool can = axis->inner[0] == axis->atoms[2] && (!ring || ring > LARGEST_FLAT_RING);
    for (int end = 0; end < 2; end++)
        can &= axis->atoms[3 * end] < graph->heavy_count &&
               like_pairs(graph, classes, axis->atoms[1 + end], axis->inner[end]) == 0;
    return can;
}

static Isomer stereogenic_part(Arena *arena, const Graph *graph, const Isomer *isomer) {
    uint64_t *classes = NEW_UNSET(arena, uint64_t, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const Atom *atom = &graph->atoms[i];
        const int traits[] = {atom->element, atom->charge, atom->isotope, atom->hydrogens};
        classes[i] = hash_bytes(traits, sizeof traits);
    }
    colours_refine(arena, classes, graph, graph->count, isomer);
    int *pairs = NEW_UNSET(arena, int, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const Atom *atom = &graph->atoms[i];
        const bool can = isomer->centres[i] && atom->degree >= 3 && unwritten_hydrogens(graph, i) <= 1 &&
                         (atom->shape == SHAPE_TETRAHEDRAL || atom->shape == SHAPE_PYRAMIDAL);
        pairs[i] = can ? like_pairs(graph, classes, i, NONE) : NONE;
    }
    const Isomer part = isomer_copy(arena, graph, isomer);
    for (int i = 0; i < graph->count; i++) {
        /* An atom between like halves of a ring is cis or trans to another such atom. */
        bool marked = pairs[i] == 0;
        for (int j = 0; j < graph->count && pairs[i] > 0; j++)
            marked |= j != i && pairs[j] > 0 && graph_shared_ring(graph, i, j);
        part.centres[i] = marked ? part.centres[i] : SIDE_OPEN;
    }
    for (int a = 0; a < graph->axis_count; a++)
        part.axes[a] = axis_can_be_marked(graph, classes, &graph->axes[a]) ? part.axes[a] : SIDE_OPEN;
    return part;
}

/* The neighbours but `excluded`, highest rank first. Returns the place of the first tie, or NONE. */
static int sort_neighbours(int *sorted, const Ranking *ranking, int atom, int excluded) {
    const Atom *own = &ranking->graph->atoms[atom];
    int count = 0;
    for (int k = 0; k < own->degree; k++) {
        const int next = own->links[k].atom;
        if (next == excluded)
            continue;
        int at = count++;
        for (; at > 0 && ranking->rank[sorted[at - 1]] < ranking->rank[next]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    for (int k = 0; k + 1 < count; k++)
        if (ranking->rank[sorted[k]] == ranking->rank[sorted[k + 1]])
            return k;
    return NONE;
}

static Side side_of_sorted(const Ranking *ranking, int centre, const int *sorted) {
    return centre_side(&ranking->isomer, ranking->graph, centre, sorted[0], sorted[1], sorted[2]);
}

/* These two give 0 for no mark, 1 for a mark that the ranks cannot express yet, and else more. */
static uint32_t centre_trait(const Ranking *ranking, int centre) {
    int sorted[MAX_DEGREE] = {0};
    if (!ranking->isomer.centres[centre])
        return 0;
    return sort_neighbours(sorted, ranking, centre, NONE) != NONE
               ? 1
               : 1 + side_of_sorted(ranking, centre, sorted);
}

static uint32_t bond_trait(const Ranking *ranking, int atom, const Link *link) {
    const int axis = ranking->graph->atoms[atom].axis;
    int near[MAX_DEGREE] = {0}, far[MAX_DEGREE] = {0};
    if (link->type != BOND_DOUBLE || axis == NONE || !ranking->isomer.axes[axis])
        return 0;
    if (sort_neighbours(near, ranking, atom, link->atom) != NONE ||
        sort_neighbours(far, ranking, link->atom, atom) != NONE)
        return 1;
    return axis_side(&ranking->isomer, ranking->graph, axis, near[0], far[0]);
}

static Key key_of(const Ranking *ranking, int index) {
    const Atom *atom = &ranking->graph->atoms[index];
    Key key = {{0, atom->element, atom->isotope, unwritten_hydrogens(ranking->graph, index),
                (uint32_t)atom->charge, centre_trait(ranking, index)}};
    uint32_t *bonds = key.traits + OWN_TRAITS;
    for (const Link *link = atom->links; link < atom->links + atom->degree; link++) {
        if (ranking->rank[link->atom] == NONE)
            continue;
        const uint32_t bond =
            link->type << 24 | bond_trait(ranking, index, link) << 16 | ranking->rank[link->atom];
        uint32_t at = key.traits[0]++;
        for (; at > 0 && bonds[at - 1] < bond; at--)
            bonds[at] = bonds[at - 1];
        bonds[at] = bond;
    }
    return key;
}

static int compare_keys(const Key *a, const Key *b) {
    for (int t = 0; t < COUNT_OF(a->traits); t++)
        if (a->traits[t] != b->traits[t])
            return a->traits[t] < b->traits[t] ? -1 : 1;
    return 0;
}

/* The cells beside atoms whose rank has changed have to be looked at again. */
static void wake_neighbours(Partition *partition, int first, int end) {
    const Ranking *ranking = &partition->ranking;
    for (int at = first; at < end; at++) {
        const Atom *atom = &ranking->graph->atoms[partition->order[at]];
        for (int k = 0; k < atom->degree; k++)
            if (ranking->rank[atom->links[k].atom] != NONE)
                partition->touched[ranking->rank[atom->links[k].atom]] = true;
    }
    for (int cell = 0; cell < partition->count && first < end; cell++) {
        if (partition->touched[cell] && partition->size[cell] > 1 && !partition->is_waiting[cell]) {
            partition->is_waiting[cell] = true;
            partition->waiting[partition->waiting_count++] = cell;
        }
        partition->touched[cell] = false;
    }
}

static void split(Partition *partition, int cell) {
    int *order = partition->order;
    Key *keys = partition->keys;
    const int end = cell + partition->size[cell];
    for (int i = cell; i < end; i++) {
        const int atom = order[i];
        keys[atom] = key_of(&partition->ranking, atom);
        int at = i;
        for (; at > cell && compare_keys(&keys[order[at - 1]], &keys[atom]) > 0; at--)
            order[at] = order[at - 1];
        order[at] = atom;
    }
    for (int i = cell, start = cell; i < end; i++) {
        start = compare_keys(&keys[order[start]], &keys[order[i]]) ? i : start;
        partition->ranking.rank[order[i]] = start;
        partition->size[start] = i + 1 - start;
    }
    wake_neighbours(partition, cell + partition->size[cell], end);
}

static void refine(Partition *partition) {
    while (partition->waiting_count > 0) {
        const int cell = partition->waiting[--partition->waiting_count];
        partition->is_waiting[cell] = false;
        split(partition, cell);
    }
}

static void single_out(Partition *partition, int atom) {
    const int cell = partition->ranking.rank[atom], last = cell + --partition->size[cell];
    int at = cell;
    while (partition->order[at] != atom)
        at++;
    partition->order[at] = partition->order[last];
    partition->order[last] = atom;
    partition->ranking.rank[atom] = last;
    partition->size[last] = 1;
    wake_neighbours(partition, last, last + 1);
    refine(partition);
}

/* Like neighbours of a mark are mirror images, so its handedness chooses between them. Others are the same.
 */
static int atom_to_single_out(const Partition *partition) {
    const Ranking *ranking = &partition->ranking;
    for (int i = 0; i < partition->count; i++) {
        const int centre = partition->order[i];
        int sorted[MAX_DEGREE] = {0};
        const int tie =
            ranking->isomer.centres[centre] ? sort_neighbours(sorted, ranking, centre, NONE) : NONE;
        if (tie != NONE)
            return sorted[tie + (side_of_sorted(ranking, centre, sorted) == SIDE_PLUS)];
    }
    for (int cell = 0; cell < partition->count; cell++)
        if (partition->size[cell] > 1)
            return partition->order[cell + partition->size[cell] - 1];
    return NONE;
}

Ranking ranks_find(Arena *arena, const Graph *graph, const Isomer *isomer) {
    const int n = graph->count;
    Partition partition = {.ranking = {graph, stereogenic_part(arena, graph, isomer), NEW(arena, int, n)},
                           .order = NEW(arena, int, n),
                           .size = NEW(arena, int, n),
                           .waiting = NEW(arena, int, n),
                           .is_waiting = NEW(arena, bool, n),
                           .touched = NEW(arena, bool, n),
                           .keys = NEW_UNSET(arena, Key, n)};
    for (int i = 0; i < n; i++) {
        if (atom_is_written(graph, i))
            partition.order[partition.count++] = i;
        else
            partition.ranking.rank[i] = NONE;
    }
    partition.size[0] = partition.count;
    split(&partition, 0);
    refine(&partition);
    for (int atom; (atom = atom_to_single_out(&partition)) != NONE;)
        single_out(&partition, atom);
    return partition.ranking;
}
