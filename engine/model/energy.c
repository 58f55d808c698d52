#include "model/energy.h"

#include "gpu/relax.h"
#include "model/features.h"
#include "model/refiner.h"

enum { GRAPH_REACH = 8 };

/* How far the network may move each parameter from its textbook value. The bounds keep every well a well. */
static const float ATOM_SPANS[2][LANES] = {{14}, {0, 7.5f}};
static const float SPANS[TERM_KINDS][LANES] = {
    [TERM_BOND] = {0.45f, 290, 1.5f},
    [TERM_ANGLE] = {0.7f, 50, 1.5f, 90},
    [TERM_TORSION] = {3, 5, 1.5f, 0.8f, 20, 40, 8, 30},
    [TERM_CENTRE] = {25, 20},
    [TERM_PAIR] = {0.8f, 3, 15, 70, 42, 1, 6},
    [TERM_FACING] = {1.5f, 1.5f, 1.5f, 1.5f, 10, 10, 10, 10},
};
static const float EXTRA_SPANS[EXTRAS][LANES] = {
    [EXTRA_ANGLE_ENDS] = {90},
    [EXTRA_TORSION_ENDS] = {10, 10, 5, 12, 12, 5},
    [EXTRA_ANGLE_MODES] = {3, 3, 3, 3, 5, 5, 5, 5},
    [EXTRA_TORSION_EVEN_MODES] = {0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f},
    [EXTRA_TORSION_ODD_MODES] = {0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f, 0.8f},
    [EXTRA_FACING_MODES] = {4, 4, 4, 4, 4, 4, 4, 4},
};

static Terms as_terms(Tensor parameters, const int *indices) {
    return (Terms){parameters.rows, indices, parameters.data, parameters.gradient, NULL};
}

static Tensor encode_atoms(Tape *tape, const EnergyWeights *weights, const Graph *const *graphs, int count) {
    const AttentionLinks *links = links_of_graphs(tape->arena, graphs, count, true, GRAPH_REACH);
    int *features = NEW_UNSET(tape->arena, int, links->queries *ATOM_FEATURES), *row = features;
    for (int m = 0; m < count; m++)
        for (int i = 0; i < graphs[m]->count; i++, row += ATOM_FEATURES)
            atom_features(row, graphs[m], i, LANGMOL_SOURCE_GAS);
    const Tensor x = tape_gather(tape, weights->features, features, links->queries, ATOM_FEATURES);
    return stack_forward(tape, &weights->graph, x, links, NULL);
}

static Terms read_atoms(Tape *tape, const EnergyWeights *weights, const Graph *graph, Tensor states) {
    const int n = graph->count;
    const Tensor atoms = terms_of_atoms(tape, graph),
                 corrections = tape_linear(tape, states, weights->atom_out);
    /* Charge only moves between atoms, so its corrections lose their mean. */
    const Tensor charges = tape_zeros(tape, n, LANES), centring = tape_constant(tape, n, n);
    for (int i = 0; i < n * n; i++)
        centring.data[i] = (i % (n + 1) == 0 ? 1.f : 0.f) - 1 / (float)n;
    tape_add_squashed(tape, charges, corrections, ATOM_SPANS[0]);
    tape_add_linear(tape, atoms, centring, charges);
    tape_add_squashed(tape, atoms, corrections, ATOM_SPANS[1]);
    return as_terms(atoms, NULL);
}

static bool has_extra(const EnergyWeights *weights, TermKind kind, Extra extra) {
    return extra_kind(extra) == kind && weights->extra_out[extra].rows > 0;
}

