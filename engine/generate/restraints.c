#include "generate/restraints.h"

#include "chem/rings.h"
#include "generate/checks.h"

static const float BOND_WEIGHT = 3, ANGLE_WEIGHT = 1, TORSION_WEIGHT = 1, CONTACT_WEIGHT = 0.3f,
                   PLANE_WEIGHT = 0.04f, CHIRAL_WEIGHT = 0.1f;

typedef struct {
    Restraints list;
    const Graph *graph;
    const Isomer *isomer;
    Random *random;
} Lister;

static void add_distance(Lister *lister, int a, int b, float least, float most, float weight) {
    lister->list.distances[lister->list.distance_count++] = (Restraint){{a, b}, least, most, weight};
}

static void add_volume(Lister *lister, Restraint restraint) {
    lister->list.volumes[lister->list.volume_count++] = restraint;
}

static void restrain_angle(Lister *lister, int a, int centre, int b, float least, float most) {
    const float first = typical_length(lister->graph, a, centre),
                second = typical_length(lister->graph, b, centre);
    const float squares = square(first) + square(second), product = 2 * first * second;
    /* A straight angle hardly changes the distance as it bends, so it is pulled a little past straight. */
    const float stretch = least > 179 * DEGREE ? 0.06f : 0;
    if (graph_hops(lister->graph, a, b) == 2)
        add_distance(lister, a, b, sqrtf(squares - product * cosf(least)) + stretch,
                     sqrtf(squares - product * cosf(most)) + stretch, ANGLE_WEIGHT);
}

/* The corners of the polyhedron round a metal or hypervalent atom, the ones that lone pairs take last. NULL
 * if there is none. */
