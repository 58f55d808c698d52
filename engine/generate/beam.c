#include "generate/beam.h"

#include "generate/guards.h"

#include <string.h>

enum { STEP_BATCH = 48 };             /* rows whose activations stay in the core's cache */
static const float STRAIN_WINDOW = 5; /* branches this much more strained than the best are dropped */

typedef struct {
    Vec3 *xyz;
    float *torsions;
    int *rows;
    double weight;
    float score, strain;
} Particle;

typedef struct {
    int parent;
    float torsion, score, strain;
} Branch;

/* A token's placement and those that follow from it. */
typedef struct {
    int count;
    const Placement *placements;
    Vec3 *local; /* each atom's position in its frame; the token's is at torsion 0 */
    Guards *guards;
    const Vec3 *held; /* the core, which is the plan's first `held_count` atoms */
    int held_count;   /* counted from this run */
} Run;

typedef struct {
    Tape *tape;
    const Decoding *decoding;
    const BeamSettings *settings;
    Random *random;
    Particle *particles, *spare;
    int count;
    Cache cache;
    bool exhaustive;
} Beam;

/* How many like arms the atom has, besides the one to `other`, if they are all alike and a turn swaps them.
 */
static int like_arms(const Graph *graph, const uint64_t *classes, int centre, int other) {
    const Atom *atom = &graph->atoms[centre];
    const int first = graph_other_neighbour(graph, centre, other);
    if (atom->hydrogens || (atom->shape != SHAPE_PLANAR && atom->shape != SHAPE_TETRAHEDRAL))
        return 1;
    for (int k = 0; k < atom->degree; k++)
        if (atom->links[k].atom != other && classes[atom->links[k].atom] != classes[first])
            return 1;
    return atom->aromatic || graph->atoms[first].heavy_degree == 1 ? atom->degree - 1 : 1;
}

/* Each symmetry may halve one torsion only: a flip of a para-phenylene turns the bonds at both its ends. */
static int *find_folds(Arena *arena, const Plan *plan, const uint64_t *classes, const Core *core) {
    const Graph *graph = plan->graph;
    int *folds = NEW_UNSET(arena, int, plan->token_count);
    bool root_ring_flipped = core->count > 0; /* a core cannot flip */
    for (int t = 0; t < plan->token_count; t++) {
        const Placement *token = plan_token(plan, t);
        folds[t] = 1;
        if (token->role != ROLE_BRANCH || token->side != SIDE_OPEN ||
            graph_link(graph, token->parent, token->behind)->ring != NONE)
            continue;
        folds[t] = like_arms(graph, classes, token->parent, token->behind);
        if (folds[t] == 1 && !root_ring_flipped &&
            graph_shared_ring(graph, token->behind, plan->placements[0].atom)) {
            folds[t] = like_arms(graph, classes, token->behind, token->parent);
            root_ring_flipped = folds[t] > 1;
        }
    }
    return folds;
}

Decoding *decoding_begin(Tape *tape, const DecoderWeights *weights, const Graph *graph, const Isomer *isomer,
                         const Core *core, const uint64_t *classes, langmol_source source) {
    Decoding *decoding = NEW(tape->arena, Decoding, 1);
    *decoding = (Decoding){
        .weights = weights,
        .isomer = isomer,
        .core = core,
        .subject = {.plan = tokenize(tape->arena, graph, isomer, NULL, core->holds), .source = source}};
    decoding->prompt = decoder_prompt(tape, weights, &decoding->subject, 1);
    decoding->folds = find_folds(tape->arena, &decoding->subject.plan, classes, core);
    return decoding;
}

