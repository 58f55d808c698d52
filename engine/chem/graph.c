#include "chem/graph.h"

#include "chem/rings.h"

#include <string.h>

static void insert_link(Atom *atom, Link link) {
    int at = atom->degree++;
    for (; at > 0 && atom->links[at - 1].atom > link.atom; at--)
        atom->links[at] = atom->links[at - 1];
    atom->links[at] = link;
}

static void copy_atoms(Arena *arena, Graph *graph, const langmol_molecule *molecule, Fragment fragment) {
    int *degree = NEW(arena, int, molecule->atom_count);
    bool *on_heavy = NEW(arena, bool, molecule->atom_count);
    for (int b = 0; b < molecule->bond_count; b++) {
        const int first = molecule->bonds[b].first, second = molecule->bonds[b].second;
        degree[first]++;
        degree[second]++;
        on_heavy[first] = molecule->atoms[second].element != HYDROGEN;
        on_heavy[second] = molecule->atoms[first].element != HYDROGEN;
    }
    for (int i = 0; i < molecule->atom_count; i++)
        graph->index_of_input[i] = NONE;
    for (int light = 0; light < 2; light++) {
        graph->heavy_count = graph->count;
        for (int i = 0; i < fragment.count; i++) {
            const int input = fragment.atoms[i];
            const langmol_atom *atom = &molecule->atoms[input];
            /* Hydrides, bridging hydrogens and H2 have nothing to hang on, so they count as heavy. */
            if ((atom->element == HYDROGEN && degree[input] == 1 && on_heavy[input]) != light)
                continue;
            graph->index_of_input[input] = graph->count;
            graph->atoms[graph->count++] = (Atom){.element = atom->element,
                                                  .charge = atom->charge,
                                                  .isotope = atom->isotope,
                                                  .input = input,
                                                  .hydrogens = atom->implicit_hydrogens,
                                                  .valence = atom->implicit_hydrogens,
                                                  .axis = NONE,
                                                  .links = NEW_UNSET(arena, Link, degree[input])};
        }
    }
}

static void copy_bonds(Graph *graph, const langmol_molecule *molecule) {
    for (int b = 0; b < molecule->bond_count; b++) {
        const langmol_bond *bond = &molecule->bonds[b];
        const int ends[2] = {graph->index_of_input[bond->first], graph->index_of_input[bond->second]};
        for (int e = 0; e < 2 && ends[0] != NONE; e++) {
            Atom *atom = &graph->atoms[ends[e]];
            insert_link(atom, (Link){ends[1 - e], (BondType)bond->order, NONE});
            atom->valence += bond->order;
            atom->heavy_degree += ends[1 - e] < graph->heavy_count;
            atom->hydrogens += ends[1 - e] >= graph->heavy_count;
        }
    }
}

/* Large aromatic rings keep their Kekule bonds, which can be cis or trans. */
static void mark_aromatic(Graph *graph, const langmol_molecule *molecule) {
    for (int b = 0; b < molecule->bond_count; b++) {
        const langmol_bond *bond = &molecule->bonds[b];
        const int ends[2] = {graph->index_of_input[bond->first], graph->index_of_input[bond->second]};
        for (int e = 0; e < 2 && ends[0] != NONE; e++) {
            Atom *atom = &graph->atoms[ends[e]];
            Link *link = &atom->links[graph_slot(graph, ends[e], ends[1 - e])];
            if (bond->aromatic && link->ring != NONE && link_ring_size(graph, link) <= LARGEST_FLAT_RING) {
                link->type = BOND_AROMATIC;
                atom->aromatic = true;
            } else {
                atom->pi_bonds += bond->order - 1;
            }
        }
    }
}

