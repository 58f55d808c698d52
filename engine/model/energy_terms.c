#include "model/energy_terms.h"

#include "model/features.h"

#include <string.h>

static const struct {
    int indices, sides;
    int roles[TERM_ATOMS];
    int relation_slots[TERM_ATOMS];
} KINDS[TERM_KINDS] = {
    [TERM_BOND] = {2, 1, {0, 0}, {0}},
    [TERM_ANGLE] = {2, 2, {1, 2, 3}, {1, 2, 3}},
    [TERM_TORSION] = {5, 2, {4, 5, 6, 7}, {4, 5, 6, 7}},
    [TERM_CENTRE] = {3, 1, {8, 9, 9, 9}, {8, 8, 8}},
    [TERM_PAIR] = {2, 1, {0, 0}, {0}},
    [TERM_FACING] = {3, 1, {1, 2}, {1}},
};

typedef struct {
    const Graph *graph;
    EnergyTerms *lists;
    int *first_link; /* per atom: where its links start in `arms` */
    int *arms;
    int *first_angle; /* per atom */
} Lister;

/* Returns the term's parameters. Until the arrays exist, terms are only counted. */
static float *add_term(const Lister *lister, TermKind kind, const int *indices, float spare[LANES]) {
    EnergyTerms *list = &lister->lists[kind];
    const int t = list->count++;
    if (!list->indices)
        return spare;
    memcpy(list->indices + t * KINDS[kind].indices, indices, sizeof(int) * KINDS[kind].indices);
    return tensor_row(list->parameters, t);
}

/* `pairs` are positions in `atoms`, whose relations describe the term. */
static void describe(const Lister *lister, TermKind kind, const int *atoms, int atom_count,
                     const int (*pairs)[2], int pair_count) {
    EnergyTerms *list = &lister->lists[kind];
    const int first = list->descriptions++ * TERM_ATOMS,
              roles = (int)kind < BONDED_KINDS ? BONDED_ROLES : UNBONDED_ROLES;
    for (int k = 0; k < TERM_ATOMS && list->indices; k++) {
        list->roles[first + k] = k < atom_count ? atoms[k] * roles + KINDS[kind].roles[k] : NONE;
        list->relations[first + k] =
            k < pair_count ? KINDS[kind].relation_slots[k] * RELATIONS +
                                 relation_of(lister->graph, atoms[pairs[k][0]], atoms[pairs[k][1]])
                           : NONE;
    }
}

static void describe_pair(const Lister *lister, TermKind kind, int a, int b) {
    describe(lister, kind, (int[]){a, b}, 2, (const int[][2]){{0, 1}}, 1);
}

static int arm_index(const Lister *lister, int from, int to) {
    return lister->arms[lister->first_link[from] + graph_slot(lister->graph, from, to)];
}

static int angle_index(const Lister *lister, int a, int centre, int b) {
    const int k = graph_slot(lister->graph, centre, a), l = graph_slot(lister->graph, centre, b),
              later = max_int(k, l);
    return lister->first_angle[centre] + later * (later - 1) / 2 + min_int(k, l);
}

static void list_bonds(const Lister *lister, int a) {
    static const float stiffness[] = {
        [BOND_SINGLE] = 320, [BOND_DOUBLE] = 700, [BOND_TRIPLE] = 1100, [BOND_AROMATIC] = 450};
    const Graph *graph = lister->graph;
    for (int k = 0; k < graph->atoms[a].degree; k++) {
        const Link *link = &graph->atoms[a].links[k];
        if (link->atom < a)
            continue;
        const int arm = lister->arms[lister->first_link[a] + k] = 2 * lister->lists[TERM_BOND].count;
        lister->arms[lister->first_link[link->atom] + graph_slot(graph, link->atom, a)] = arm + 1;
        float *p = add_term(lister, TERM_BOND, (int[]){a, link->atom}, (float[LANES]){0});
        p[0] = typical_length(graph, a, link->atom);
        p[1] = stiffness[link->type];
        p[2] = 2;
        describe_pair(lister, TERM_BOND, a, link->atom);
    }
}

