#include "model/features.h"

enum { ATOM_ROWS = 80, MOST_HOPS = 13, BOND_RELATIONS = MOST_HOPS + 1, RING_RELATIONS = BOND_RELATIONS + 4 };

/* Lays features out one after another in a table. */
typedef struct {
    int *rows;
    int offset;
} Numbering;

static void put(Numbering *numbering, int value, int values) {
    *numbering->rows++ = numbering->offset + clamp_int(value, 0, values - 1);
    numbering->offset += values;
}

enum { RING_CLASSES = 9 };

static int ring_class(int size) {
    return size == 0 ? 0 : size <= 8 ? size - 2 : size <= 11 ? 7 : 8;
}

void atom_features(int *rows, const Graph *graph, int atom, langmol_source source) {
    const Atom *own = &graph->atoms[atom];
    Numbering numbering = {rows, 0};
    put(&numbering, element_token(own->element), ELEMENT_TOKENS);
    put(&numbering, own->heavy_degree, 5);
    put(&numbering, own->hydrogens, 4);
    put(&numbering, own->charge + 1, 3);
    put(&numbering, own->aromatic, 2);
    put(&numbering, ring_class(own->ring_size), RING_CLASSES);
    put(&numbering, own->ring_bonds - 1, 4);
    put(&numbering, own->pi_bonds, 3);
    put(&numbering, (int)own->shape, SHAPES);
    put(&numbering, (int)source, SOURCES);
    put(&numbering, own->axis != NONE, 2);
}

void placement_features(int *rows, const Graph *graph, const Placement *placement) {
    const Link none = {.ring = NONE};
    const Link *own =
        placement->parent == NONE ? &none : graph_link(graph, placement->parent, placement->atom);
    const Link *behind =
        placement->behind == NONE ? &none : graph_link(graph, placement->parent, placement->behind);
    Numbering numbering = {rows, ATOM_ROWS};
    put(&numbering, (int)placement->role * SIDES + (int)placement->side, ROLES * SIDES);
    put(&numbering, placement->is_token, 2);
    put(&numbering, placement->atom >= graph->heavy_count, 2);
    put(&numbering, (int)own->type, BOND_AROMATIC + 1);
    put(&numbering, (int)behind->type, BOND_AROMATIC + 1);
    put(&numbering, ring_class(link_ring_size(graph, own)), RING_CLASSES);
    put(&numbering, ring_class(link_ring_size(graph, behind)), RING_CLASSES);
    put(&numbering,
        placement->behind == NONE ? 0
                                  : ring_class(graph_shared_ring(graph, placement->atom, placement->behind)),
        RING_CLASSES);
    put(&numbering,
        placement->reference == NONE
            ? 0
            : ring_class(graph_shared_ring(graph, placement->atom, placement->reference)),
        RING_CLASSES);
    put(&numbering, placement->atoms_to_close, 20);
}

int relation_of(const Graph *graph, int a, int b) {
    const int hops = min_int(graph_hops(graph, a, b), MOST_HOPS), ring = graph_shared_ring(graph, a, b);
    if (hops == 0)
        return 0;
    const int type = hops == 1 ? (int)graph_link(graph, a, b)->type : 0;
    if (!ring)
        return hops == 1 ? BOND_RELATIONS + type - 1 : hops;
    /* Rings of 3, 4, 5, 6 and more; in each a single, double or aromatic bond, or 2, 3, 4 and more hops. */
    const int inside = hops > 1 ? min_int(hops, 5) + 1 : type == BOND_AROMATIC ? 2 : type != BOND_SINGLE;
    return RING_RELATIONS + 7 * (min_int(ring, 7) - 3) + inside;
}

int relation_hops(int relation) {
    if (relation < RING_RELATIONS)
        return relation < BOND_RELATIONS ? relation : 1;
    return max_int((relation - RING_RELATIONS) % 7 - 1, 1);
}
