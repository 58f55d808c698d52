#include "generate/checks.h"

#include "chem/rings.h"

struct Checks {
    const Graph *graph;
    bool strained;
    Bounds bounds;
};

static void add_limit(Limits *limits, Limit limit) {
    limits->items[limits->count++] = limit;
}

static bool is_polar(int element) {
    return element == NITROGEN || element == OXYGEN || element == FLUORINE;
}

float closest_approach(const Graph *graph, int a, int b) {
    const int heavier = min_int(a, b), lighter = max_int(a, b);
    const int first = graph->atoms[heavier].element, second = graph->atoms[lighter].element;
    if (first == HYDROGEN && second == HYDROGEN)
        return 1.6f;
    if (lighter >= graph->heavy_count) {
        const bool donor = graph->atoms[graph->atoms[lighter].links[0].atom].element != CARBON;
        return donor && first != CARBON ? 1.5f : 1.9f;
    }
    return min_float(2.45f + 0.6f * (covalent_radius(first) + covalent_radius(second) - 1.52f), 3);
}

static void limit_contacts(Arena *arena, Checks *checks) {
    const Graph *graph = checks->graph;
    float *closest = checks->bounds.closest = NEW_UNSET(arena, float, graph->count *(graph->count - 1) / 2);
    for (int a = 0; a < graph->count; a++) {
        for (int b = 0; b < a; b++) {
            static const float in_cages[3] = {2.1f, 1.5f, 1.35f}; /* by the number of hydrogens */
            const int hops = graph_hops(graph, a, b);
            const int hydrogens =
                (graph->atoms[a].element == HYDROGEN) + (graph->atoms[b].element == HYDROGEN);
            *closest++ = square(hops <= 2                       ? 0.6f
                                : hops == 3 || checks->strained ? in_cages[hydrogens]
                                                                : closest_approach(graph, a, b));
        }
    }
}

static void limit_length(Checks *checks, int a, int b) {
    const Graph *graph = checks->graph;
    const int first = graph->atoms[a].element, second = graph->atoms[b].element;
    const float typical = typical_length(graph, a, b),
                radii = covalent_radius(first) + covalent_radius(second);
    /* Bonds from O, N and F to heavier atoms are much shorter than the radii say, and those among them
     * longer. */
    const bool contracted = (is_polar(first) && second > FLUORINE) || (is_polar(second) && first > FLUORINE);
    const bool light = first == HYDROGEN || second == HYDROGEN, plain = first == CARBON || second == CARBON;
    const float under = light        ? 0.1f
                        : contracted ? 0.32f
                                     : 0.22f,
                over = light                        ? 0.12f
                       : plain && !checks->strained ? 0.15f
                                                    : 0.22f;
    add_limit(&checks->bounds.lengths, (Limit){{a, b},
                                               max_float(typical - under, 0.76f * radii),
                                               min_float(typical + over, 1.185f * radii)});
}

static void limit_angle(Checks *checks, int a, int centre, int b) {
    const Graph *graph = checks->graph;
    const Atom *atom = &graph->atoms[centre];
    const bool small_ring = atom->ring_size && atom->ring_size <= 4;
    const float typical = typical_angle(graph, a, centre, b) / DEGREE;
    const float slack = (small_ring || centre_is_caged(atom) || atom->element > FLUORINE ? 24.f : 19.f) +
                        (checks->strained ? 6.f : 0.f);
    float least = typical - slack, most = typical + slack;
    if (atom->shape == SHAPE_COMPLEX) {
        least = graph_shared_ring(graph, a, b) ? 30 : atom->degree <= 6 ? 76 : 55;
        most = 180;
    } else if (atom->shape == SHAPE_LINEAR) {
        least = !atom->ring_size ? 166 : atom->ring_size > LARGEST_FLAT_RING ? 146 : 115;
    } else if (atom->shape == SHAPE_TETRAHEDRAL) {
        least = small_ring ? least : max_float(least, 86);
        most = min_float(most, small_ring ? 149 : 134);
    } else if (atom->shape == SHAPE_BENT) {
        const bool opened = graph->atoms[a].element == SILICON || graph->atoms[b].element == SILICON;
        most = atom->element == NITROGEN && !atom->ring_size ? 160
               : opened && atom->element == OXYGEN           ? 170
               : atom->element == OXYGEN                     ? min_float(most, 134)
                                                             : most;
    }
    add_limit(&checks->bounds.angles,
              (Limit){{a, centre, b}, most >= 180 ? -2 : cosf(most * DEGREE), cosf(least * DEGREE)});
}

static void limit_twist(Checks *checks, const int atoms[4], float degrees) {
    add_limit(&checks->bounds.flat_dihedrals,
              (Limit){{atoms[0], atoms[1], atoms[2], atoms[3]}, cosf(degrees * DEGREE), 2});
}

/* A cis secondary amide has to twist what it carries out of the way. The exception is the
 * hydrogen bond from a urea's NH to a ring nitrogen. */
static void limit_cis_amide(Checks *checks, int inner, int outer, int across) {
    const Graph *graph = checks->graph;
    const Atom *carrier = &graph->atoms[outer], *facing = &graph->atoms[across];
    for (int k = 0; k < carrier->heavy_degree; k++) {
        const int next = carrier->links[k].atom;
        const bool bonds_hydrogen = facing->element == NITROGEN && facing->hydrogens &&
                                    graph->atoms[next].element == NITROGEN && graph->atoms[next].degree == 2;
        const bool both_amides =
            carrier->element == NITROGEN && carrier->hydrogens == 1 && graph->atoms[inner].element == CARBON;
        if (next != inner && graph_hops(graph, next, across) == 4 && !bonds_hydrogen)
            add_limit(&checks->bounds.amide_contacts,
                      (Limit){{next, across}, both_amides ? 3.45f : 3.07f, INFINITY});
    }
}