/* The run that starts with a token, or for -1 the one before the first. */
static Run prepare_run(Arena *arena, const Decoding *decoding, int token) {
    const Plan *plan = &decoding->subject.plan;
    const int first = token < 0 ? 0 : plan->tokens[token],
              end = token + 1 < plan->token_count ? plan->tokens[token + 1] : plan->count;
    const Run run = {end - first,
                     plan->placements + first,
                     NEW_UNSET(arena, Vec3, end - first),
                     NEW_UNSET(arena, Guards, end - first),
                     decoding->core->xyz,
                     decoding->core->count - first};
    for (int i = 0; i < run.count; i++) {
        const Placement *placement = &run.placements[i];
        const float *geometry = tensor_row(decoding->prompt.geometry, first + i);
        const bool straight =
            placement->parent != NONE && atom_is_straight(&plan->graph->atoms[placement->parent]);
        const float torsion = placement->is_token              ? 0
                              : placement_is_offset(placement) ? geometry[GEOMETRY_TORSION]
                                                               : placement->torsion;
        run.local[i] =
            from_internal(geometry[GEOMETRY_LENGTH], straight ? PI : geometry[GEOMETRY_ANGLE], torsion);
        run.guards[i] = guards_at(arena, plan, decoding->isomer, first + i);
    }
    return run;
}

static void place_run(const Run *run, Vec3 *xyz, float torsion) {
    for (int i = 0; i < run->count; i++) {
        const Placement *placement = &run->placements[i];
        if (i < run->held_count) {
            xyz[placement->atom] = run->held[placement->atom];
            continue;
        }
        const Frame frame = placement_frame(placement, xyz);
        const Vec3 local = run->local[i];
        xyz[placement->atom] = frame_global(
            &frame,
            placement->is_token ? (Vec3){local.x, local.y * cosf(torsion), local.y * sinf(torsion)} : local);
    }
}

static float run_strain(const Run *run, const Vec3 *xyz) {
    float strain = 0;
    for (int i = max_int(run->held_count, 0); i < run->count; i++)
        strain += guards_strain(&run->guards[i], xyz);
    return strain;
}

static float *predict(Beam *beam, int token) {
    Tape *tape = beam->tape;
    const Decoding *decoding = beam->decoding;
    float *probabilities = NEW_UNSET(tape->arena, float, beam->count *TORSION_BINS);
    for (int first = 0; first < beam->count; first += STEP_BATCH) {
        const ArenaMark mark = arena_mark(tape->arena);
        const int count = min_int(STEP_BATCH, beam->count - first);
        Query queries[STEP_BATCH];
        for (int q = 0; q < count; q++) {
            const Particle *particle = &beam->particles[first + q];
            particle->rows[token] = beam->cache.used + q;
            queries[q] =
                (Query){&decoding->subject, token, particle->xyz, particle->torsions, particle->rows};
        }
        const Tensor logits =
            decoder_step(tape, decoding->weights, &decoding->prompt, queries, count, &beam->cache);
        tape->kernels->softmax(probabilities + first * TORSION_BINS, logits.data, count, TORSION_BINS);
        arena_release(tape->arena, mark);
    }
    return probabilities;
}

/* A hydrogen's choices have the same heavy atoms, so only the best goes on, with their whole weight. */
static void keep_best_hydrogen(const Branch *branches, double *weights, int count, double weight) {
    int best = 0;
    for (int b = 0; b < count; b++) {
        best = branches[b].score < branches[best].score ? b : best;
        weights[b] = 0;
    }
    weights[best] = weight;
}

static int branch_out(Beam *beam, const Run *run, int token, Branch *branches, double *weights) {
    const float *probabilities = predict(beam, token);
    const bool hydrogen = run->placements[0].atom >= beam->decoding->subject.plan.graph->heavy_count;
    int count = 0;
    for (int p = 0; p < beam->count; p++) {
        const Particle *particle = &beam->particles[p];
        Choice choices[MOST_CHOICES];
        if (run->held_count > 0)
            choices[0] = (Choice){placement_torsion(run->placements, run->held), 1, 1};
        const int choice_count =
            run->held_count > 0
                ? 1
                : sampler_choices(choices, probabilities + p * TORSION_BINS, run->placements[0].side,
                                  beam->decoding->folds[token], &beam->settings->sampling);
        for (const Choice *choice = choices; choice < choices + choice_count; choice++, count++) {
            const float jitter =
                beam->settings->jitter > 0 ? beam->settings->jitter * random_normal(beam->random) : 0;
            place_run(run, particle->xyz, choice->torsion + jitter);
            const float strain = run_strain(run, particle->xyz);
            branches[count] =
                (Branch){p, choice->torsion + jitter, particle->score + strain - logf(choice->probability),
                         particle->strain + strain};
            weights[count] = particle->weight * choice->share * exp(-(double)strain);
        }
        if (hydrogen)
            keep_best_hydrogen(branches + count - choice_count, weights + count - choice_count, choice_count,
                               particle->weight);
    }
    return count;
}

