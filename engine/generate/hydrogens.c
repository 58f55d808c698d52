#include "generate/hydrogens.h"

/* The hydrogens of one atom, and the placed atoms that they are set against. */
typedef struct {
    int centre, placed_count, count;
    int placed[4], hydrogens[4];
    float length;
    int reference; /* with one placed neighbour: the atom that torsions are taken from, or NONE */
    Vec3 local[3]; /* and the hydrogens' positions in that frame */
    bool flat;
    Side side; /* of a centre that isotopes make stereogenic: (placed 0, first hydrogen) to the last */
} Group;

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

static void plan_end_group(Group *group, const Graph *graph, const Isomer *isomer, const bool *placed) {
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

static Group plan_group(const Graph *graph, const Isomer *isomer, const bool *placed, int centre) {
    const Atom *atom = &graph->atoms[centre];
    Group group = {.centre = centre, .flat = atom->shape == SHAPE_PLANAR};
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

static void place_group(const Group *group, Vec3 *xyz) {
    const Vec3 centre = xyz[group->centre];
    const int *hydrogens = group->hydrogens;
    Vec3 arms[3] = {0};
    for (int p = 0; p < group->placed_count; p++)
        arms[p] = vec_toward(centre, xyz[group->placed[p]]);
    const Vec3 away = vec_unit(vec_scale(vec_add(arms[0], vec_add(arms[1], arms[2])), -1));
    if (group->placed_count == 0) {
        xyz[hydrogens[0]] = vec_add(centre, (Vec3){group->length, 0, 0});
    } else if (group->placed_count == 1) {
        const Frame frame = frame_at(centre, xyz[group->placed[0]],
                                     xyz[group->reference == NONE ? group->centre : group->reference]);
        for (int h = 0; h < group->count; h++)
            xyz[hydrogens[h]] = frame_global(&frame, group->local[h]);
    } else if (group->placed_count == 2) {
        const Vec3 normal = vec_unit(vec_cross(arms[0], arms[1]));
        for (int h = 0; h < group->count; h++)
            xyz[hydrogens[h]] = vec_along(centre,
                                          vec_unit(vec_along(away, normal,
                                                             group->flat ? 0
                                                             : h         ? -1.37f
                                                                         : 1.37f)),
                                          group->length);
    } else {
        const Vec3 normal = vec_unit(vec_cross(vec_sub(arms[1], arms[0]), vec_sub(arms[2], arms[0])));
        xyz[hydrogens[0]] =
            vec_along(centre, normal, vec_dot(normal, away) > 0 ? group->length : -group->length);
    }
    if (group->side &&
        dihedral_agreement(group->side, xyz,
                           (int[]){hydrogens[0], group->placed[0], group->centre, hydrogens[1]}) < 0) {
        const Vec3 first = xyz[hydrogens[0]];
        xyz[hydrogens[0]] = xyz[hydrogens[1]];
        xyz[hydrogens[1]] = first;
    }
}

void hydrogens_place(Arena *arena, const Candidates *candidates, const Plan *plan, const Isomer *isomer) {
    const Graph *graph = plan->graph;
    bool *placed = NEW_UNSET(arena, bool, graph->count);
    for (int i = 0; i < graph->count; i++)
        placed[i] = plan->step_of[i] != NONE;
    for (int centre = 0; centre < graph->heavy_count; centre++) {
        for (Group group; (group = plan_group(graph, isomer, placed, centre)).count > 0;) {
            for (int c = 0; c < candidates->count; c++)
                place_group(&group, candidate_xyz(candidates, c));
            for (int h = 0; h < group.count; h++)
                placed[group.hydrogens[h]] = true;
        }
    }
}
