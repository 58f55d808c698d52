#include "model/refiner.h"

#include "model/features.h"

enum { GRAPH_REACH = 4, SHARING_ATOMS = 1 << 14 /* in the conformers that share a list of contacts */ };
enum { SPRING_END, SPRING_MIDDLE, PLANE_OUTER, PLANE_INNER, CONTACT_END };
enum { PAIR_RELATIONS, TORSION_RELATIONS = RELATIONS, ARM_RELATIONS = 2 * RELATIONS };

/* Each parameter is a typical value plus a bounded correction, which keeps the layers stable. */
static const float SPRING_SPAN[LANES] = {0.4f, 0.15f}, PLANE_SPAN[LANES] = {2.5f, 0.003f};
static const float CONTACT_SPAN[LANES] = {1.2f, 0.03f, 0.03f, 0.06f};
static const float TYPICAL_LAYER[LAYER_PARAMETERS] = {1, 1, 1, 0.5f},
                   LAYER_SPAN[LAYER_PARAMETERS] = {1, 1, 1, 0.5f};

static const float CENTRE_STIFFNESS = 0.006f;

/* Terms of one kind before the network has read them. With NULL arrays it only counts. */
typedef struct {
    int count, atoms_each;
    int *atoms;
    int *roles;     /* [count][4]: rows of the molecule's role states */
    int *relations; /* [count][3] */
    Tensor parameters;
} TermList;

static void allocate_terms(Tape *tape, TermList *list) {
    const int n = list->count;
    *list = (TermList){0,
                       list->atoms_each,
                       NEW_UNSET(tape->arena, int, n * list->atoms_each),
                       NEW_UNSET(tape->arena, int, 4 * n),
                       NEW_UNSET(tape->arena, int, 3 * n),
                       tape_zeros(tape, n, LANES)};
}

typedef struct {
    int atoms[4], roles[4], relations[3];
    float rest, stiffness;
} Term;

static void add_term(TermList *list, const Term *term) {
    const int t = list->count++;
    if (!list->atoms)
        return;
    for (int a = 0; a < list->atoms_each; a++)
        list->atoms[t * list->atoms_each + a] = term->atoms[a];
    for (int a = 0; a < 4; a++)
        list->roles[4 * t + a] = term->atoms[a] == NONE ? NONE : term->atoms[a] * TERM_ROLES + term->roles[a];
    for (int r = 0; r < 3; r++)
        list->relations[3 * t + r] = term->relations[r];
    tensor_row(list->parameters, t)[0] = term->rest;
    tensor_row(list->parameters, t)[1] = term->stiffness;
}

static int arm_relation(const Graph *graph, int centre, int end) {
    return ARM_RELATIONS + relation_of(graph, centre, end);
}

static void list_springs(TermList *list, const Graph *graph) {
    for (int centre = 0; centre < graph->count; centre++) {
        const Atom *atom = &graph->atoms[centre];
        for (int k = 0; k < atom->degree; k++) {
            const int a = atom->links[k].atom;
            if (a > centre)
                add_term(list, &(Term){{centre, a, NONE, NONE},
                                       {SPRING_END, SPRING_END},
                                       {relation_of(graph, centre, a), NONE, NONE},
                                       typical_length(graph, centre, a),
                                       0.25f});
            for (int l = 0; l < k; l++) {
                const int b = atom->links[l].atom;
                if (graph_hops(graph, a, b) == 2)
                    add_term(list, &(Term){{a, b, centre, NONE},
                                           {SPRING_END, SPRING_END, SPRING_MIDDLE},
                                           {relation_of(graph, a, b), arm_relation(graph, centre, a),
                                            arm_relation(graph, centre, b)},
                                           list->atoms ? typical_span(graph, a, centre, b) : 0,
                                           0.15f});
            }
        }
    }
}

static void list_torsion_planes(TermList *list, const Graph *graph, int b, int c) {
    for (int k = 0; k < graph->atoms[b].degree; k++) {
        for (int l = 0; l < graph->atoms[c].degree; l++) {
            const int a = graph->atoms[b].links[k].atom, d = graph->atoms[c].links[l].atom;
            if (a != c && d != b && a != d)
                add_term(list, &(Term){{b, a, c, d},
                                       {PLANE_INNER, PLANE_OUTER, PLANE_INNER, PLANE_OUTER},
                                       {TORSION_RELATIONS + relation_of(graph, b, c),
                                        relation_of(graph, a, d), NONE},
                                       0,
                                       0.003f});
        }
    }
}

static void list_planes(TermList *list, const Graph *graph) {
    for (int centre = 0; centre < graph->heavy_count; centre++) {
        const Atom *atom = &graph->atoms[centre];
        const Link *links = atom->links;
        if (atom->degree == 3 && (atom->shape == SHAPE_PLANAR || atom->shape == SHAPE_INVERTING))
            add_term(list, &(Term){{centre, links[0].atom, links[1].atom, links[2].atom},
                                   {SPRING_MIDDLE, PLANE_OUTER, PLANE_OUTER, PLANE_OUTER},
                                   {arm_relation(graph, centre, links[0].atom),
                                    arm_relation(graph, centre, links[1].atom),
                                    arm_relation(graph, centre, links[2].atom)},
                                   atom->shape == SHAPE_PLANAR ? 0 : 1.5f,
                                   CENTRE_STIFFNESS});
        for (int k = 0; k < atom->heavy_degree && atom_can_conjugate(atom); k++)
            if (links[k].atom > centre && atom_can_conjugate(&graph->atoms[links[k].atom]))
                list_torsion_planes(list, graph, centre, links[k].atom);
    }
}

