/* The tree search, for several molecules at once. Each molecule has a row for every particle that its beam
 * can hold, and rows past its count do nothing, so the host never needs to know the count.
 * A token takes these in turn: ask, the network, choose, number, branch, thin, grow. */
#pragma once

#include "base/move.h"
#include "elements/guards.h"
#include "elements/query.h"
#include "elements/sampler.h"

static const float STRAIN_WINDOW = 5; /* branches this much more strained than the best are dropped */

/* A token's placement and those that follow from it. */
typedef struct {
    int count;
    const Move *moves;
    const Guards *guards; /* one for each move */
} Run;

/* One token of one molecule. */
typedef struct {
    TokenFacts facts;
    Run run;
    Side side;
    int fold;
    bool is_hydrogen;
    float held_torsion;
} Turn;

typedef struct {
    double weight;
    float score, strain;
} Particle;

typedef struct {
    Particle *particles;
    Vec3 *xyz;       /* [width][atoms] */
    float *torsions; /* [width][tokens] */
    int *cache_rows; /* [width][tokens] */
} Generation;

typedef struct {
    int parent;
    float torsion, score, strain;
} Branch;

/* One molecule's search. */
typedef struct {
    int atoms, tokens, width, first_row;
    Sampling sampling;
    float jitter;
    Run opening;
    Generation generations[2]; /* which take turns, so that the last is the first of these */
    Choice *choices;           /* [width][MOST_CHOICES] */
    int *branch_ends;          /* [width]: how many choices each particle has, and then their running sum */
    Branch *branches;          /* [width * MOST_CHOICES], as are their weights */
    double *weights;
    /* The rest changes, and only in elements that have one row per molecule. */
    int count;
    bool exhaustive;
    Random random, jitter_random;
} Tree;

typedef struct {
    Tree *trees;
    const int *owners; /* each row's tree */
    const Turn *turns; /* each tree's */
    int token;
} Forest;

/* The particles that have this many tokens. */
SHARED const Generation *generation_at(const Tree *tree, int token) {
    return &tree->generations[(tree->tokens - token) % 2];
}

SHARED void place_run(Run run, Vec3 *xyz, float torsion) {
    for (const Move *move = run.moves; move < run.moves + run.count; move++) {
        const Vec3 at = move->position;
        if (move->kind == MOVE_HELD) {
            xyz[move->atom] = at;
            continue;
        }
        const Frame frame = hinge_frame(move->hinge, xyz);
        xyz[move->atom] = frame_global(&frame, move->kind == MOVE_TURNED
                                                   ? (Vec3){at.x, at.y * cosf(torsion), at.y * sinf(torsion)}
                                                   : at);
    }
}

SHARED float run_strain(Run run, const Vec3 *xyz) {
    float strain = 0;
    for (int m = 0; m < run.count; m++)
        strain += run.moves[m].kind == MOVE_HELD ? 0 : guards_strain(&run.guards[m], xyz);
    return strain;
}

/* A row per molecule. */
struct beam_open {
    Tree *trees;
};

SHARED void beam_open_at(const struct beam_open *a, long row, int column) {
    (void)column;
    const Tree *tree = &a->trees[row];
    const Generation *first = generation_at(tree, 0);
    first->particles[0] = (Particle){1, 0, 0};
    for (int i = 0; i < tree->atoms; i++)
        first->xyz[i] = (Vec3){0, 0, 0};
    place_run(tree->opening, first->xyz, 0);
}

/* The rows from `first_row` on, whose keys will lie in the cache from `first_cache_row` on. */
struct beam_ask {
    Forest forest;
    StepInput input;
    int first_row, first_cache_row, entries_each;
};

SHARED void beam_ask_at(const struct beam_ask *a, long row, int column) {
    (void)column;
    const int at = (int)row, token = a->forest.token, owner = a->forest.owners[a->first_row + at];
    const Tree *tree = &a->forest.trees[owner];
    const Generation *own = generation_at(tree, token);
    const int p = a->first_row + at - tree->first_row;
    const Past past = {own->xyz + p * tree->atoms, own->torsions + p * tree->tokens,
                       own->cache_rows + p * tree->tokens};
    own->cache_rows[p * tree->tokens + token] = a->first_cache_row + at;
    query_fill(&a->input, (QuerySlot){at, at * a->entries_each, at * (token + 1)},
               &a->forest.turns[owner].facts, p < tree->count ? &past : NULL);
}

struct beam_choose {
    Forest forest;
    const float *probabilities; /* [rows][TORSION_BINS] */
};

SHARED void beam_choose_at(const struct beam_choose *a, long row, int column) {
    (void)column;
    const Tree *tree = &a->forest.trees[a->forest.owners[row]];
    const Turn *turn = &a->forest.turns[a->forest.owners[row]];
    const int p = (int)row - tree->first_row;
    if (p >= tree->count)
        return;
    Choice *choices = tree->choices + p * MOST_CHOICES;
    choices[0] = (Choice){turn->held_torsion, 1, 1};
    tree->branch_ends[p] = turn->run.moves[0].kind == MOVE_HELD
                               ? 1
                               : sampler_choices(choices, a->probabilities + row * TORSION_BINS, turn->side,
                                                 turn->fold, &tree->sampling);
}