static void advance(Beam *beam, int token) {
    Arena *arena = beam->tape->arena;
    const Run run = prepare_run(arena, beam->decoding, token);
    Branch *branches = NEW_UNSET(arena, Branch, beam->count * MOST_CHOICES);
    double *weights = NEW_UNSET(arena, double, beam->count *MOST_CHOICES), total = 0;
    const int count = branch_out(beam, &run, token, branches, weights);
    float least_strain = INFINITY;
    for (int b = 0; b < count; b++)
        least_strain = min_float(least_strain, weights[b] > 0 ? branches[b].strain : INFINITY);
    int alive = 0;
    for (int b = 0; b < count; b++) {
        total += weights[b] = branches[b].strain < least_strain + STRAIN_WINDOW ? weights[b] : 0;
        alive += weights[b] > 0;
    }
    beam->exhaustive &= alive <= beam->settings->width;
    sampler_thin(weights, count, beam->settings->width, beam->random);

    Particle *parents = beam->particles;
    beam->particles = beam->spare;
    beam->spare = parents;
    beam->count = 0;
    for (int b = 0; b < count; b++) {
        if (!(weights[b] > 0))
            continue;
        const Particle *parent = &parents[branches[b].parent];
        Particle *child = &beam->particles[beam->count++];
        memcpy(child->xyz, parent->xyz, sizeof(Vec3) * (size_t)beam->decoding->subject.plan.graph->count);
        memcpy(child->torsions, parent->torsions, sizeof(float) * (size_t)token);
        memcpy(child->rows, parent->rows, sizeof(int) * ((size_t)token + 1));
        place_run(&run, child->xyz, child->torsions[token] = branches[b].torsion);
        child->weight = weights[b] / total;
        child->score = branches[b].score;
        child->strain = branches[b].strain;
    }
}

static Particle *particles_new(Arena *arena, const Plan *plan, int count) {
    Particle *particles = NEW_UNSET(arena, Particle, count);
    for (int p = 0; p < count; p++)
        particles[p] = (Particle){.xyz = NEW(arena, Vec3, plan->graph->count),
                                  .torsions = NEW_UNSET(arena, float, plan->token_count),
                                  .rows = NEW_UNSET(arena, int, plan->token_count),
                                  .weight = 1};
    return particles;
}

bool beam_search(Tape *tape, Candidates *out, const Decoding *decoding, const BeamSettings *settings,
                 Random *random) {
    Arena *arena = tape->arena;
    const ArenaMark start = arena_mark(arena);
    const Plan *plan = &decoding->subject.plan;
    Beam beam = {.tape = tape,
                 .decoding = decoding,
                 .settings = settings,
                 .random = random,
                 .count = 1,
                 .exhaustive = true,
                 .particles = particles_new(arena, plan, settings->width),
                 .spare = particles_new(arena, plan, settings->width)};
    const Stack *stack = &decoding->weights->step;
    const int rows = plan->token_count * settings->width, width = 2 * stack->norm.width;
    for (int b = 0; b < stack->count; b++)
        beam.cache.memory[b] = (Tensor){NEW_UNSET(arena, float, (size_t)rows *width), NULL, rows, width};

    const ArenaMark ready = arena_mark(arena);
    const Run opening = prepare_run(arena, decoding, -1);
    place_run(&opening, beam.particles[0].xyz, 0);
    for (int token = 0; token < plan->token_count && beam.count > 0; token++) {
        arena_release(arena, ready);
        advance(&beam, token);
    }
    out->count = beam.count;
    for (int p = 0; p < beam.count; p++) {
        memcpy(candidate_xyz(out, p), beam.particles[p].xyz, sizeof(Vec3) * (size_t)out->atoms);
        out->weights[p] = (float)beam.particles[p].weight;
        out->scores[p] = beam.particles[p].score;
    }
    arena_release(arena, start);
    return beam.exhaustive;
}