static void list_angles(const Lister *lister, int centre) {
    static const int pairs[][2] = {{0, 1}, {1, 2}, {0, 2}}, spokes[][2] = {{0, 1}, {0, 2}, {0, 3}};
    const Atom *atom = &lister->graph->atoms[centre];
    const int *arms = lister->arms + lister->first_link[centre];
    lister->first_angle[centre] = lister->lists[TERM_ANGLE].count;
    for (int k = 0; k < atom->degree; k++) {
        for (int l = 0; l < k; l++) {
            const int a = atom->links[k].atom, b = atom->links[l].atom;
            float *p = add_term(lister, TERM_ANGLE, (int[]){arms[k], arms[l]}, (float[LANES]){0});
            /* A well beyond -1 leaves a slope there, which is what stiffens a straight angle. */
            p[0] = atom->shape == SHAPE_LINEAR ? -1.4f : cosf(typical_angle(lister->graph, a, centre, b));
            p[1] = atom->degree == 2 && atom->shape != SHAPE_LINEAR ? 70 : 55;
            describe(lister, TERM_ANGLE, (int[]){a, centre, b}, 3, pairs, 3);
            describe(lister, TERM_ANGLE, (int[]){b, centre, a}, 3, pairs, 3);
        }
    }
    if (atom->degree != 3)
        return;
    add_term(lister, TERM_CENTRE, arms, (float[LANES]){0})[0] = atom->shape == SHAPE_PLANAR ? 5 : 0;
    describe(lister, TERM_CENTRE,
             (int[]){centre, atom->links[0].atom, atom->links[1].atom, atom->links[2].atom}, 4, spokes, 3);
}

static float typical_twofold(const Graph *graph, int b, int toward, int c) {
    const BondType type = graph_link(graph, b, toward)->type;
    const int axis = graph->atoms[b].axis;
    if (type == BOND_DOUBLE)
        return axis != NONE && graph->axes[axis].twisted ? 4 : -5;
    return type == BOND_AROMATIC ? -2.5f
           : toward == c && atom_can_conjugate(&graph->atoms[b]) && atom_can_conjugate(&graph->atoms[c])
               ? -0.7f
               : 0;
}

/* About a bond, or about a straight chain such as an allene's. */
static void list_torsions(const Lister *lister, int b, int toward) {
    static const int pairs[][2] = {{0, 1}, {1, 2}, {2, 3}, {0, 3}};
    const Graph *graph = lister->graph;
    int behind = b, c = toward;
    while (graph->atoms[c].shape == SHAPE_LINEAR && c != b) {
        const int further = graph_other_neighbour(graph, c, behind);
        behind = c;
        c = further;
    }
    for (int k = 0; k < graph->atoms[b].degree && c > b; k++) {
        for (int l = 0; l < graph->atoms[c].degree; l++) {
            const int a = graph->atoms[b].links[k].atom, d = graph->atoms[c].links[l].atom;
            if (a == toward || d == behind || a == d)
                continue;
            const int indices[] = {arm_index(lister, b, a), arm_index(lister, c, d),
                                   angle_index(lister, a, b, toward), angle_index(lister, behind, c, d),
                                   arm_index(lister, b, toward) / 2};
            add_term(lister, TERM_TORSION, indices, (float[LANES]){0})[1] =
                typical_twofold(graph, b, toward, c);
            describe(lister, TERM_TORSION, (int[]){a, b, c, d}, 4, pairs, 4);
            describe(lister, TERM_TORSION, (int[]){d, c, b, a}, 4, pairs, 4);
        }
    }
}