static Terms read_terms(Tape *tape, const EnergyWeights *weights, TermKind kind, const EnergyTerms *list,
                        Tensor roles, Terms *const extras[EXTRAS]) {
    const bool bonded = (int)kind < BONDED_KINDS;
    Tensor extra_rows[EXTRAS];
    for (Extra extra = 0; extra < EXTRAS; extra++) {
        if (has_extra(weights, kind, extra)) {
            extra_rows[extra] = tape_zeros(tape, list->descriptions, LANES);
            *extras[extra] = as_terms(extra_rows[extra], NULL);
        }
    }
    const ArenaMark mark = arena_mark(tape->arena);
    const Tensor sum = tape_gather(tape, roles, list->roles, list->descriptions, TERM_ATOMS);
    tape_add_gather(tape, sum, weights->relations[bonded], list->relations, TERM_ATOMS);
    Tensor hidden = tape_swiglu(tape, sum);
    if (bonded) /* pairs are too many for a second layer */
        hidden = tape_swiglu(tape, tape_linear(tape, hidden, weights->term_up[kind]));
    Tensor corrections = tape_linear(tape, hidden, weights->term_out[kind]);
    for (Extra extra = 0; extra < EXTRAS; extra++)
        if (has_extra(weights, kind, extra))
            tape_add_squashed(tape, extra_rows[extra], tape_linear(tape, hidden, weights->extra_out[extra]),
                              EXTRA_SPANS[extra]);
    if (list->descriptions > list->count) {
        int *both = NEW_UNSET(tape->arena, int, list->descriptions);
        for (int d = 0; d < list->descriptions; d++)
            both[d] = d;
        corrections = tape_gather(tape, corrections, both, list->count, 2);
    }
    tape_add_squashed(tape, list->parameters, corrections, SPANS[kind]);
    if (!tape->recording)
        arena_release(tape->arena, mark);
    return as_terms(list->parameters, list->indices);
}

void energy_prepare(Tape *tape, const EnergyWeights *weights, const Graph *const *graphs, Field *fields,
                    int count) {
    const Tensor states = encode_atoms(tape, weights, graphs, count);
    const Tensor all_roles[2] = {tape_linear(tape, states, weights->roles[false]),
                                 tape_linear(tape, states, weights->roles[true])};
    for (int m = 0, first = 0; m < count; first += graphs[m++]->count) {
        Tensor roles[2];
        for (int bonded = 0; bonded < 2; bonded++)
            roles[bonded] = tensor_reshaped(tensor_rows(all_roles[bonded], first, graphs[m]->count),
                                            weights->relations[bonded].width);
        EnergyTerms lists[TERM_KINDS];
        terms_list(tape, lists, graphs[m]);
        Field *field = &fields[m];
        *field = (Field){
            .atoms = read_atoms(tape, weights, graphs[m], tensor_rows(states, first, graphs[m]->count))};
        Terms *const terms[TERM_KINDS] = {&field->bonds,   &field->angles, &field->torsions,
                                          &field->centres, &field->pairs,  &field->facings};
        Terms *const extras[EXTRAS] = {&field->angle_ends,        &field->torsion_ends,
                                       &field->angle_modes,       &field->torsion_even_modes,
                                       &field->torsion_odd_modes, &field->facing_modes};
        for (int kind = 0; kind < TERM_KINDS; kind++)
            *terms[kind] = read_terms(tape, weights, kind, &lists[kind], roles[kind < BONDED_KINDS], extras);
    }
}

/* With `weights` it runs the backward, and `energies` and `gradients` are NULL. */
static void run_lanes(Tape *tape, float *energies, Vec3 *gradients, const Field *field, const Vec3 *xyz,
                      const float *weights, int count) {
    const ArenaMark mark = arena_mark(tape->arena);
    const int n = field->atoms.count;
    float *x = NEW_UNSET(tape->arena, float, n * 3 * LANES),
          *slopes = NEW_UNSET(tape->arena, float, n * 3 * LANES);
    float *scratch = NEW_UNSET(tape->arena, float, field_scratch(field));
    for (size_t first = 0; first < (size_t)count; first += LANES) {
        const int lanes = min_int(LANES, count - (int)first);
        float values[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            values[lane] = weights && lane < lanes ? weights[first + lane] : 0;
            lane_load(x, lane, xyz + (first + min_int(lane, lanes - 1)) * n, n);
        }
        if (weights)
            tape_host_kernels(tape)->energy.evaluate_backward(values, slopes, x, scratch, field);
        else
            tape_host_kernels(tape)->energy.evaluate(values, slopes, x, scratch, field);
        for (int lane = 0; lane < lanes && energies; lane++) {
            energies[first + lane] = values[lane];
            if (gradients)
                lane_store(gradients + (first + lane) * n, slopes, lane, n);
        }
    }
    arena_release(tape->arena, mark);
}