static void count_hops(Arena *arena, Graph *graph) {
    const int n = graph->count;
    int *queue = NEW_UNSET(arena, int, n);
    graph->hops = memset(NEW_UNSET(arena, uint8_t, n * n), FAR_HOPS, (size_t)n * n);
    for (int start = 0; start < n; start++) {
        uint8_t *hops = &graph->hops[start * n];
        hops[start] = 0;
        queue[0] = start;
        for (int head = 0, tail = 1; head < tail && hops[queue[head]] < FAR_HOPS - 1; head++) {
            const Atom *atom = &graph->atoms[queue[head]];
            for (int k = 0; k < atom->degree; k++) {
                const int next = atom->links[k].atom;
                if (hops[next] == FAR_HOPS) {
                    hops[next] = (uint8_t)(hops[queue[head]] + 1);
                    queue[tail++] = next;
                }
            }
        }
    }
}

bool graph_is_acyl(const Graph *graph, int atom) {
    const Atom *carbon = &graph->atoms[atom];
    for (int k = 0; k < carbon->heavy_degree && carbon->element == CARBON; k++) {
        const int element = graph->atoms[carbon->links[k].atom].element;
        if (carbon->links[k].type == BOND_DOUBLE &&
            (element == OXYGEN || element == SULFUR || element == NITROGEN))
            return true;
    }
    return false;
}

static bool is_flat_amide(const Graph *graph, const Atom *nitrogen) {
    if (nitrogen->ring_size == 3 || nitrogen->ring_bonds == 3)
        return false;
    for (int k = 0; k < nitrogen->heavy_degree; k++)
        if (graph_is_acyl(graph, nitrogen->links[k].atom))
            return true;
    return false;
}

/* Electron-pair repulsion rules, with conjugation flattening the first row. */
static Shape shape_of(const Graph *graph, const Atom *atom) {
    const int degree = atom->heavy_degree + atom->hydrogens;
    if (degree <= 1)
        return SHAPE_TERMINAL;
    const int unshared = valence_electrons(atom->element) - atom->charge - atom->valence;
    const int lone_pairs = max_int(unshared, 0) / 2;
    if (valence_electrons(atom->element) < 3 || degree + lone_pairs > 4)
        return SHAPE_COMPLEX;
    if (degree == 4)
        return SHAPE_TETRAHEDRAL;
    if (degree == 2)
        return (unshared <= 0 || (atom->pi_bonds >= 2 && unshared < 2)) && !atom->aromatic ? SHAPE_LINEAR
                                                                                           : SHAPE_BENT;
    const bool first_row = atom->element <= FLUORINE;
    if (lone_pairs == 0 || (first_row && (atom->aromatic || atom->pi_bonds || is_flat_amide(graph, atom))))
        return SHAPE_PLANAR;
    return first_row ? SHAPE_INVERTING : SHAPE_PYRAMIDAL;
}

int graph_other_neighbour(const Graph *graph, int atom, int other) {
    for (int k = 0; k < graph->atoms[atom].degree; k++)
        if (graph->atoms[atom].links[k].atom != other)
            return graph->atoms[atom].links[k].atom;
    return NONE;
}

static bool can_end_axis(const Atom *atom) {
    return (atom->shape == SHAPE_PLANAR || atom->shape == SHAPE_BENT) && atom->degree > 1 &&
           atom->axis == NONE;
}

static void find_axes(Arena *arena, Graph *graph) {
    graph->axes = NEW_UNSET(arena, Axis, graph->heavy_count / 2);
    for (int begin = 0; begin < graph->heavy_count; begin++) {
        Atom *atom = &graph->atoms[begin];
        for (int k = 0; k < atom->heavy_degree && can_end_axis(atom); k++) {
            if (atom->links[k].type != BOND_DOUBLE)
                continue;
            const int inner = atom->links[k].atom;
            int previous = begin, end = inner, bonds = 1;
            for (; graph->atoms[end].shape == SHAPE_LINEAR && graph->atoms[end].degree == 2; bonds++) {
                const int next = graph_other_neighbour(graph, end, previous);
                previous = end;
                end = next;
            }
            if (end == begin || !can_end_axis(&graph->atoms[end]) ||
                graph_link(graph, previous, end)->type != BOND_DOUBLE)
                continue;
            atom->axis = graph->atoms[end].axis = graph->axis_count;
            graph->axes[graph->axis_count++] = (Axis){{graph_other_neighbour(graph, begin, inner), begin, end,
                                                       graph_other_neighbour(graph, end, previous)},
                                                      {inner, previous},
                                                      bonds % 2 == 0};
        }
    }
}

