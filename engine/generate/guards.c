#include "generate/guards.h"

#include "generate/checks.h"

enum { MOST_SPANS = 4 * MAX_DEGREE, MOST_SIDES = 2 * MAX_DEGREE };
/* Lenient, because the decoder's angles are averages that the refiner can still open. */
static const float CLASH_STIFFNESS = 6, CLOSURE_STIFFNESS = 3, CLOSURE_SLACK = 0.15f, CHAIN_REACH = 1.33f;

static bool is_placed(const Plan *plan, int atom, int step) {
    return plan->step_of[atom] != NONE && plan->step_of[atom] <= step;
}

static void add_span(Guards *guards, int from, int to, float least, float most) {
    guards->span_starts[guards->span_count] = from;
    guards->spans[guards->span_count++] = (Span){to, least - CLOSURE_SLACK, most + CLOSURE_SLACK};
}

static void guard_closure(Guards *guards, const Plan *plan, int step, int end) {
    const Graph *graph = plan->graph;
    const int ends[2] = {guards->atom, end};
    const float length = typical_length(graph, ends[0], ends[1]);
    add_span(guards, ends[0], ends[1], length, length);
    for (int e = 0; e < 2; e++) {
        const Atom *centre = &graph->atoms[ends[e]];
        for (int k = 0; k < centre->heavy_degree; k++) {
            const int next = centre->links[k].atom;
            if (next != ends[1 - e] && is_placed(plan, next, step)) {
                const float span = typical_span(graph, next, ends[e], ends[1 - e]);
                add_span(guards, next, ends[1 - e], span, span);
            }
        }
    }
}

/* The placed neighbours of an atom but `excluded`; returns how many. */
static int placed_around(int *placed, const Plan *plan, int atom, int excluded, int step) {
    const Atom *centre = &plan->graph->atoms[atom];
    int count = 0;
    for (int k = 0; k < centre->degree; k++)
        if (centre->links[k].atom != excluded && is_placed(plan, centre->links[k].atom, step))
            placed[count++] = centre->links[k].atom;
    return count;
}

static void guard_stereo(Guards *guards, const Plan *plan, const Isomer *isomer, int step, int atom) {
    const Graph *graph = plan->graph;
    int near[MAX_DEGREE], far[MAX_DEGREE];
    if (isomer->centres[atom] && placed_around(near, plan, atom, NONE, step) >= 3)
        guards->sides[guards->side_count++] = (SideGuard){
            {near[1], near[0], atom, near[2]}, centre_side(isomer, graph, atom, near[0], near[1], near[2])};
    const int index = graph->atoms[atom].axis;
    if (index == NONE || !isomer->axes[index])
        return;
    const Axis *axis = &graph->axes[index];
    if (is_placed(plan, axis->atoms[1], step) && is_placed(plan, axis->atoms[2], step) &&
        placed_around(near, plan, axis->atoms[1], axis->inner[0], step) &&
        placed_around(far, plan, axis->atoms[2], axis->inner[1], step))
        guards->sides[guards->side_count++] = (SideGuard){{near[0], axis->atoms[1], axis->atoms[2], far[0]},
                                                          axis_side(isomer, graph, index, near[0], far[0])};
}

Guards guards_at(Arena *arena, const Plan *plan, const Isomer *isomer, int step) {
    const Graph *graph = plan->graph;
    const Placement *placement = &plan->placements[step];
    Guards guards = {.atom = placement->atom,
                     .neighbours = NEW_UNSET(arena, Span, step),
                     .spans = NEW_UNSET(arena, Span, MOST_SPANS),
                     .span_starts = NEW_UNSET(arena, int, MOST_SPANS),
                     .sides = NEW_UNSET(arena, SideGuard, MOST_SIDES)};
    bool closes = false;
    for (int earlier = 0; earlier < step; earlier++) {
        const int other = plan->placements[earlier].atom, hops = graph_hops(graph, guards.atom, other);
        if (hops >= 4) {
            const bool carbon =
                graph->atoms[guards.atom].element == CARBON || graph->atoms[other].element == CARBON;
            const float room = (carbon ? 0.6f : 0.2f) - (hops == 4 ? 0.25f : 0);
            guards.neighbours[guards.neighbour_count++] =
                (Span){other, closest_approach(graph, guards.atom, other) + room, INFINITY};
        } else if (hops == 1 && other != placement->parent) {
            guard_closure(&guards, plan, step, other);
            guard_stereo(&guards, plan, isomer, step, other);
            closes = true;
        }
    }
    if (closes)
        guard_stereo(&guards, plan, isomer, step, guards.atom);
    else if (placement->ring_end != NONE)
        add_span(&guards, guards.atom, placement->ring_end, 0,
                 CHAIN_REACH * (float)placement->atoms_to_close + 0.2f);
    return guards;
}

float guards_strain(const Guards *guards, const Vec3 *xyz) {
    for (int s = 0; s < guards->side_count; s++)
        if (dihedral_agreement(guards->sides[s].side, xyz, guards->sides[s].atoms) <= 0)
            return INFINITY;
    float strain = 0;
    const Vec3 own = xyz[guards->atom];
    for (const Span *span = guards->neighbours; span < guards->neighbours + guards->neighbour_count; span++) {
        const float squared = distance_squared(own, xyz[span->atom]);
        if (squared < square(span->least))
            strain += CLASH_STIFFNESS * square(span->least - sqrtf(squared));
    }
    for (int s = 0; s < guards->span_count; s++) {
        const Span *span = &guards->spans[s];
        const float length = distance(xyz[guards->span_starts[s]], xyz[span->atom]);
        strain +=
            CLOSURE_STIFFNESS * square(max_float(0, max_float(span->least - length, length - span->most)));
    }
    return strain;
}
