#include "model/tokenizer.h"

#include "chem/rings.h"

typedef struct {
    int end, length, first; /* a path through unplaced ring atoms, by its last, count and first atom */
} Closure;

typedef struct {
    Plan plan;
    const Graph *graph;
    const Isomer *isomer;
    const float *priority;
    const bool *allowed;         /* the atoms that may be placed now, or NULL for all */
    int *depth, *origin, *queue; /* scratch for find_closure */
} Planner;

static bool is_placed(const Planner *planner, int atom) {
    return planner->plan.step_of[atom] != NONE;
}

static bool is_waiting(const Planner *planner, int atom) {
    return !is_placed(planner, atom) && (!planner->allowed || planner->allowed[atom]);
}

static float priority_of(const Planner *planner, int atom) {
    return planner->priority ? planner->priority[atom] : (float)atom / (float)planner->graph->count;
}

/* The shortest way from a placed atom back to another, starting at `through` unless that is NONE. */
static Closure find_closure(const Planner *planner, int from, int through) {
    const Atom *atoms = planner->graph->atoms;
    Closure found = {NONE, 0, NONE};
    int tail = 0;
    for (int k = 0; k < atoms[from].heavy_degree; k++) {
        const Link *link = &atoms[from].links[k];
        if (link->ring != NONE && !is_placed(planner, link->atom) &&
            (through == NONE || link->atom == through)) {
            planner->depth[link->atom] = 1;
            planner->origin[link->atom] = planner->queue[tail++] = link->atom;
        }
    }
    for (int head = 0; head < tail && found.end == NONE; head++) {
        const int at = planner->queue[head];
        for (int k = 0; k < atoms[at].heavy_degree && found.end == NONE; k++) {
            const int next = atoms[at].links[k].atom;
            if (atoms[at].links[k].ring == NONE || next == from || planner->depth[next])
                continue;
            if (is_placed(planner, next)) {
                found = (Closure){next, planner->depth[at], planner->origin[at]};
            } else {
                planner->depth[next] = planner->depth[at] + 1;
                planner->origin[next] = planner->origin[at];
                planner->queue[tail++] = next;
            }
        }
    }
    for (int i = 0; i < tail; i++)
        planner->depth[planner->queue[i]] = 0;
    return found;
}

/* Placed neighbours, latest first, so that closed rings are still read in the direction they were built. */
static int placed_neighbours(const Planner *planner, int atom, int *placed) {
    const Atom *centre = &planner->graph->atoms[atom];
    int count = 0;
    for (int k = 0; k < centre->degree; k++) {
        const int next = centre->links[k].atom;
        if (!is_placed(planner, next))
            continue;
        int at = count++;
        for (; at > 0 && planner->plan.step_of[placed[at - 1]] < planner->plan.step_of[next]; at--)
            placed[at] = placed[at - 1];
        placed[at] = next;
    }
    return count;
}

/* Among the heavy neighbours that are placed (or not): small rings first, then chains, then end atoms. */
static int best_neighbour(const Planner *planner, int atom, int excluded, bool placed) {
    const Atom *centre = &planner->graph->atoms[atom];
    int best = NONE;
    float lowest = INFINITY;
    for (int k = 0; k < centre->heavy_degree; k++) {
        const int next = centre->links[k].atom, ring = link_ring_size(planner->graph, &centre->links[k]);
        const int rank = ring ? min_int(ring, 99) : planner->graph->atoms[next].heavy_degree > 1 ? 100 : 101;
        const float cost = (float)rank + priority_of(planner, next);
        if (next != excluded && (placed ? is_placed : is_waiting)(planner, next) && cost < lowest) {
            lowest = cost;
            best = next;
        }
    }
    return best;
}

static void find_flanks(const Planner *planner, int centre, int behind, int reference, int *flanks) {
    const Atom *atom = &planner->graph->atoms[centre];
    for (int k = 0, open = 0; k < atom->heavy_degree; k++) {
        const int next = atom->links[k].atom;
        if (next == behind || next == reference)
            continue;
        const Side side = centre_side(planner->isomer, planner->graph, centre, behind, reference, next);
        if (side != SIDE_OPEN)
            flanks[side == SIDE_MINUS] = next;
        else if (open++ == 0)
            flanks[0] = flanks[1] = next;
        else
            flanks[1] = next;
    }
}

