#include "generate/rotors.h"

#include "chem/rings.h"

#include <string.h>

static bool is_end_atom(const Graph *graph, int atom) {
    return graph->atoms[atom].degree == 1;
}

/* How many of the atom's arms, but the one to `other`, are alike: all of them, or 1. */
static int fold_at(const Canonical *canonical, int centre, int other) {
    const Graph *graph = canonical->graph;
    const Atom *atom = &graph->atoms[centre];
    const int first = graph_other_neighbour(graph, centre, other);
    for (const Link *link = atom->links; link < atom->links + atom->degree; link++)
        if (link->atom != other && canonical->classes[link->atom] != canonical->classes[first])
            return 1;
    return atom->shape == SHAPE_PLANAR || atom->shape == SHAPE_TETRAHEDRAL ? atom->degree - 1 : 1;
}

static void add_free_rotor(Rotors *rotors, const Canonical *canonical, int body) {
    const Graph *graph = canonical->graph;
    const Joint *joint = &rotors->skeleton->joints[body - 1];
    int toward = joint->outer, inner = joint->inner;
    if (graph_link(graph, inner, toward)->type != BOND_SINGLE || atom_is_straight(&graph->atoms[toward]))
        return;
    while (atom_is_straight(&graph->atoms[inner])) {
        const int further = graph_other_neighbour(graph, inner, toward);
        toward = inner;
        inner = further;
    }
    const int before = graph_other_neighbour(graph, inner, toward),
              after = graph_other_neighbour(graph, joint->outer, joint->inner);
    if (before == NONE)
        return;
    const int outer_fold = fold_at(canonical, joint->outer, joint->inner),
              inner_fold = fold_at(canonical, inner, toward);
    /* A methyl group has one minimum. */
    if ((outer_fold == 3 && is_end_atom(graph, after)) || (inner_fold == 3 && is_end_atom(graph, before)))
        return;
    rotors->items[rotors->count++] = (Rotor){
        {before, inner, joint->outer, after}, body, max_int(outer_fold, inner_fold), joint->give < 0.05f};
}

static void add_ring_rotors(Rotors *rotors, const Graph *graph, int b) {
    for (const Link *link = graph->atoms[b].links;
         link < graph->atoms[b].links + graph->atoms[b].heavy_degree; link++) {
        if (link->atom < b || link->type != BOND_SINGLE || link_ring_size(graph, link) < 4)
            continue;
        const Ring *ring = &graph->rings[link->ring];
        rotors->items[rotors->count++] = (Rotor){
            {ring_next(ring, b, link->atom), b, link->atom, ring_next(ring, link->atom, b)}, 0, 1, false};
    }
    /* Which way up a ring's amine is. */
    const Atom *atom = &graph->atoms[b];
    if (atom->shape == SHAPE_INVERTING && atom->degree == 3 && atom->heavy_degree > 1)
        rotors->items[rotors->count++] =
            (Rotor){{atom->links[0].atom, atom->links[1].atom, b, atom->links[2].atom}, 0, 1, false};
}

static void add_flap(Rotors *rotors, const Graph *graph, int own) {
    const Atom *atom = &graph->atoms[own];
    int sides[MAX_DEGREE], count = 0;
    for (const Link *link = atom->links; link < atom->links + atom->heavy_degree; link++)
        if (link->type == BOND_SINGLE && link_ring_size(graph, link) > 3)
            sides[count++] = link->atom;
    if (count == 2 && atom->ring_bonds == 2)
        memcpy(rotors->flaps[rotors->flap_count++], (int[]){sides[0], own, sides[1]}, sizeof *rotors->flaps);
}

/* 2 if the centre has like arms outside rings, 1 if only in a ring, else 0. */
static int twin_arms(const Canonical *canonical, const Atom *atom) {
    int found = 0;
    for (int k = 0; k < atom->degree; k++)
        for (int l = 0; l < k; l++)
            if (canonical->classes[atom->links[k].atom] == canonical->classes[atom->links[l].atom])
                found = max_int(found, atom->links[k].ring == NONE ? 2 : 1);
    return found;
}