void energy_evaluate(Tape *tape, float *energies, Vec3 *gradients, const Field *field, const Vec3 *xyz,
                     int count) {
    run_lanes(tape, energies, gradients, field, xyz, NULL, count);
}

void energy_backward(Tape *tape, const Field *field, const Vec3 *xyz, const float *weights, int count) {
    run_lanes(tape, NULL, NULL, field, xyz, weights, count);
}

static int central_atom(const Graph *graph) {
    int best = 0, least = INT32_MAX;
    for (int i = 0; i < graph->heavy_count; i++) {
        int total = 0;
        for (int j = 0; j < graph->count; j++)
            total += graph_hops(graph, i, j);
        best = total < least ? i : best;
        least = min_int(least, total);
    }
    return best;
}

static float twist_give(const Graph *graph, int inner, const Link *link) {
    const Atom *ends[2] = {&graph->atoms[inner], &graph->atoms[link->atom]};
    const bool amide = (ends[0]->element == NITROGEN && graph_is_acyl(graph, link->atom)) ||
                       (ends[1]->element == NITROGEN && graph_is_acyl(graph, inner));
    return link->type != BOND_SINGLE ? 0.01f : amide ? 0.02f : 0.12f;
}

Skeleton energy_skeleton(Arena *arena, const Graph *graph) {
    const int n = graph->count;
    int *body_of = NEW_UNSET(arena, int, n), *queue = NEW_UNSET(arena, int, n), joint_count = 0;
    float *give = NEW_UNSET(arena, float, n);
    Joint *joints = NEW_UNSET(arena, Joint, n);
    for (int i = 0; i < n; i++) {
        body_of[i] = NONE;
        give[i] = 1 / (200 + 250 * (float)graph->atoms[i].degree);
    }
    body_of[queue[0] = central_atom(graph)] = 0;
    for (int head = 0, tail = 1; head < tail; head++) {
        const int inner = queue[head];
        const Atom *atom = &graph->atoms[inner];
        for (const Link *link = atom->links; link < atom->links + atom->degree; link++) {
            if (body_of[link->atom] != NONE)
                continue;
            const bool is_joint = link->ring == NONE && graph->atoms[link->atom].degree > 1;
            if (is_joint)
                joints[joint_count++] =
                    (Joint){inner, link->atom, body_of[inner], twist_give(graph, inner, link)};
            body_of[queue[tail++] = link->atom] = is_joint ? joint_count : body_of[inner];
        }
    }
    return (Skeleton){joint_count, joints, body_of, give};
}

void energy_relax(Tape *tape, float *energies, Vec3 *xyz, int count, const Field *field,
                  const Skeleton *skeleton, Relaxation relaxation) {
    if (gpu_relax(tape, energies, xyz, count, field, skeleton, relaxation))
        return;
    const ArenaMark mark = arena_mark(tape->arena);
    float *scratch = NEW_UNSET(tape->arena, float, relax_scratch(field, skeleton));
    tape_host_kernels(tape)->energy.relax(energies, (float *)xyz, count, scratch, field, skeleton,
                                          &relaxation);
    arena_release(tape->arena, mark);
}

void energy_relax_once(Tape *tape, float *energies, Vec3 *xyz, int count, const EnergyWeights *weights,
                       const Graph *graph, Relaxation relaxation) {
    const ArenaMark mark = arena_mark(tape->arena);
    Field field;
    energy_prepare(tape, weights, &graph, &field, 1);
    const Skeleton skeleton = energy_skeleton(tape->arena, graph);
    energy_relax(tape, energies, xyz, count, &field, &skeleton, relaxation);
    arena_release(tape->arena, mark);
}