/* For each pair b < a in turn, whether it is far apart in the graph and near in any of the groups. With no
 * groups, every such pair counts as near. */
static const bool *find_contacts(Arena *arena, const Graph *graph, const float *x, int groups) {
    const size_t set = (size_t)graph->count * 3 * LANES;
    bool *found = NEW_UNSET(arena, bool, graph->count *(graph->count - 1) / 2), *pair = found;
    for (int a = 0; a < graph->count; a++) {
        for (int b = 0; b < a; b++, pair++) {
            const bool apart = graph_hops(graph, a, b) > 2;
            *pair = apart && groups == 0;
            for (int g = 0; g < groups && apart && !*pair; g++)
                *pair = pair_is_near(x + g * set, a, b);
        }
    }
    return found;
}

static void list_contacts(TermList *list, const Graph *graph, const bool *found) {
    static const float onsets[3] = {2.9f, 2.4f, 2}; /* by the number of hydrogens in the pair */
    for (int a = 0; a < graph->count; a++)
        for (int b = 0; b < a; b++)
            if (*found++)
                add_term(list, &(Term){{a, b, NONE, NONE},
                                       {CONTACT_END, CONTACT_END},
                                       {relation_of(graph, a, b), NONE, NONE},
                                       onsets[(a >= graph->heavy_count) + (b >= graph->heavy_count)],
                                       0.03f});
}

/* `up` is NULL for contacts, which are too many for a second layer. */
static Terms read_terms(Tape *tape, const RefinerWeights *weights, const Refinee *molecule,
                        const TermList *list, const Tensor *up, Tensor out, const float *span) {
    const Tensor sum = tape_gather(tape, molecule->roles, list->roles, list->count, 4);
    tape_add_gather(tape, sum, weights->relations, list->relations, 3);
    Tensor hidden = tape_swiglu(tape, sum);
    if (up)
        hidden = tape_swiglu(tape, tape_linear(tape, hidden, *up));
    tape_add_squashed(tape, list->parameters, tape_linear(tape, hidden, out), span);
    return (Terms){list->count, list->atoms, list->parameters.data, list->parameters.gradient, NULL};
}

static Tensor encode_atoms(Tape *tape, const RefinerWeights *weights, const Refinee *molecules, int count) {
    const Graph **graphs = NEW_UNSET(tape->arena, const Graph *, count);
    for (int m = 0; m < count; m++)
        graphs[m] = molecules[m].graph;
    const AttentionLinks *links = links_of_graphs(tape->arena, graphs, count, true, GRAPH_REACH);
    int *features = NEW_UNSET(tape->arena, int, links->queries *ATOM_FEATURES), *row = features;
    for (int m = 0; m < count; m++)
        for (int i = 0; i < graphs[m]->count; i++, row += ATOM_FEATURES)
            atom_features(row, graphs[m], i, molecules[m].source);
    const Tensor x = tape_gather(tape, weights->features, features, links->queries, ATOM_FEATURES);
    return stack_forward(tape, &weights->graph, x, links, NULL);
}

void refiner_prepare(Tape *tape, const RefinerWeights *weights, Refinee *molecules, int count) {
    const Tensor roles =
        tensor_reshaped(tape_linear(tape, encode_atoms(tape, weights, molecules, count), weights->roles),
                        weights->relations.width);
    int first_row = 0;
    for (Refinee *molecule = molecules; molecule < molecules + count; molecule++) {
        const Graph *graph = molecule->graph;
        molecule->roles = tensor_rows(roles, first_row, graph->count * TERM_ROLES);
        first_row += molecule->roles.rows;
        molecule->mobility = NEW_UNSET(tape->arena, float, graph->count);
        for (int i = 0; i < graph->count; i++)
            molecule->mobility[i] = 5 / (2 + (float)graph->atoms[i].degree);

        TermList springs = {.atoms_each = 2}, planes = {.atoms_each = 4};
        list_springs(&springs, graph);
        list_planes(&planes, graph);
        allocate_terms(tape, &springs);
        allocate_terms(tape, &planes);
        list_springs(&springs, graph);
        list_planes(&planes, graph);
        molecule->springs = read_terms(tape, weights, molecule, &springs, &weights->spring_up,
                                       weights->spring_out, SPRING_SPAN);
        molecule->planes =
            read_terms(tape, weights, molecule, &planes, &weights->plane_up, weights->plane_out, PLANE_SPAN);
    }
}

