#include "generate/hydrogens.h"

/* A placed atom off the line behind the centre; the end of a double bond if there is one. */
static int find_reference(const Graph *graph, const bool *placed, int centre, int behind) {
    while (atom_is_straight(&graph->atoms[behind]) && placed[graph_other_neighbour(graph, behind, centre)]) {
        const int further = graph_other_neighbour(graph, behind, centre);
        centre = behind;
        behind = further;
    }
    int reference = NONE;
    for (int k = 0; k < graph->atoms[behind].degree; k++) {
        const Link *link = &graph->atoms[behind].links[k];
        if (link->atom != centre && placed[link->atom] && (reference == NONE || link->type == BOND_DOUBLE))
            reference = link->atom;
    }
    return reference;
}

static void plan_end_group(HydrogenGroup *group, const Graph *graph, const Isomer *isomer,
                           const bool *placed) {
    const Atom *atom = &graph->atoms[group->centre];
    const int behind = group->placed[0],
              reference = group->reference = find_reference(graph, placed, group->centre, behind);
    float torsion = PI; /* staggered */
    if (atom->axis != NONE && reference != NONE)
        torsion = side_torsion(axis_side(isomer, graph, atom->axis, reference, group->hydrogens[0]));
    else if (reference != NONE && graph_hops(graph, behind, reference) == 1 &&
             graph_link(graph, behind, reference)->type == BOND_DOUBLE)
        torsion = 0; /* a methyl group eclipses a double bond */
    const float angle = typical_angle(graph, behind, group->centre, group->hydrogens[0]);
    for (int h = 0; h < group->count; h++)
        group->local[h] =
            from_internal(group->length, angle, torsion + (float)h * (group->flat ? PI : 2 * PI / 3));
}

static HydrogenGroup plan_group(const Graph *graph, const Isomer *isomer, const bool *placed, int centre) {
    const Atom *atom = &graph->atoms[centre];
    HydrogenGroup group = {.centre = centre, .flat = atom->shape == SHAPE_PLANAR};
    for (int k = 0; k < atom->degree; k++) {
        const int next = atom->links[k].atom;
        if (placed[next])
            group.placed[group.placed_count++] = next;
        else
            group.hydrogens[group.count++] = next;
    }
    if (group.count == 0)
        return group;
    group.length = typical_length(graph, centre, group.hydrogens[0]) + 0.01f;
    if (group.placed_count == 0)
        group.count = 1; /* the rest are then set against this one */
    if (group.placed_count == 1)
        plan_end_group(&group, graph, isomer, placed);
    if (group.count >= 2)
        group.side =
            centre_side(isomer, graph, centre, group.placed[0], group.hydrogens[0], group.hydrogens[1]);
    return group;
}

Hydrogens hydrogens_plan(Arena *arena, const Plan *plan, const Isomer *isomer) {
    const Graph *graph = plan->graph;
    HydrogenGroup *groups = NEW_UNSET(arena, HydrogenGroup, graph->count);
    bool *placed = NEW_UNSET(arena, bool, graph->count);
    for (int i = 0; i < graph->count; i++)
        placed[i] = plan->step_of[i] != NONE;
    int count = 0;
    for (int centre = 0; centre < graph->heavy_count; centre++) {
        for (HydrogenGroup group; (group = plan_group(graph, isomer, placed, centre)).count > 0;) {
            groups[count++] = group;
            for (int h = 0; h < group.count; h++)
                placed[group.hydrogens[h]] = true;
        }
    }
    return (Hydrogens){count, groups};
}

void hydrogens_place(Arena *arena, const Candidates *candidates, const Plan *plan, const Isomer *isomer) {
    const Hydrogens hydrogens = hydrogens_plan(arena, plan, isomer);
    for (int c = 0; c < candidates->count; c++)
        place_hydrogens(hydrogens, candidate_xyz(candidates, c));
}