static const Vec3 *polyhedron(const Atom *atom, bool square_planar) {
    static const Vec3 octahedron[] = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}};
    static const Vec3 bipyramid[] = {
        {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -0.5f, 0.866f}, {0, -0.5f, -0.866f}};
    static const Vec3 tetrahedron[] = {{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
    const int element = atom->element,
              lone_pairs = max_int(valence_electrons(element) - atom->charge - atom->valence, 0) / 2;
    const int corners = atom->degree + lone_pairs;
    const bool d8 =
        element == 45 || element == 46 || (element >= 77 && element <= 79); /* Rh, Pd, Ir, Pt, Au */
    if (corners == 6 || square_planar || (corners == 4 && d8) || corners == 2)
        return octahedron;
    return corners == 5 ? bipyramid : corners == 4 ? tetrahedron : corners == 3 ? bipyramid + 2 : NULL;
}

static void restrain_complex(Lister *lister, int centre) {
    const Graph *graph = lister->graph;
    const Atom *atom = &graph->atoms[centre];
    const int opposite = lister->isomer->opposite[centre];
    const Vec3 *corners = lister->isomer->centres[centre]
                              ? polyhedron(&(Atom){.element = CARBON, .degree = 4, .valence = 4}, false)
                              : polyhedron(atom, opposite);
    int site[MAX_DEGREE] = {0};
    for (int k = 0; k < atom->degree; k++) {
        const int other = opposite ? (k == opposite ? 1 : k) : random_below(lister->random, k + 1);
        site[k] = site[other];
        site[other] = k;
    }
    if (opposite)
        for (int k = 1, next = 2; k < atom->degree; k++)
            site[k] = k == opposite ? 1 : next++;
    for (int k = 0; k < atom->degree; k++) {
        for (int l = 0; l < k; l++) {
            const int a = atom->links[k].atom, b = atom->links[l].atom, ring = graph_shared_ring(graph, a, b);
            const float angle = corners ? angle_between(corners[site[k]], (Vec3){0}, corners[site[l]]) : 0;
            if (ring && ring <= 4)
                continue; /* the ring decides */
            if (corners)
                restrain_angle(lister, a, centre, b, angle - (ring ? 10 * DEGREE : 0), angle);
            else
                restrain_angle(lister, a, centre, b, 75 * DEGREE, PI);
        }
    }
}

static void restrain_centre(Lister *lister, int centre) {
    const Graph *graph = lister->graph;
    const Atom *atom = &graph->atoms[centre];
    const Link *links = atom->links;
    for (int k = 0; k < atom->degree; k++) {
        const float length = typical_length(graph, centre, links[k].atom);
        if (links[k].atom > centre)
            add_distance(lister, centre, links[k].atom, length, length, BOND_WEIGHT);
        for (int l = 0; l < k && atom->shape != SHAPE_COMPLEX; l++) {
            const float angle = typical_angle(graph, links[l].atom, centre, links[k].atom);
            restrain_angle(lister, links[l].atom, centre, links[k].atom, angle, angle);
        }
    }
    if (atom->shape == SHAPE_COMPLEX)
        restrain_complex(lister, centre);
    if (atom->shape == SHAPE_PLANAR && !lister->isomer->centres[centre])
        add_volume(
            lister,
            (Restraint){{centre, links[0].atom, links[1].atom, links[2].atom}, 0, 0, 2 * PLANE_WEIGHT});
    for (int left_out = 3; lister->isomer->centres[centre] && left_out >= (atom->degree == 4 ? 0 : 3);
         left_out--) {
        const int a = links[(left_out + 1) % 4].atom, b = links[(left_out + 2) % 4].atom,
                  c = links[(left_out + 3) % 4].atom;
        const bool plus = centre_side(lister->isomer, graph, centre, a, b, c) == SIDE_PLUS;
        add_volume(
            lister,
            (Restraint){{centre, a, b, c}, plus ? -INFINITY : 0.9f, plus ? -0.9f : INFINITY, CHIRAL_WEIGHT});
    }
}

/* Holds the dihedral of a substituent, the two ends of a bond or cumulene, and another substituent. */
static void restrain_dihedral(Lister *lister, const int atoms[4], const int inner[2], Side side) {
    const Graph *graph = lister->graph;
    const int bonds = graph_hops(graph, atoms[1], atoms[2]);
    const Vec3 near = from_internal(typical_length(graph, atoms[0], atoms[1]),
                                    typical_angle(graph, atoms[0], atoms[1], inner[0]), 0);
    const Vec3 far = from_internal(typical_length(graph, atoms[3], atoms[2]),
                                   typical_angle(graph, atoms[3], atoms[2], inner[1]), side_torsion(side));
    const float along = (float)bonds * typical_length(graph, atoms[1], inner[0]) + near.x + far.x;
    const float span = vec_length((Vec3){along, far.y - near.y, far.z}), slack = side >= SIDE_CIS ? 0.1f : 0;
    if (graph_hops(graph, atoms[0], atoms[3]) > 2)
        add_distance(lister, atoms[0], atoms[3], span - slack, span + slack, TORSION_WEIGHT);
    const float least = side == SIDE_PLUS    ? 1.5f
                        : side == SIDE_MINUS ? -INFINITY
                                             : 0,
                most = side == SIDE_MINUS  ? -1.5f
                       : side == SIDE_PLUS ? INFINITY
                                           : 0;
    add_volume(lister, (Restraint){{atoms[1], atoms[2], atoms[0], atoms[3]}, least, most, PLANE_WEIGHT});
}

/* `side` is that between the substituents `first` and `second`. */
static void restrain_flat_bond(Lister *lister, Axis bond, Side side) {
    const Atom *near = &lister->graph->atoms[bond.atoms[1]], *far = &lister->graph->atoms[bond.atoms[2]];
    for (int k = 0; k < near->degree && near->shape != SHAPE_COMPLEX; k++) {
        for (int l = 0; l < far->degree && far->shape != SHAPE_COMPLEX; l++) {
            const int a = near->links[k].atom, d = far->links[l].atom;
            if (a != bond.inner[0] && d != bond.inner[1] && a != d && near->degree <= 3 && far->degree <= 3)
                restrain_dihedral(lister, (int[]){a, bond.atoms[1], bond.atoms[2], d}, bond.inner,
                                  (a == bond.atoms[0]) == (d == bond.atoms[3]) ? side : side_flipped(side));
        }
    }
}

/* Aromatic bonds and amides. */
static void restrain_conjugation(Lister *lister, int a, const Link *link) {
    const Graph *graph = lister->graph;
    const int b = link->atom, ring = link_ring_size(graph, link);
    const Atom *other = &graph->atoms[b];
    const bool amide = link->type == BOND_SINGLE && graph_is_acyl(graph, a) &&
                       graph->atoms[a].shape == SHAPE_PLANAR && other->element == NITROGEN &&
                       other->shape == SHAPE_PLANAR && !other->aromatic;
    if (!amide && !(link->type == BOND_AROMATIC && b > a))
        return;
    Axis bond = {{NONE, a, b, NONE}, {b, a}, false};
    for (int k = 0; k < graph->atoms[a].degree && !ring; k++)
        if (graph->atoms[a].links[k].type == BOND_DOUBLE)
            bond.atoms[0] = graph->atoms[a].links[k].atom;
    bond.atoms[0] = ring ? ring_next(&graph->rings[link->ring], a, b) : bond.atoms[0];
    bond.atoms[3] = ring ? ring_next(&graph->rings[link->ring], b, a) : graph_other_neighbour(graph, b, a);
    /* Secondary amides put the substituent beside the oxygen, in large rings too. */
    const Side usual = ring > 9 ? SIDE_TRANS : SIDE_CIS;
    const bool either = (ring > 8 || !ring) && (other->hydrogens == 0 || (ring && ring < 12));
    restrain_flat_bond(lister, bond, either && random_below(lister->random, 2) ? side_flipped(usual) : usual);
}

Restraints restraints_list(Arena *arena, const Graph *graph, const Isomer *isomer, Random *random) {
    const size_t n = (size_t)graph->count, local = 16 * n + MAX_DEGREE * MAX_DEGREE;
    Lister lister = {
        {0, 0, NEW_UNSET(arena, Restraint, n * n / 2 + local), NEW_UNSET(arena, Restraint, local)},
        graph,
        isomer,
        random};
    for (int i = 0; i < graph->heavy_count; i++) {
        restrain_centre(&lister, i);
        for (int k = 0; k < graph->atoms[i].heavy_degree; k++)
            restrain_conjugation(&lister, i, &graph->atoms[i].links[k]);
    }
    for (int a = 0; a < graph->axis_count; a++) {
        const Side open = (graph->axes[a].twisted ? SIDE_PLUS : SIDE_CIS) + random_below(random, 2);
        restrain_flat_bond(&lister, graph->axes[a], isomer->axes[a] ? isomer->axes[a] : open);
    }
    for (int a = 0; a < graph->count; a++) {
        for (int b = 0; b < a; b++) {
            const int hops = graph_hops(graph, a, b);
            if (hops > 2)
                add_distance(&lister, a, b,
                             closest_approach(graph, a, b) + (hops > 3                  ? 0.7f
                                                              : b >= graph->heavy_count ? 0.8f
                                                              : a >= graph->heavy_count ? 0.7f
                                                                                        : 0.45f),
                             INFINITY, hops > 3 ? CONTACT_WEIGHT : CONTACT_WEIGHT / 2);
        }
    }
    return lister.list;
}