void refiner_flatten_aromatics(Refinee *molecule, float firmness) {
    const Graph *graph = molecule->graph;
    for (int t = 0; t < molecule->planes.count; t++) {
        const int *atoms = molecule->planes.atoms + 4 * t;
        const bool is_centre = graph_hops(graph, atoms[0], atoms[3]) == 1;
        if (graph->atoms[atoms[0]].aromatic &&
            (is_centre || graph_link(graph, atoms[0], atoms[2])->type == BOND_AROMATIC)) {
            float *parameters = molecule->planes.parameters + t * LANES;
            parameters[0] = 0;
            parameters[1] = max_float(parameters[1], is_centre ? firmness * CENTRE_STIFFNESS : 0);
        }
    }
}

static Terms read_contacts(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, const float *x,
                           int groups) {
    const bool *found = find_contacts(tape->arena, molecule->graph, x, groups);
    TermList contacts = {.atoms_each = 2};
    list_contacts(&contacts, molecule->graph, found);
    allocate_terms(tape, &contacts);
    list_contacts(&contacts, molecule->graph, found);
    return read_terms(tape, weights, molecule, &contacts, NULL, weights->contact_out, CONTACT_SPAN);
}

Terms refiner_contacts(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Tensor x) {
    return read_contacts(tape, weights, molecule, x.data, 1);
}

/* With a row of the schedule for each time. */
static Flow flow_at_times(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Terms contacts,
                          const float *times, int count) {
    const int width = weights->schedule.width;
    const Tensor clock = tape_constant(tape, count, TIME_FEATURES), schedule = tape_zeros(tape, count, width);
    float *span = NEW_UNSET(tape->arena, float, width);
    for (int row = 0; row < count; row++) {
        for (int f = 0; f < TIME_FEATURES; f++)
            tensor_row(clock, row)[f] = cosf(PI * times[row] * (float)f) / (float)(1 + f * f);
        for (int c = 0; c < width; c++) {
            tensor_row(schedule, row)[c] = TYPICAL_LAYER[c % LAYER_PARAMETERS];
            span[c] = LAYER_SPAN[c % LAYER_PARAMETERS];
        }
    }
    tape_add_squashed(tape, schedule, tape_linear(tape, clock, weights->schedule), span);
    return (Flow){molecule->graph->count,
                  width / LAYER_PARAMETERS,
                  molecule->mobility,
                  molecule->springs,
                  contacts,
                  molecule->planes,
                  schedule.data,
                  schedule.gradient};
}

void refiner_predict(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Terms contacts,
                     const float *times, Tensor x) {
    const Flow flow = flow_at_times(tape, weights, molecule, contacts, times, LANES);
    tape_flow(tape, x, &flow);
}

static Flow flow_in_steps(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Terms contacts,
                          int steps) {
    float *times = NEW_UNSET(tape->arena, float, steps *LANES);
    for (int step = 0; step < steps; step++)
        for (int lane = 0; lane < LANES; lane++)
            times[step * LANES + lane] = (float)step / (float)steps;
    return flow_at_times(tape, weights, molecule, contacts, times, steps * LANES);
}

Flow refiner_flow(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, int steps) {
    return flow_in_steps(tape, weights, molecule, read_contacts(tape, weights, molecule, NULL, 0), steps);
}

/* The network reads each contact once for all the conformers, and each group then takes its own. */
static void integrate_together(Tape *tape, const RefinerWeights *weights, const Refinee *molecule,
                               Vec3 *conformers, int count, int steps) {
    const int n = molecule->graph->count, groups = group_count(count);
    const Tensor x = tape_constant(tape, groups + 3, 3 * n * LANES); /* the last three are scratch */
    for (int c = 0; c < groups * LANES; c++)
        lane_load(tensor_row(x, c / LANES), c % LANES, conformers + min_int(c, count - 1) * n, n);
    const Terms contacts = read_contacts(tape, weights, molecule, x.data, groups);
    Flow flow = flow_in_steps(tape, weights, molecule, contacts, steps);
    int *chosen = NEW_UNSET(tape->arena, int, contacts.count);
    flow.contacts.chosen = chosen;
    for (int g = 0; g < groups; g++) {
        flow.contacts.count = 0;
        for (int t = 0; t < contacts.count; t++) {
            chosen[flow.contacts.count] = t;
            flow.contacts.count +=
                pair_is_near(tensor_row(x, g), contacts.atoms[2 * t], contacts.atoms[2 * t + 1]);
        }
        tape->kernels->integrate(tensor_row(x, g), tensor_row(x, groups), &flow, steps);
    }
    for (int c = 0; c < count; c++)
        lane_store(conformers + c * n, tensor_row(x, c / LANES), c % LANES, n);
}

void refiner_integrate(Tape *tape, const RefinerWeights *weights, const Refinee *molecule, Vec3 *conformers,
                       int count, int steps) {
    const int n = molecule->graph->count, together = LANES * max_int(1, SHARING_ATOMS / LANES / n);
    for (int first = 0; first < count && steps > 0; first += together) {
        const ArenaMark mark = arena_mark(tape->arena);
        integrate_together(tape, weights, molecule, conformers + (size_t)first * n,
                           min_int(together, count - first), steps);
        arena_release(tape->arena, mark);
    }
}
