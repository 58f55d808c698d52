#include "chem/canonical.h"

#include "base/error.h"

#include <string.h>

enum { MOST_TIES_TRIED = 24 };

static int count_colours(const uint64_t *colours, int count, uint64_t *table, size_t slots) {
    memset(table, 0, slots * sizeof *table);
    int distinct = 0;
    for (int i = 0; i < count; i++) {
        size_t at = colours[i] % slots;
        while (table[at] && table[at] != colours[i])
            at = (at + 1) % slots;
        distinct += !table[at];
        table[at] = colours[i];
    }
    return distinct;
}

/* The neighbours other than `excluded`, by colour. Returns false if two have the same. */
static bool order_neighbours(int *ordered, const Atom *atom, int excluded, const uint64_t *colours) {
    for (int k = 0, count = 0; k < atom->degree; k++) {
        const int next = atom->links[k].atom;
        if (next == excluded)
            continue;
        int at = count++;
        for (; at > 0 && colours[ordered[at - 1]] >= colours[next]; at--) {
            if (colours[ordered[at - 1]] == colours[next])
                return false;
            ordered[at] = ordered[at - 1];
        }
        ordered[at] = next;
    }
    return true;
}

/* The atom's stereo in terms of colours, once they tell its neighbours apart. */
static uint64_t stereo_colour(const Graph *graph, const Isomer *isomer, int atom, const uint64_t *colours) {
    const Atom *own = &graph->atoms[atom];
    int near[MAX_DEGREE] = {0}, far[MAX_DEGREE] = {0};
    if (isomer->centres[atom] && order_neighbours(near, own, NONE, colours))
        return centre_side(isomer, graph, atom, near[0], near[1], near[2]);
    if (own->axis == NONE || !isomer->axes[own->axis])
        return 0;
    const Axis *axis = &graph->axes[own->axis];
    if (!order_neighbours(near, &graph->atoms[axis->atoms[1]], axis->inner[0], colours) ||
        !order_neighbours(far, &graph->atoms[axis->atoms[2]], axis->inner[1], colours))
        return 0;
    return axis_side(isomer, graph, own->axis, near[0], far[0]);
}

int colours_refine(Arena *arena, uint64_t *colours, const Graph *graph, int count, const Isomer *isomer) {
    const ArenaMark mark = arena_mark(arena);
    const size_t slots = 2 * (size_t)count + 1;
    uint64_t *next = NEW_UNSET(arena, uint64_t, count), *table = NEW_UNSET(arena, uint64_t, slots);
    int distinct = 0;
    for (int before = -1; distinct > before;) {
        for (int i = 0; i < count; i++) {
            const Atom *atom = &graph->atoms[i];
            uint64_t around = isomer ? stereo_colour(graph, isomer, i, colours) : 0;
            for (int k = 0; k < atom->degree && atom->links[k].atom < count; k++)
                around += hash_pair(colours[atom->links[k].atom], isomer ? atom->links[k].type : 0);
            next[i] = hash_pair(colours[i], around) | 1;
        }
        memcpy(colours, next, (size_t)count * sizeof *next);
        before = distinct;
        distinct = count_colours(colours, count, table, slots);
    }
    arena_release(arena, mark);
    return distinct;
}

static uint64_t *initial_colours(Arena *arena, const Graph *graph) {
    uint64_t *colours = NEW_UNSET(arena, uint64_t, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const Atom *atom = &graph->atoms[i];
        /* Distances separate the atoms of cages that look alike from nearby. */
        int description[] = {atom->element,   atom->charge,     atom->isotope,
                             atom->ring_size, atom->ring_bonds, 0};
        for (int j = 0; j < graph->heavy_count; j++)
            description[COUNT_OF(description) - 1] += graph_hops(graph, i, j) * graph_hops(graph, i, j);
        colours[i] = hash_bytes(description, sizeof description);
    }
    return colours;
}

static uint64_t sum_of(const uint64_t *colours, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += colours[i];
    return sum;
}

static Ranked *rank_by_colour(Arena *arena, const uint64_t *colours, int count) {
    Ranked *ranked = NEW_UNSET(arena, Ranked, count);
    for (int i = 0; i < count; i++)
        ranked[i] = (Ranked){(double)(colours[i] >> 11), i};
    sort_ranked(ranked, count);
    return ranked;
}

/* Singles out one of a set of like heavy atoms, or returns false if none is left. With stereo
 * they may be mirror images and not the same, so each is tried. */
static bool break_tie(Arena *arena, uint64_t *colours, const Graph *graph, const Isomer *isomer,
                      bool has_stereo) {
    const int n = graph->count, heavy = graph->heavy_count;
    const Ranked *ranked = rank_by_colour(arena, colours, heavy);
    int first = 0;
    while (first + 1 < heavy && ranked[first].key != ranked[first + 1].key)
        first++;
    if (first + 1 >= heavy)
        return false;
    const uint64_t *tied = COPY(arena, uint64_t, colours, n);
    const int end = min_int(heavy, first + (has_stereo ? MOST_TIES_TRIED : 1));
    for (int r = first; r < end && ranked[r].key == ranked[first].key; r++) {
        uint64_t *trial = COPY(arena, uint64_t, tied, n);
        trial[ranked[r].index]++;
        colours_refine(arena, trial, graph, n, isomer);
        if (r == first || sum_of(trial, n) < sum_of(colours, n))
            memcpy(colours, trial, (size_t)n * sizeof *trial);
    }
    return true;
}

langmol_status canonical_build(Arena *arena, Canonical *canonical, const langmol_molecule *molecule,
                               Fragment fragment, langmol_error *error) {
    const Graph *draft = graph_build(arena, molecule, fragment);
    const int n = draft->count;
    Isomer isomer;
    TRY(isomer_from_marks(arena, &isomer, draft, molecule, error));
    uint64_t *colours = initial_colours(arena, draft);
    colours_refine(arena, colours, draft, n, &isomer);
    const uint64_t *classes = COPY(arena, uint64_t, colours, n);
    const ArenaMark mark = arena_mark(arena);
    while (break_tie(arena, colours, draft, &isomer, molecule->stereo_count > 0))
        arena_release(arena, mark);

    const Ranked *ranked = rank_by_colour(arena, colours, n);
    const Fragment ordered = {n, NEW_UNSET(arena, int, n)};
    for (int i = 0; i < n; i++)
        ordered.atoms[i] = draft->atoms[ranked[i].index].input;
    const Graph *graph = graph_build(arena, molecule, ordered);
    *canonical =
        (Canonical){.graph = graph, .classes = NEW_UNSET(arena, uint64_t, n), .identity = sum_of(colours, n)};
    for (int i = 0; i < n; i++)
        canonical->classes[i] = classes[draft->index_of_input[graph->atoms[i].input]];
    return isomer_from_marks(arena, &canonical->isomer, graph, molecule, error);
}
