#include "generate/adjustments.h"

enum { RING = 6 };
static const float FLAT = 12 * DEGREE, LIFT = 15 * DEGREE;

/* Its place in the ring, or NONE if the ring has none or is stiffened by another. */
static int saturated_atom(const Graph *graph, const Ring *ring) {
    int found = NONE;
    for (int i = 0; i < ring->size && ring->size == RING; i++) {
        const Atom *atom = &graph->atoms[ring->atoms[i]];
        if (atom->ring_bonds > 2)
            return NONE;
        found = atom->shape == SHAPE_TETRAHEDRAL ? i : found;
    }
    return found;
}

static bool is_flat(const int *atoms, const Vec3 *xyz) {
    for (int i = 0; i < RING; i++)
        if (fabsf(dihedral(xyz[atoms[i]], xyz[atoms[(i + 1) % RING]], xyz[atoms[(i + 2) % RING]],
                           xyz[atoms[(i + 3) % RING]])) > FLAT)
            return false;
    return true;
}

void flap_ring_atom(Vec3 *xyz, const Graph *graph, int previous, int own, int next, float angle) {
    const Frame hinge = frame_at(xyz[next], xyz[previous], xyz[own]);
    for (int i = 0; i < graph->count; i++) {
        if (graph_hops(graph, own, i) >= min_int(graph_hops(graph, next, i), graph_hops(graph, previous, i)))
            continue;
        const Vec3 v = frame_local(&hinge, xyz[i]);
        xyz[i] = frame_global(&hinge, (Vec3){v.x, v.y * cosf(angle) - v.z * sinf(angle),
                                             v.y * sinf(angle) + v.z * cosf(angle)});
    }
}

static void lift(Vec3 *xyz, const Graph *graph, const int *atoms, int at) {
    const int own = atoms[at], next = atoms[(at + 1) % RING], previous = atoms[(at + RING - 1) % RING];
    const Frame hinge = frame_at(xyz[next], xyz[previous], xyz[own]);
    flap_ring_atom(xyz, graph, previous, own, next,
                   copysignf(LIFT, frame_local(&hinge, xyz[atoms[(at + RING / 2) % RING]]).z));
}

void lift_flat_rings(const Candidates *candidates, const Graph *graph) {
    for (const Ring *ring = graph->rings; ring < graph->rings + graph->ring_count; ring++) {
        const int at = saturated_atom(graph, ring);
        for (int c = 0; c < candidates->count && at != NONE; c++)
            if (is_flat(ring->atoms, candidate_xyz(candidates, c)))
                lift(candidate_xyz(candidates, c), graph, ring->atoms, at);
    }
}