/* Isotopes can make a CH2 a centre, and a cage or a mark can fix an amine. */
static bool may_be_centre(const Canonical *canonical, int index) {
    const Atom *atom = &canonical->graph->atoms[index];
    return atom->shape == SHAPE_TETRAHEDRAL || atom->shape == SHAPE_PYRAMIDAL ||
           canonical->isomer.centres[index] || (atom->shape == SHAPE_INVERTING && centre_is_caged(atom));
}

/* Errs towards no: like arms in a ring can still make a spirane or an alkylidene ring chiral. */
static bool is_plainly_achiral(const Canonical *canonical) {
    const Graph *graph = canonical->graph;
    for (int a = 0; a < graph->axis_count; a++)
        if (graph->axes[a].twisted)
            return false;
    for (int i = 0; i < graph->heavy_count; i++) {
        const int twins = may_be_centre(canonical, i) ? twin_arms(canonical, &graph->atoms[i]) : 2;
        if (twins == 0)
            return false;
        for (int j = 0; j < graph->heavy_count && twins == 1; j++) {
            const Atom *other = &graph->atoms[j];
            if (j != i && graph_shared_ring(graph, i, j) &&
                (other->axis != NONE || (may_be_centre(canonical, j) && twin_arms(canonical, other) < 2)))
                return false;
        }
    }
    return true;
}

Rotors rotors_find(Arena *arena, const Canonical *canonical, const Skeleton *skeleton) {
    const Graph *graph = canonical->graph;
    Rotors rotors = {skeleton,
                     graph->count,
                     0,
                     0,
                     NEW_UNSET(arena, Rotor, 4 * graph->count),
                     0,
                     arena_allocate(arena, sizeof *rotors.flaps * graph->heavy_count),
                     is_plainly_achiral(canonical)};
    for (int body = 1; body <= skeleton->joint_count; body++)
        add_free_rotor(&rotors, canonical, body);
    rotors.free_count = rotors.count;
    for (int i = 0; i < graph->heavy_count; i++) {
        add_ring_rotors(&rotors, graph, i);
        add_flap(&rotors, graph, i);
    }
    return rotors;
}

void rotors_measure(const Rotors *rotors, Bearing *turns, const Vec3 *xyz) {
    for (int r = 0; r < rotors->count; r++) {
        const int *atoms = rotors->items[r].atoms;
        turns[r] = (Bearing)lrintf(dihedral(xyz[atoms[0]], xyz[atoms[1]], xyz[atoms[2]], xyz[atoms[3]]) *
                                   (128 / PI));
    }
}

static bool hangs_from(const Skeleton *skeleton, int body, int ancestor) {
    while (body > ancestor)
        body = skeleton->joints[body - 1].parent;
    return body == ancestor;
}

void rotors_set(const Rotors *rotors, Vec3 *xyz, const Bearing *now, const Bearing *wanted) {
    for (int r = 0; r < rotors->free_count; r++) {
        if (now[r] == wanted[r])
            continue;
        const Rotor *rotor = &rotors->items[r];
        const float angle = (float)(wanted[r] - now[r]) * (PI / 128), cosine = cosf(angle),
                    sine = sinf(angle);
        const Frame frame = frame_at(xyz[rotor->atoms[2]], xyz[rotor->atoms[1]], xyz[rotor->atoms[0]]);
        for (int i = 0; i < rotors->atom_count; i++) {
            if (!hangs_from(rotors->skeleton, rotors->skeleton->body_of[i], rotor->body))
                continue;
            const Vec3 v = frame_local(&frame, xyz[i]);
            xyz[i] = frame_global(&frame, (Vec3){v.x, v.y * cosine - v.z * sine, v.y * sine + v.z * cosine});
        }
    }
}

static bool match_signed(const Rotors *rotors, const Bearing *a, const Bearing *b, bool folded, int sign) {
    for (int r = 0; r < rotors->count; r++) {
        const int fold = folded ? rotors->items[r].fold : 1;
        if (turns_differ(fold * a[r], sign * fold * b[r]))
            return false;
    }
    return true;
}

bool rotors_match(const Rotors *rotors, const Bearing *a, const Bearing *b, bool folded) {
    return match_signed(rotors, a, b, folded, 1) ||
           (rotors->mirrors && match_signed(rotors, a, b, folded, -1));
}