Graph *graph_build(Arena *arena, const langmol_molecule *molecule, Fragment fragment) {
    Graph *graph = NEW(arena, Graph, 1);
    graph->atoms = NEW_UNSET(arena, Atom, fragment.count);
    graph->index_of_input = NEW_UNSET(arena, int, molecule->atom_count);
    copy_atoms(arena, graph, molecule, fragment);
    copy_bonds(graph, molecule);
    count_hops(arena, graph);
    rings_perceive(arena, graph);
    mark_aromatic(graph, molecule);
    for (int i = 0; i < graph->count; i++)
        graph->atoms[i].shape = shape_of(graph, &graph->atoms[i]);
    find_axes(arena, graph);
    return graph;
}

bool graph_is_modelled(const Graph *graph) {
    for (int i = 0; i < graph->heavy_count && graph->count > 1; i++) {
        const Atom *atom = &graph->atoms[i];
        if (!element_token(atom->element) || atom->element == HYDROGEN || atom->shape == SHAPE_COMPLEX)
            return false;
    }
    return true;
}

float typical_length(const Graph *graph, int a, int b) {
    static const float shortening[] = {
        [BOND_SINGLE] = 0, [BOND_DOUBLE] = 0.18f, [BOND_TRIPLE] = 0.32f, [BOND_AROMATIC] = 0.12f};
    if (graph->atoms[a].element == HYDROGEN && graph->atoms[b].element == HYDROGEN)
        return 0.73f;
    return covalent_radius(graph->atoms[a].element) + covalent_radius(graph->atoms[b].element) -
           shortening[graph_link(graph, a, b)->type];
}

static float small_ring_angle(int size, Shape shape) {
    return (size == 3 ? 60.f : size == 4 ? 89.f : shape == SHAPE_TETRAHEDRAL ? 104.f : 108.f) * DEGREE;
}

float typical_angle(const Graph *graph, int a, int centre, int b) {
    const Atom *atom = &graph->atoms[centre];
    const int ring = graph_shared_ring(graph, a, b);
    const bool heavier = atom->element > FLUORINE;
    if (ring && ring <= 5 && graph_link(graph, centre, a)->ring != NONE &&
        graph_link(graph, centre, b)->ring != NONE)
        return small_ring_angle(ring, atom->shape) * (!heavier ? 1 : ring == 3 ? 0.8f : 0.86f);
    const int strain = atom->ring_size && atom->ring_size <= 5 ? 6 - atom->ring_size : 0;
    switch (atom->shape) {
    case SHAPE_LINEAR:
        return PI;
    case SHAPE_PLANAR:
        return strain ? PI - small_ring_angle(atom->ring_size, atom->shape) / 2 : 120 * DEGREE;
    case SHAPE_BENT:
        return (heavier ? 100.f : atom->pi_bonds || atom->aromatic ? 117.f : 112.f) * DEGREE;
    case SHAPE_PYRAMIDAL:
        return 101 * DEGREE;
    default:
        return (109.5f + 2.5f * (float)strain + (atom->shape == SHAPE_INVERTING ? 3.f : 0.f)) * DEGREE;
    }
}

float typical_span(const Graph *graph, int a, int centre, int b) {
    const float first = typical_length(graph, a, centre), second = typical_length(graph, b, centre);
    return sqrtf(square(first) + square(second) -
                 2 * first * second * cosf(typical_angle(graph, a, centre, b)));
}
