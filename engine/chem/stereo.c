#include "chem/stereo.h"

#include "base/error.h"
#include "chem/rings.h"

static Isomer isomer_open(Arena *arena, const Graph *graph) {
    return (Isomer){NEW(arena, Side, graph->count), NEW(arena, Side, graph->axis_count),
                    NEW(arena, int, graph->count)};
}

Isomer isomer_copy(Arena *arena, const Graph *graph, const Isomer *isomer) {
    return (Isomer){COPY(arena, Side, isomer->centres, graph->count),
                    COPY(arena, Side, isomer->axes, graph->axis_count),
                    COPY(arena, int, isomer->opposite, graph->count)};
}

void isomer_fill(Isomer *isomer, const Isomer *source, const Graph *graph) {
    for (int i = 0; i < graph->count; i++)
        if (!isomer->centres[i])
            isomer->centres[i] = source->centres[i];
    for (int a = 0; a < graph->axis_count; a++)
        if (!isomer->axes[a])
            isomer->axes[a] = source->axes[a];
}

bool centre_is_stable(const Atom *atom) {
    return (atom->shape == SHAPE_TETRAHEDRAL || atom->shape == SHAPE_PYRAMIDAL) && atom->hydrogens <= 1 &&
           atom->degree >= 3;
}

bool centre_is_caged(const Atom *atom) {
    return atom->ring_bonds >= 3;
}

static bool is_odd_permutation(const int slots[4]) {
    bool odd = false;
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < i; j++)
            odd ^= slots[j] > slots[i];
    return odd;
}

Side centre_side(const Isomer *isomer, const Graph *graph, int centre, int behind, int reference, int atom) {
    if (!isomer->centres[centre])
        return SIDE_OPEN;
    int slots[4] = {graph_slot(graph, centre, behind), graph_slot(graph, centre, reference),
                    graph_slot(graph, centre, atom)};
    slots[3] = 6 - slots[0] - slots[1] - slots[2];
    return is_odd_permutation(slots) ? side_flipped(isomer->centres[centre]) : isomer->centres[centre];
}

/* Turns a side between the axis's own substituents into one between these two, or back. */
static Side restate(Side side, const Axis *axis, int first, int second) {
    const bool first_kept = first == axis->atoms[0] || second == axis->atoms[0];
    const bool second_kept = first == axis->atoms[3] || second == axis->atoms[3];
    return first_kept == second_kept ? side : side_flipped(side);
}

Side axis_side(const Isomer *isomer, const Graph *graph, int axis, int first, int second) {
    return restate(isomer->axes[axis], &graph->axes[axis], first, second);
}

int axis_ring_size(const Graph *graph, const Axis *axis) {
    return axis->inner[0] == axis->atoms[2]
               ? link_ring_size(graph, graph_link(graph, axis->atoms[1], axis->atoms[2]))
               : 0;
}

Side side_in_ring(const Graph *graph, const int atoms[4]) {
    const Ring *ring = &graph->rings[graph_link(graph, atoms[1], atoms[2])->ring];
    const bool first_in = ring_next(ring, atoms[1], atoms[2]) == atoms[0];
    const bool second_in = ring_next(ring, atoms[2], atoms[1]) == atoms[3];
    return first_in == second_in ? SIDE_CIS : SIDE_TRANS;
}

static langmol_status mark_centre(Isomer *isomer, const Graph *graph, const langmol_stereo *mark,
                                  langmol_error *error) {
    const int centre = graph->index_of_input[mark->centre], degree = graph->atoms[centre].degree;
    int slots[4], seen = 0;
    for (int k = 0; k < 4; k++) {
        slots[k] = mark->atoms[k] == LANGMOL_LONE_PAIR
                       ? degree
                       : graph_slot(graph, centre, graph->index_of_input[mark->atoms[k]]);
        seen |= slots[k] == NONE ? 0 : 1 << slots[k];
    }
    if (seen != 0xf || degree > 4)
        return FAIL(error, LANGMOL_BAD_MOLECULE, "the stereo mark on atom %d does not fit its neighbours",
                    mark->centre + 1);
    if (graph->atoms[centre].shape == SHAPE_PLANAR)
        return LANGMOL_OK; /* some programs mark amide nitrogens, which have no handedness */
    if (mark->kind == LANGMOL_ANTICLOCKWISE)
        isomer->centres[centre] = is_odd_permutation(slots) ? SIDE_PLUS : SIDE_MINUS;
    else
        for (int k = 0; k < 4; k++)
            if (slots[k] == 0)
                isomer->opposite[centre] = slots[(k + 2) % 4];
    return LANGMOL_OK;
}