static void list_pairs(const Lister *lister, int a) {
    static const float walls[3][2] = {{110, 300}, {25, 100}, {2, 45}}; /* by the number of hydrogens */
    const Graph *graph = lister->graph;
    const int own = graph->atoms[a].element;
    for (int b = 0; b < graph->count; b++) {
        const int other = graph->atoms[b].element, hops = graph_hops(graph, a, b);
        if (hops > 2 && b < a) {
            const float *wall = walls[(own == HYDROGEN) + (other == HYDROGEN)];
            const float size = fmaxf(1, powf((covalent_radius(own) + covalent_radius(other)) / 1.52f, 4));
            float *p = add_term(lister, TERM_PAIR, (int[]){a, b}, (float[LANES]){0});
            p[3] = wall[0] * size * (hops == 3 ? 0.5f : 1);
            p[4] = wall[1] * size;
            p[5] = hops == 3 ? 0.6f : 1;
            describe_pair(lister, TERM_PAIR, a, b);
        }
        if (hops > 2 && own != HYDROGEN && own != CARBON && other != CARBON) {
            add_term(lister, TERM_FACING,
                     (int[]){a, b, other == HYDROGEN ? graph->atoms[b].links[0].atom : b}, (float[LANES]){0});
            describe_pair(lister, TERM_FACING, a, b);
        }
    }
}

static void list_all(const Lister *lister) {
    const Graph *graph = lister->graph;
    for (int i = 0; i < graph->count; i++)
        list_bonds(lister, i);
    for (int i = 0; i < graph->count; i++)
        list_angles(lister, i);
    for (int i = 0; i < graph->count; i++) {
        for (int k = 0; k < graph->atoms[i].degree && graph->atoms[i].shape != SHAPE_LINEAR; k++)
            list_torsions(lister, i, graph->atoms[i].links[k].atom);
        list_pairs(lister, i);
    }
}

void terms_list(Tape *tape, EnergyTerms lists[TERM_KINDS], const Graph *graph) {
    Arena *arena = tape->arena;
    int *first_link = NEW(arena, int, graph->count + 1);
    for (int i = 0; i < graph->count; i++)
        first_link[i + 1] = first_link[i] + graph->atoms[i].degree;
    const Lister lister = {graph, memset(lists, 0, sizeof(EnergyTerms) * TERM_KINDS), first_link,
                           NEW_UNSET(arena, int, first_link[graph->count]),
                           NEW_UNSET(arena, int, graph->count)};
    list_all(&lister);
    for (int kind = 0; kind < TERM_KINDS; kind++) {
        const int count = lists[kind].count, rows = count * KINDS[kind].sides * TERM_ATOMS;
        lists[kind] = (EnergyTerms){0,
                                    0,
                                    NEW_UNSET(arena, int, count *KINDS[kind].indices),
                                    NEW_UNSET(arena, int, rows),
                                    NEW_UNSET(arena, int, rows),
                                    tape_zeros(tape, count, LANES)};
    }
    list_all(&lister);
}

static float electronegativity(int element) {
    return element == HYDROGEN
               ? 2.3f
               : 0.31f * (float)(valence_electrons(element) + 1) / covalent_radius(element) + 0.5f;
}

Tensor terms_of_atoms(Tape *tape, const Graph *graph) {
    const float unit_charge = 18.22f, transfer = 0.1f;
    const Tensor atoms = tape_zeros(tape, graph->count, LANES);
    for (int i = 0; i < graph->count; i++) {
        const Atom *atom = &graph->atoms[i];
        float charge = 0.6f * (float)atom->charge;
        for (const Link *link = atom->links; link < atom->links + atom->degree; link++) {
            const Atom *other = &graph->atoms[link->atom];
            charge += transfer * (link->type == BOND_DOUBLE ? 2.f : 1.f) *
                      (electronegativity(other->element) - electronegativity(atom->element));
            charge += 0.4f * (float)other->charge / (float)other->degree;
        }
        tensor_row(atoms, i)[0] = unit_charge * charge;
        tensor_row(atoms, i)[1] = atom->element == HYDROGEN ? 8 : 45 * square(covalent_radius(atom->element));
    }
    return atoms;
}