static void limit_amide(Checks *checks, int carbon, int nitrogen) {
    const Graph *graph = checks->graph;
    const Atom *acyl = &graph->atoms[carbon], *amine = &graph->atoms[nitrogen];
    /* A bridgehead or a three-membered ring may hold the nitrogen out of the plane. */
    if (amine->element != NITROGEN || amine->degree != 3 || amine->aromatic || amine->ring_size == 3 ||
        (centre_is_caged(amine) && checks->strained))
        return;
    int oxygen = NONE, other = NONE;
    for (const Link *link = acyl->links; link < acyl->links + acyl->heavy_degree; link++) {
        if (link->type == BOND_DOUBLE && graph->atoms[link->atom].element == OXYGEN)
            oxygen = link->atom;
        else if (link->atom != nitrogen)
            other = link->atom;
    }
    for (int k = 0; k < amine->heavy_degree && oxygen != NONE; k++) {
        const int next = amine->links[k].atom;
        if (next == carbon)
            continue;
        if (graph->atoms[next].element == CARBON)
            limit_twist(checks, (int[]){oxygen, carbon, nitrogen, next}, 49);
        if (amine->hydrogens == 1 && other != NONE && !checks->strained &&
            graph_link(graph, carbon, nitrogen)->ring == NONE) {
            limit_cis_amide(checks, nitrogen, next, other);
            limit_cis_amide(checks, carbon, other, next);
        }
    }
}

static void limit_atom(Checks *checks, int centre) {
    const Graph *graph = checks->graph;
    const Atom *atom = &graph->atoms[centre];
    for (int k = 0; k < atom->degree; k++) {
        const Link *link = &atom->links[k];
        const int next = link->atom;
        if (next > centre)
            limit_length(checks, centre, next);
        for (int l = 0; l < k; l++)
            limit_angle(checks, atom->links[l].atom, centre, next);
        if (link->type == BOND_AROMATIC && next > centre) {
            const Ring *ring = &graph->rings[link->ring];
            limit_twist(checks,
                        (int[]){ring_next(ring, centre, next), centre, next, ring_next(ring, next, centre)},
                        checks->strained || ring->size == 7 ? 30 : 15);
        }
        if (atom->element == CARBON && atom->degree == 3 && !atom->aromatic)
            limit_amide(checks, centre, next);
    }
    if (atom->shape == SHAPE_PLANAR && (atom->element != NITROGEN || atom->aromatic || atom->pi_bonds)) {
        const float most = checks->strained ? 0.56f : 0.3f;
        add_limit(
            &checks->bounds.flat_centres,
            (Limit){{centre, atom->links[0].atom, atom->links[1].atom, atom->links[2].atom}, -most, most});
    }
}

static void limit_axis(Checks *checks, const Axis *axis) {
    const int ring = axis_ring_size(checks->graph, axis);
    const int *atoms = axis->atoms;
    if (axis->twisted)
        add_limit(&checks->bounds.flat_dihedrals,
                  (Limit){{atoms[0], atoms[1], atoms[2], atoms[3]},
                          0,
                          checks->graph->atoms[atoms[1]].ring_size ? 0.7f : 0.3f});
    else
        limit_twist(checks, atoms, ring == 8 || ring == 9 || checks->strained ? 52 : 24);
}

Checks *checks_prepare(Arena *arena, const Graph *graph, bool strained) {
    int room = 0;
    for (int i = 0; i < graph->count; i++)
        room += graph->atoms[i].degree * graph->atoms[i].degree;
    Checks *checks = NEW(arena, Checks, 1);
    *checks = (Checks){.graph = graph,
                       .strained = strained,
                       .bounds = {.atom_count = graph->count,
                                  .lengths = {0, NEW_UNSET(arena, Limit, room)},
                                  .angles = {0, NEW_UNSET(arena, Limit, room)},
                                  .amide_contacts = {0, NEW_UNSET(arena, Limit, 4 * room)},
                                  .flat_centres = {0, NEW_UNSET(arena, Limit, graph->count)},
                                  .flat_dihedrals = {0, NEW_UNSET(arena, Limit, 2 * room)}}};
    for (int i = 0; i < graph->heavy_count; i++)
        limit_atom(checks, i);
    for (int a = 0; a < graph->axis_count; a++)
        limit_axis(checks, &graph->axes[a]);
    limit_contacts(arena, checks);
    return checks;
}

Bounds checks_bounds(const Checks *checks) {
    return checks->bounds;
}

Fault checks_conclude(const Checks *checks, const Isomer *isomer, const Vec3 *xyz, Fault of_bounds) {
    return of_bounds == FAULT_LENGTH || isomer_matches(isomer, checks->graph, xyz) ? of_bounds : FAULT_STEREO;
}

Fault checks_apply(const Checks *checks, const Isomer *isomer, const Vec3 *xyz) {
    float scratch[3 * LANGMOL_MAX_ATOMS];
    return checks_conclude(checks, isomer, xyz, bounds_fault(&checks->bounds, xyz, scratch));
}

const char *fault_name(Fault fault) {
    static const char *const names[] = {"no fault",        "the wrong stereo", "a bad bond length",
                                        "a bad angle",     "a twisted plane",  "a clash",
                                        "a displaced core"};
    return names[fault];
}