static void choose_reference(const Planner *planner, Placement *next) {
    const Graph *graph = planner->graph;
    const int ring = graph_link(graph, next->parent, next->behind)->ring;
    if (ring != NONE && is_placed(planner, ring_next(&graph->rings[ring], next->behind, next->parent))) {
        next->reference = ring_next(&graph->rings[ring], next->behind, next->parent);
        return;
    }
    int near = next->parent, far = next->behind;
    while (atom_is_straight(&graph->atoms[far]) && best_neighbour(planner, far, near, true) != NONE) {
        const int further = best_neighbour(planner, far, near, true);
        near = far;
        far = further;
    }
    const int anchor = plan_anchor(&planner->plan, far);
    next->reference = anchor != near && anchor != NONE ? anchor : best_neighbour(planner, far, near, true);
}

/* The axis along which this branch's torsion turns, or NONE. */
static int axis_of(const Graph *graph, const Placement *next) {
    const int index = graph->atoms[next->parent].axis;
    if (index == NONE)
        return NONE;
    const Axis *axis = &graph->axes[index];
    const int end = axis->atoms[2] == next->parent;
    return axis->inner[end] == next->behind && graph_hops(graph, next->reference, axis->atoms[2 - end]) == 1
               ? index
               : NONE;
}

static void describe_branch(const Planner *planner, Placement *next) {
    const Graph *graph = planner->graph;
    const Link *bond = graph_link(graph, next->parent, next->behind);
    const int axis = axis_of(graph, next), ring = link_ring_size(graph, bond);
    if (axis != NONE)
        next->side = axis_side(planner->isomer, graph, axis, next->reference, next->atom);
    if (bond->type == BOND_AROMATIC)
        next->side = side_in_ring(graph, (int[]){next->reference, next->behind, next->parent, next->atom});
    next->torsion = side_torsion(next->side);
    next->is_token = !atom_is_straight(&graph->atoms[next->parent]) &&
                     (next->side == SIDE_OPEN || ring > LARGEST_FLAT_RING);
    find_flanks(planner, next->parent, next->behind, next->atom, next->flanks);
    if (graph_hops(graph, next->behind, next->reference) == 1)
        find_flanks(planner, next->behind, next->parent, next->reference, next->flanks + 2);
}

static void describe_sibling(const Planner *planner, Placement *next) {
    const Graph *graph = planner->graph;
    const Atom *parent = &graph->atoms[next->parent];
    next->side = centre_side(planner->isomer, graph, next->parent, next->behind, next->reference, next->atom);
    if (next->side == SIDE_OPEN && parent->shape == SHAPE_PLANAR) {
        next->side = SIDE_TRANS;
        next->torsion = PI;
    } else if (next->side != SIDE_OPEN &&
               (parent->shape == SHAPE_TETRAHEDRAL || parent->shape == SHAPE_PYRAMIDAL)) {
        const float to_behind = typical_angle(graph, next->atom, next->parent, next->behind);
        const float between = typical_angle(graph, next->reference, next->parent, next->behind);
        const float to_reference = typical_angle(graph, next->atom, next->parent, next->reference);
        const float cosine =
            (cosf(to_reference) - cosf(to_behind) * cosf(between)) / (sinf(to_behind) * sinf(between));
        next->torsion =
            acosf(min_float(0.8f, max_float(-0.9f, cosine))) * (next->side == SIDE_PLUS ? 1.f : -1.f);
    } else {
        next->is_token = true;
    }
}

static void append(Planner *planner, Placement next) {
    Plan *plan = &planner->plan;
    for (int f = 0; f < FLANKS; f++)
        next.flanks[f] = NONE;
    if (next.reference == NONE)
        next.role = ROLE_START;
    if (next.role == ROLE_BRANCH)
        describe_branch(planner, &next);
    else if (next.role != ROLE_START)
        describe_sibling(planner, &next);
    const Closure closure =
        next.parent == NONE ? (Closure){NONE, 0, NONE} : find_closure(planner, next.parent, next.atom);
    next.ring_end = closure.end;
    next.atoms_to_close = closure.length;
    if (next.is_token)
        plan->tokens[plan->token_count++] = plan->count;
    plan->step_of[next.atom] = plan->count;
    plan->placements[plan->count++] = next;
}

static int first_child(const Planner *planner, int parent, int behind) {
    const Graph *graph = planner->graph;
    const int ring = behind == NONE ? NONE : graph_link(graph, parent, behind)->ring;
    const int in_ring = ring == NONE ? NONE : ring_next(&graph->rings[ring], parent, behind);
    return in_ring != NONE && is_waiting(planner, in_ring) ? in_ring
                                                           : best_neighbour(planner, parent, NONE, false);
}

