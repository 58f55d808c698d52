#include "generate/guards.h"

#include "generate/checks.h"

enum { MOST_SPANS = 4 * MAX_DEGREE, MOST_SIDES = 2 * MAX_DEGREE };
static const float CLOSURE_SLACK = 0.15f, CHAIN_REACH = 1.33f;

static bool is_placed(const Plan *plan, int atom, int step) {
    return plan->step_of[atom] != NONE && plan->step_of[atom] <= step;
}

static void add_span(Guards *guards, int from, int to, float least, float most) {
    guards->spans[guards->span_count++] = (Span){from, to, least - CLOSURE_SLACK, most + CLOSURE_SLACK};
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

Guards guards_at(Tape *tape, const Plan *plan, const Isomer *isomer, int step) {
    Arena *arena = tape->arena;
    const Graph *graph = plan->graph;
    const Placement *placement = &plan->placements[step];
    Guards guards = {.atom = placement->atom,
                     .neighbours = NEW_UNSET(arena, Neighbour, step),
                     .spans = NEW_UNSET(arena, Span, MOST_SPANS),
                     .sides = NEW_UNSET(arena, SideGuard, MOST_SIDES)};
    bool closes = false;
    for (int earlier = 0; earlier < step; earlier++) {
        const int other = plan->placements[earlier].atom, hops = graph_hops(graph, guards.atom, other);
        if (hops >= 4) {
            const bool carbon =
                graph->atoms[guards.atom].element == CARBON || graph->atoms[other].element == CARBON;
            const float room = (carbon ? 0.6f : 0.2f) - (hops == 4 ? 0.25f : 0);
            guards.neighbours[guards.neighbour_count++] =
                (Neighbour){other, closest_approach(graph, guards.atom, other) + room};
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
    guards.neighbours = SEND(tape, Neighbour, guards.neighbours, guards.neighbour_count);
    guards.spans = SEND(tape, Span, guards.spans, guards.span_count);
    guards.sides = SEND(tape, SideGuard, guards.sides, guards.side_count);
    return guards;
}
