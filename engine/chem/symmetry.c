#include "chem/symmetry.h"

#include "chem/canonical.h"

#include <string.h>

enum { MOST_ORDERS = 512, TRIALS_PER_ORDER = 4000 };

typedef struct {
    Coloured from, to;
    int *sequence, *parent; /* atoms breadth first, each with an earlier neighbour or else itself */
    int *image;
    bool *taken, *merged;
    long trials_left;
    int most;
    Symmetry found;
} Search;

/* Bond orders and charges are left out at end atoms, which makes those of carboxyl, nitro and amidine groups
 * alike. */
static uint64_t *skeleton_colours(Arena *arena, const Graph *graph) {
    uint64_t *colours = NEW_UNSET(arena, uint64_t, graph->heavy_count);
    for (int i = 0; i < graph->heavy_count; i++) {
        const Atom *atom = &graph->atoms[i];
        const bool resonant =
            atom->heavy_degree == 1 && (atom->element == NITROGEN || atom->element == OXYGEN);
        colours[i] = hash_pair((uint64_t)atom->element,
                               resonant || atom->aromatic ? 0 : (uint64_t)atom->hydrogens + 1);
    }
    colours_refine(arena, colours, graph, graph->heavy_count, NULL);
    return colours;
}

static bool can_map(const Search *search, int atom, int image) {
    if (search->taken[image] || search->from.colours[atom] != search->to.colours[image])
        return false;
    const Atom *own = &search->from.graph->atoms[atom];
    for (int k = 0; k < own->heavy_degree; k++) {
        const int mapped = search->image[own->links[k].atom];
        if (mapped != NONE && graph_hops(search->to.graph, image, mapped) != 1)
            return false;
    }
    return true;
}

static void extend(Search *search, int depth) { // NOLINT(misc-no-recursion): one level per heavy atom
    Symmetry *found = &search->found;
    if (depth == found->points) {
        memcpy(found->orders + found->order_count++ * found->points, search->image,
               sizeof(int) * found->points);
        return;
    }
    const int atom = search->sequence[depth];
    const int parent = search->parent[atom];
    const Atom *beside = parent != atom ? &search->to.graph->atoms[search->image[parent]] : NULL;
    const int choices = beside ? beside->heavy_degree : found->points;
    for (int c = 0; c < choices && found->order_count < search->most && search->trials_left-- > 0; c++) {
        const int image = beside ? beside->links[c].atom : c;
        if (!can_map(search, atom, image) || (!beside && found->group[image] != image))
            continue;
        search->image[atom] = image;
        search->taken[image] = true;
        extend(search, depth + 1);
        search->image[atom] = NONE;
        search->taken[image] = false;
        if (search->merged[atom] && beside)
            break; /* the other choices are the same point */
    }
}

/* Merges every set of at least `least` like end atoms on one atom. */
static void merge_ends(Search *search, int least) {
    const Graph *graph = search->from.graph;
    for (int i = 0; i < graph->heavy_count; i++) {
        int like = 0, first = i;
        const Atom *centre =
            graph->atoms[i].heavy_degree == 1 ? &graph->atoms[graph->atoms[i].links[0].atom] : NULL;
        for (int k = 0; centre && k < centre->heavy_degree; k++) {
            if (search->from.colours[centre->links[k].atom] == search->from.colours[i]) {
                like++;
                first = min_int(first, centre->links[k].atom);
            }
        }
        search->merged[i] = like >= least;
        search->found.group[i] = search->merged[i] ? first : i;
    }
}

static void order_breadth_first(Search *search) {
    const int n = search->found.points;
    for (int head = 0, tail = 0, root = 0; head < n; head++) {
        for (; head == tail; root++)
            if (search->parent[root] == NONE)
                search->sequence[tail++] = search->parent[root] = root;
        const Atom *atom = &search->from.graph->atoms[search->sequence[head]];
        for (int k = 0; k < atom->heavy_degree; k++) {
            const int next = atom->links[k].atom;
            if (search->parent[next] == NONE) {
                search->parent[next] = search->sequence[head];
                search->sequence[tail++] = next;
            }
        }
    }
}

Symmetry symmetry_search(Arena *arena, Coloured from, Coloured to, int least_merged, int most) {
    const int n = from.graph->heavy_count;
    Search search = {.from = from,
                     .to = to,
                     .sequence = NEW_UNSET(arena, int, n),
                     .parent = NEW_UNSET(arena, int, n),
                     .image = NEW_UNSET(arena, int, n),
                     .taken = NEW(arena, bool, n),
                     .merged = NEW(arena, bool, n),
                     .trials_left = (long)TRIALS_PER_ORDER * max_int(most, MOST_ORDERS),
                     .most = most,
                     .found = {n, 0, NEW_UNSET(arena, int, most *n), NEW_UNSET(arena, int, n), false}};
    for (int i = 0; i < n; i++)
        search.image[i] = search.parent[i] = NONE;
    order_breadth_first(&search);
    merge_ends(&search, least_merged);
    extend(&search, 0);
    search.found.complete = search.found.order_count < most && search.trials_left >= 0;
    return search.found;
}

Symmetry symmetry_find(Arena *arena, const Graph *graph, int few) {
    const Coloured own = {graph, skeleton_colours(arena, graph)};
    Symmetry found = symmetry_search(arena, own, own, MERGE_NONE, few + 1);
    if (found.order_count > few)
        found = symmetry_search(arena, own, own, 3, few + 1);
    if (found.order_count > few)
        found = symmetry_search(arena, own, own, 2, MOST_ORDERS);
    if (found.order_count == 0)
        for (int i = 0, *order = found.orders + found.order_count++; i < found.points; i++)
            order[i] = i;
    return found;
}

void symmetry_points(const Symmetry *symmetry, Vec3 *points, const Vec3 *xyz) {
    const int n = symmetry->points;
    int members[LANGMOL_MAX_ATOMS];
    Vec3 mean = {0};
    for (int i = 0; i < n; i++) {
        const int first = symmetry->group[i];
        points[first] = first == i ? xyz[i] : vec_add(points[first], xyz[i]);
        members[first] = first == i ? 1 : members[first] + 1;
        mean = vec_along(mean, xyz[i], 1 / (float)n);
    }
    for (int i = 0; i < n; i++)
        points[i] = symmetry->group[i] == i ? vec_sub(vec_scale(points[i], 1 / (float)members[i]), mean)
                                            : points[symmetry->group[i]];
}