/* Places the parent's remaining heavy neighbours, or with `hydrogens` its hydrogens. */
static void expand(Planner *planner, int parent, bool hydrogens) {
    const Atom *atom = &planner->graph->atoms[parent];
    int placed[MAX_DEGREE];
    const int count = placed_neighbours(planner, parent, placed);
    Placement next = {
        .parent = parent, .behind = count > 0 ? placed[0] : NONE, .reference = count > 1 ? placed[1] : NONE};
    next.role = count > 1 ? ROLE_CLOSURE : ROLE_BRANCH;
    if (count == 1)
        choose_reference(planner, &next);
    for (int k = atom->heavy_degree;; k++) {
        next.atom = !hydrogens         ? first_child(planner, parent, next.behind)
                    : k < atom->degree ? atom->links[k].atom
                                       : NONE;
        if (next.atom == NONE)
            return;
        append(planner, next);
        if (next.behind == NONE) {
            next.behind = next.atom;
        } else if (next.role == ROLE_BRANCH) {
            next.reference = next.atom;
            next.role = ROLE_SIBLING;
        }
    }
}

/* Rings are finished first, the nearest to closing before others. The rest goes breadth first, so
 * that the torsions which move most atoms are sampled while the beam still has room for all of them. */
static int next_to_expand(const Planner *planner) {
    const Plan *plan = &planner->plan;
    int best = NONE, shortest = INT32_MAX, placed[MAX_DEGREE];
    for (int step = 0; step < plan->count; step++) {
        const int atom = plan->placements[step].atom, count = placed_neighbours(planner, atom, placed);
        if (count == planner->graph->atoms[atom].heavy_degree ||
            best_neighbour(planner, atom, NONE, false) == NONE)
            continue;
        if (count > 1)
            return atom;
        const Closure closure = find_closure(planner, atom, NONE);
        if (closure.end != NONE && closure.length <= shortest) {
            shortest = closure.length;
            best = atom;
        } else if (best == NONE) {
            best = atom;
        }
    }
    return best;
}

static int choose_root(const Planner *planner) {
    const Graph *graph = planner->graph;
    int root = 0;
    float lowest = INFINITY;
    for (int i = 0; i < graph->heavy_count; i++) {
        int reach = 0;
        for (int j = 0; j < graph->heavy_count; j++)
            reach = max_int(reach, graph_hops(graph, i, j));
        const bool gives_no_plane = graph->atoms[i].heavy_degree < 2 || atom_is_straight(&graph->atoms[i]);
        const float cost = (float)(reach + FAR_HOPS * gives_no_plane) +
                           priority_of(planner, i) * (planner->priority ? 3.f : 1.f);
        if (cost < lowest && is_waiting(planner, i)) {
            lowest = cost;
            root = i;
        }
    }
    return root;
}

/* Hydroxyls, thiols and amines. Other hydrogens follow from the heavy atoms. */
static bool has_free_hydrogens(const Atom *atom) {
    return atom->heavy_degree > 0 && atom->axis == NONE &&
           (atom->shape == SHAPE_BENT || atom->shape == SHAPE_INVERTING || atom->shape == SHAPE_PYRAMIDAL);
}

Plan tokenize(Arena *arena, const Graph *graph, const Isomer *isomer, const float *priority,
              const bool *first) {
    const int n = graph->count;
    Planner planner = {
        {graph, 0, 0, NEW_UNSET(arena, Placement, n), NEW_UNSET(arena, int, n), NEW_UNSET(arena, int, n)},
        graph,
        isomer,
        priority,
        first,
        NEW(arena, int, n),
        NEW_UNSET(arena, int, n),
        NEW_UNSET(arena, int, n)};
    for (int i = 0; i < n; i++)
        planner.plan.step_of[i] = NONE;
    append(&planner,
           (Placement){.atom = choose_root(&planner), .parent = NONE, .behind = NONE, .reference = NONE});
    for (int phase = 0; phase < 2; phase++, planner.allowed = NULL)
        for (int parent; (parent = next_to_expand(&planner)) != NONE;)
            expand(&planner, parent, false);
    for (int step = 0; step < graph->heavy_count; step++)
        if (has_free_hydrogens(&graph->atoms[planner.plan.placements[step].atom]))
            expand(&planner, planner.plan.placements[step].atom, true);
    return planner.plan;
}

int plan_anchor(const Plan *plan, int atom) {
    const int step = plan->step_of[atom];
    return step > 0 ? plan->placements[step].parent : plan->count > 1 ? plan->placements[1].atom : NONE;
}

float placement_torsion(const Placement *placement, const Vec3 *xyz) {
    return dihedral(xyz[placement->reference], xyz[placement->behind], xyz[placement->parent],
                    xyz[placement->atom]);
}