SHARED int branches_before(const Tree *tree, int particle) {
    return particle > 0 ? tree->branch_ends[particle - 1] : 0;
}

enum { DRAWS_PER_NORMAL = 2 };

/* A row per molecule. */
struct beam_number {
    Forest forest;
};

SHARED void beam_number_at(const struct beam_number *a, long row, int column) {
    (void)column;
    Tree *tree = &a->forest.trees[row];
    int sum = 0;
    for (int p = 0; p < tree->count; p++)
        tree->branch_ends[p] = sum += tree->branch_ends[p];
    tree->jitter_random = tree->random;
    tree->random.drawn += tree->jitter > 0 ? DRAWS_PER_NORMAL * sum : 0;
}

/* A hydrogen's choices have the same heavy atoms, so only the best goes on, with their whole weight. */
SHARED void keep_best_hydrogen(const Branch *branches, double *weights, int count, double weight) {
    int best = 0;
    for (int b = 0; b < count; b++) {
        best = branches[b].score < branches[best].score ? b : best;
        weights[b] = 0;
    }
    weights[best] = weight;
}

struct beam_branch {
    Forest forest;
};

SHARED void beam_branch_at(const struct beam_branch *a, long row, int column) {
    (void)column;
    const Tree *tree = &a->forest.trees[a->forest.owners[row]];
    const Turn *turn = &a->forest.turns[a->forest.owners[row]];
    const int p = (int)row - tree->first_row;
    if (p >= tree->count)
        return;
    const Generation *own = generation_at(tree, a->forest.token);
    const Particle particle = own->particles[p];
    const int first = branches_before(tree, p), count = tree->branch_ends[p] - first;
    Vec3 *xyz = own->xyz + p * tree->atoms;
    Random random = {tree->jitter_random.seed,
                     tree->jitter_random.drawn + DRAWS_PER_NORMAL * (uint64_t)first};
    for (int c = 0; c < count; c++) {
        const Choice choice = tree->choices[p * MOST_CHOICES + c];
        const float torsion = choice.torsion + (tree->jitter > 0 ? tree->jitter * random_normal(&random) : 0);
        place_run(turn->run, xyz, torsion);
        const float strain = run_strain(turn->run, xyz);
        tree->branches[first + c] = (Branch){p, torsion, particle.score + strain - logf(choice.probability),
                                             particle.strain + strain};
        tree->weights[first + c] = particle.weight * choice.share * exp(-(double)strain);
    }
    if (turn->is_hydrogen)
        keep_best_hydrogen(tree->branches + first, tree->weights + first, count, particle.weight);
}

/* A row per molecule. Moves the branches that go on to the front. */
struct beam_thin {
    Forest forest;
};

SHARED void beam_thin_at(const struct beam_thin *a, long row, int column) {
    (void)column;
    Tree *tree = &a->forest.trees[row];
    Branch *branches = tree->branches;
    double *weights = tree->weights, total = 0;
    const int count = branches_before(tree, tree->count);
    float least_strain = INFINITY;
    for (int b = 0; b < count; b++)
        least_strain = min_float(least_strain, weights[b] > 0 ? branches[b].strain : INFINITY);
    int alive = 0, kept = 0;
    for (int b = 0; b < count; b++) {
        total += weights[b] = branches[b].strain < least_strain + STRAIN_WINDOW ? weights[b] : 0;
        alive += weights[b] > 0;
    }
    tree->exhaustive = tree->exhaustive && alive <= tree->width;
    sampler_thin(weights, count, tree->width, &tree->random);
    for (int b = 0; b < count; b++) {
        if (weights[b] > 0) {
            branches[kept] = branches[b];
            weights[kept++] = weights[b] / total;
        }
    }
    tree->count = kept;
}

struct beam_grow {
    Forest forest;
};

SHARED void beam_grow_at(const struct beam_grow *a, long row, int column) {
    (void)column;
    const Tree *tree = &a->forest.trees[a->forest.owners[row]];
    const int p = (int)row - tree->first_row, token = a->forest.token, atoms = tree->atoms,
              tokens = tree->tokens;
    if (p >= tree->count)
        return;
    const Branch branch = tree->branches[p];
    const Generation *parents = generation_at(tree, token), *children = generation_at(tree, token + 1);
    for (int i = 0; i < atoms; i++)
        children->xyz[p * atoms + i] = parents->xyz[branch.parent * atoms + i];
    for (int t = 0; t <= token; t++) {
        children->torsions[p * tokens + t] =
            t < token ? parents->torsions[branch.parent * tokens + t] : branch.torsion;
        children->cache_rows[p * tokens + t] = parents->cache_rows[branch.parent * tokens + t];
    }
    place_run(a->forest.turns[a->forest.owners[row]].run, children->xyz + p * atoms, branch.torsion);
    children->particles[p] = (Particle){tree->weights[p], branch.score, branch.strain};
}