static langmol_status mark_axis(Isomer *isomer, const Graph *graph, const langmol_stereo *mark,
                                langmol_error *error) {
    static const Side sides[] = {[LANGMOL_CIS] = SIDE_CIS,
                                 [LANGMOL_TRANS] = SIDE_TRANS,
                                 [LANGMOL_TWIST_PLUS] = SIDE_PLUS,
                                 [LANGMOL_TWIST_MINUS] = SIDE_MINUS};
    const Side side = sides[mark->kind];
    int atoms[4];
    for (int k = 0; k < 4; k++)
        atoms[k] = graph->index_of_input[mark->atoms[k]];
    const bool hangs = atoms[2] != NONE && atoms[1] != atoms[2] && atoms[0] != atoms[2] &&
                       atoms[3] != atoms[1] && graph_slot(graph, atoms[1], atoms[0]) != NONE &&
                       graph_slot(graph, atoms[2], atoms[3]) != NONE;
    if (hangs && graph_hops(graph, atoms[1], atoms[2]) == 1) {
        const Link *bond = graph_link(graph, atoms[1], atoms[2]);
        const int ring = link_ring_size(graph, bond);
        if (bond->type == BOND_DOUBLE && graph->atoms[atoms[1]].axis == NONE)
            return LANGMOL_OK; /* as at the sulfur of a sulfilimine, which is not flat and so has no cis or
                                  trans */
        if (ring && ring <= LARGEST_FLAT_RING)
            return side == side_in_ring(graph, atoms)
                       ? LANGMOL_OK
                       : FAIL(error, LANGMOL_IMPOSSIBLE_STEREO,
                              "impossible stereo: atoms %d and %d cannot be trans in a ring of %d",
                              mark->atoms[1] + 1, mark->atoms[2] + 1, ring);
    }
    const int axis = graph->atoms[atoms[1]].axis;
    if (!hangs || axis == NONE || axis != graph->atoms[atoms[2]].axis ||
        graph->axes[axis].twisted != (side < SIDE_CIS))
        return FAIL(error, LANGMOL_BAD_MOLECULE,
                    "the stereo mark between atoms %d and %d does not fit their bonds", mark->atoms[1] + 1,
                    mark->atoms[2] + 1);
    isomer->axes[axis] = restate(side, &graph->axes[axis], atoms[0], atoms[3]);
    return LANGMOL_OK;
}

/* A bridgehead amine across from a marked bridgehead has no choice, and toolkits disagree on how to write it.
 */
static bool is_fixed_by_cage(const Isomer *isomer, const Graph *graph, int centre) {
    if (graph->atoms[centre].shape != SHAPE_INVERTING || !centre_is_caged(&graph->atoms[centre]))
        return false;
    for (int i = 0; i < graph->heavy_count; i++) {
        const int ring = graph_shared_ring(graph, i, centre);
        if (!isomer->centres[i] || graph->atoms[i].shape != SHAPE_TETRAHEDRAL || !ring ||
            ring > LARGEST_FLAT_RING)
            continue;
        int bridges = 0;
        for (int k = 0; k < graph->atoms[centre].heavy_degree; k++)
            bridges += graph_shared_ring(graph, i, graph->atoms[centre].links[k].atom) > 0;
        if (bridges == 3 && graph_hops(graph, i, centre) > 1)
            return true;
    }
    return false;
}

langmol_status isomer_from_marks(Arena *arena, Isomer *isomer, const Graph *graph,
                                 const langmol_molecule *molecule, langmol_error *error) {
    *isomer = isomer_open(arena, graph);
    for (int a = 0; a < graph->axis_count; a++) {
        const int ring = axis_ring_size(graph, &graph->axes[a]);
        if (ring && ring <= LARGEST_FLAT_RING)
            isomer->axes[a] = side_in_ring(graph, graph->axes[a].atoms);
    }
    for (int s = 0; s < molecule->stereo_count; s++) {
        const langmol_stereo *mark = &molecule->stereo[s];
        const bool on_axis = mark->kind >= LANGMOL_CIS;
        if (graph->index_of_input[on_axis ? mark->atoms[1] : mark->centre] != NONE)
            TRY((on_axis ? mark_axis : mark_centre)(isomer, graph, mark, error));
    }
    for (int i = 0; i < graph->heavy_count; i++)
        if (isomer->centres[i] && is_fixed_by_cage(isomer, graph, i))
            isomer->centres[i] = SIDE_OPEN;
    return LANGMOL_OK;
}

/* Positive for SIDE_PLUS. Using all four arms keeps the sign when three of them are nearly flat. */
static float centre_volume(const Atom *atom, Vec3 centre, const Vec3 *xyz) {
    const Vec3 fourth = atom->degree == 4 ? vec_toward(centre, xyz[atom->links[3].atom]) : (Vec3){0};
    Vec3 arms[3];
    for (int k = 0; k < 3; k++)
        arms[k] = vec_sub(vec_toward(centre, xyz[atom->links[k].atom]), fourth);
    return -triple_product(arms[0], arms[1], arms[2]);
}

Isomer isomer_measure(Arena *arena, const Graph *graph, const Vec3 *xyz) {
    const Isomer isomer = isomer_open(arena, graph);
    for (int i = 0; i < graph->heavy_count; i++)
        if (centre_is_stable(&graph->atoms[i]))
            isomer.centres[i] = centre_volume(&graph->atoms[i], xyz[i], xyz) > 0 ? SIDE_PLUS : SIDE_MINUS;
    for (int a = 0; a < graph->axis_count; a++) {
        const Side side = graph->axes[a].twisted ? SIDE_PLUS : SIDE_CIS;
        isomer.axes[a] = dihedral_agreement(side, xyz, graph->axes[a].atoms) > 0 ? side : side_flipped(side);
    }
    return isomer;
}

bool isomer_matches(const Isomer *isomer, const Graph *graph, const Vec3 *xyz) {
    const float margin = 0.1f; /* so that other programs read the same side from rounded coordinates */
    for (int i = 0; i < graph->heavy_count; i++) {
        const Atom *atom = &graph->atoms[i];
        if (isomer->centres[i] &&
            !(side_agreement(isomer->centres[i], 0, centre_volume(atom, xyz[i], xyz)) > margin))
            return false;
        if (isomer->opposite[i] && !(angle_cosine(xyz[atom->links[0].atom], xyz[i],
                                                  xyz[atom->links[isomer->opposite[i]].atom]) < -0.9f))
            return false;
    }
    for (int a = 0; a < graph->axis_count; a++)
        if (!(dihedral_agreement(isomer->axes[a], xyz, graph->axes[a].atoms) > margin))
            return false;
    return true;
}
