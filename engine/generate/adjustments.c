#include "generate/adjustments.h"

enum { RING = 6, CONTACT_HOPS = 5 };
static const float FLAT = 12 * DEGREE, LIFT = 15 * DEGREE;
static const float SCORE_WEIGHT = 0.4f, CONTACT_WEIGHT = 0.3f, CONTACT_DISTANCE = 4;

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

/* Turns the atom and all that hangs from it about the line between its two ring neighbours. */
static void lift(Vec3 *xyz, const Graph *graph, const int *atoms, int at) {
    const int own = atoms[at], next = atoms[(at + 1) % RING], previous = atoms[(at + RING - 1) % RING];
    const Frame hinge = frame_at(xyz[next], xyz[previous], xyz[own]);
    const float angle = copysignf(LIFT, frame_local(&hinge, xyz[atoms[(at + RING / 2) % RING]]).z);
    for (int i = 0; i < graph->count; i++) {
        if (graph_hops(graph, own, i) >= min_int(graph_hops(graph, next, i), graph_hops(graph, previous, i)))
            continue;
        const Vec3 v = frame_local(&hinge, xyz[i]);
        xyz[i] = frame_global(&hinge, (Vec3){v.x, v.y * cosf(angle) - v.z * sinf(angle),
                                             v.y * sinf(angle) + v.z * cosf(angle)});
    }
}

void lift_flat_rings(const Candidates *candidates, const Graph *graph) {
    for (const Ring *ring = graph->rings; ring < graph->rings + graph->ring_count; ring++) {
        const int at = saturated_atom(graph, ring);
        for (int c = 0; c < candidates->count && at != NONE; c++)
            if (is_flat(ring->atoms, candidate_xyz(candidates, c)))
                lift(candidate_xyz(candidates, c), graph, ring->atoms, at);
    }
}

static float count_contacts(const Graph *graph, const Vec3 *xyz) {
    float contacts = 0;
    for (int a = 0; a < graph->heavy_count; a++) {
        for (int b = 0; b < a; b++) {
            const float ratio = distance_squared(xyz[a], xyz[b]) / square(CONTACT_DISTANCE);
            contacts += graph_hops(graph, a, b) >= CONTACT_HOPS ? 1 / (1 + ratio * ratio * ratio) : 0;
        }
    }
    return contacts;
}

void favour_low_energy(Arena *arena, const Candidates *candidates, const Graph *graph) {
    float *costs = NEW_UNSET(arena, float, candidates->count), lowest = INFINITY;
    for (int c = 0; c < candidates->count; c++) {
        costs[c] = SCORE_WEIGHT * candidates->scores[c] -
                   CONTACT_WEIGHT * count_contacts(graph, candidate_xyz(candidates, c));
        lowest = min_float(lowest, costs[c]);
    }
    for (int c = 0; c < candidates->count; c++)
        candidates->weights[c] *= expf(lowest - costs[c]);
}
