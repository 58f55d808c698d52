#include "generate/ensemble.h"

#include "base/error.h"
#include "base/system.h"
#include "chem/canonical.h"
#include "generate/beam.h"
#include "generate/checks.h"
#include "generate/fallback.h"
#include "generate/hydrogens.h"
#include "generate/selection.h"
#include "model/refiner.h"

#include <stdio.h>
#include <string.h>
#include <stdlib.h>
#define TUNE(name, value) (getenv(name) ? (float)atof(getenv(name)) : (float)(value))

enum {
    NARROWEST_BEAM = 6,
    WIDEST_BEAM = 512,
    MOST_CACHE_ROWS = 1 << 15, /* about 50 MB */
    HARDEST_EFFORT = 6,
    STRAINED_EFFORT = 3, /* from here on the checks allow for strain */
    FALLBACK_WORK = 4000000 /* attempts times atoms squared */
};

static const struct {
    langmol_source decoder_source, refiner_source;
    Sampling sampling;
    float drawn_per_kept;
} STYLES[] = {
    [LANGMOL_BIOACTIVE] = {LANGMOL_SOURCE_BIOACTIVE, LANGMOL_SOURCE_DFT, {1, 1, 0.03f, 4}, 2},
    [LANGMOL_GAS] = {LANGMOL_SOURCE_GAS, LANGMOL_SOURCE_GAS, {1, 1, 0.05f, 5}, 3},
};

typedef struct {
    Tape tape;
    const Weights *weights;
    const langmol_options *options;
    Canonical canonical;
    const Graph *graph;
    Isomer isomer; /* the input's, with what it leaves open settled in time */
    Symmetry symmetry;
    Refinee refinee;
    const Checks *checks[2]; /* the usual ones, and those that allow for strain */
    Random random;
    double deadline;
    int effort; /* how many searches have found nothing */
    Fault last_fault;
    Candidates kept;
} Builder;

static bool out_of_time(const Builder *builder) {
    return clock_seconds() > builder->deadline;
}

static float setting(double chosen, float usual) {
    return chosen == LANGMOL_AUTO ? usual : (float)chosen;
}

/* With each failed search the beam gets wider and less sure of itself. */
static BeamSettings beam_settings(const Builder *builder, const Plan *plan, int wanted) {
    const langmol_options *options = builder->options;
    const Sampling *usual = &STYLES[options->style].sampling;
    const int effort = builder->effort, room = clamp_int(MOST_CACHE_ROWS / max_int(plan->token_count, 1), NARROWEST_BEAM, WIDEST_BEAM);
    const int width = max_int((int)(TUNE("T_DRAW", STYLES[options->style].drawn_per_kept) * (float)wanted), NARROWEST_BEAM << min_int(2 * effort, 6));
    BeamSettings settings = {.width = min_int(width, room),
                             .sampling = {setting(options->temperature, usual->temperature), setting(options->top_p, usual->top_p),
                                          setting(options->min_p, usual->min_p), (int)TUNE("T_WIN", usual->window)}};
    if (effort >= 2) {
        settings.sampling = (Sampling){1 + 0.2f * (float)effort, 1, 0.01f, 2};
        settings.jitter = (float)(effort - 1) * DEGREE;
    }
    return settings;
}

static void keep_sound(Builder *builder, Candidates *pool, bool strained) {
    const Candidates all = *pool;
    pool->count = 0;
    for (int c = 0; c < all.count; c++) {
        const Fault fault = checks_apply(builder->checks[strained], &builder->isomer, candidate_xyz(&all, c));
        if (getenv("T_DEBUG")) fprintf(stderr, "%d", fault);
        if (fault == FAULT_NONE)
            candidates_append(pool, &all, c);
        else
            builder->last_fault = fault;
    }
    if (getenv("T_DEBUG")) fprintf(stderr, " effort %d\n", builder->effort);
}

static void need_strained_checks(Builder *builder) {
    if (!builder->checks[1])
        builder->checks[1] = checks_prepare(builder->tape.arena, builder->graph, true);
}

/* One search, of which the conformers that pass the checks are returned. */
static Candidates decode(Builder *builder, const Decoding *decoding, int wanted, bool *exhaustive) {
    Tape *tape = &builder->tape;
    const BeamSettings settings = beam_settings(builder, &decoding->subject.plan, wanted);
    Candidates pool = candidates_new(tape->arena, settings.width, builder->graph->count);
    *exhaustive = beam_search(tape, &pool, decoding, &settings, &builder->random);
    hydrogens_place(tape->arena, &pool, &decoding->subject.plan, &builder->isomer);
    const int steps = (int)setting(builder->options->refine_steps, (float)builder->weights->config.refine_steps);
    /* Molecules that failed before are far from their rest geometry, and flow for longer. */
    for (int pass = 0; pass <= builder->effort; pass++)
        refiner_integrate(tape, &builder->weights->refiner, &builder->refinee, pool.xyz, pool.count, steps);
    keep_sound(builder, &pool, builder->effort >= STRAINED_EFFORT);
    return pool;
}

static Decoding *begin_decoding(Builder *builder) {
    return decoding_begin(&builder->tape, &builder->weights->decoder, builder->graph, &builder->isomer, builder->canonical.classes,
                          STYLES[builder->options->style].decoder_source);
}

static bool try_harder(Builder *builder) {
    if (++builder->effort == STRAINED_EFFORT)
        need_strained_checks(builder);
    return builder->effort <= HARDEST_EFFORT && !out_of_time(builder);
}

static bool has_like_substituents(const Builder *builder, const Axis *axis, int end) {
    const Atom *atom = &builder->graph->atoms[axis->atoms[1 + end]];
    const int own = axis->atoms[3 * end];
    for (int k = 0; k < atom->degree; k++) {
        const int other = atom->links[k].atom;
        if (other != own && other != axis->inner[end] && builder->canonical.classes[other] != builder->canonical.classes[own])
            return false;
    }
    return atom->heavy_degree == 1 || (atom->degree == 3 && !atom->ring_size);
}

/* Settles the open stereo for which any choice can be built. Returns whether some is left. */
static bool settle_free_stereo(Builder *builder) {
    const Graph *graph = builder->graph;
    bool left = false;
    for (int i = 0; i < graph->heavy_count; i++) {
        if (builder->isomer.centres[i] || !centre_is_stable(&graph->atoms[i]))
            continue;
        builder->isomer.centres[i] = centre_is_caged(&graph->atoms[i]) ? SIDE_OPEN : SIDE_PLUS;
        left |= centre_is_caged(&graph->atoms[i]);
    }
    for (int a = 0; a < graph->axis_count; a++) {
        const Axis *axis = &graph->axes[a];
        const bool free = (axis->twisted && !graph->atoms[axis->atoms[1]].ring_size) || has_like_substituents(builder, axis, 0) || has_like_substituents(builder, axis, 1) ||
                          axis->atoms[0] >= graph->heavy_count || axis->atoms[3] >= graph->heavy_count;
        if (!builder->isomer.axes[a] && free)
            builder->isomer.axes[a] = axis->twisted ? SIDE_PLUS : SIDE_TRANS;
        left |= !builder->isomer.axes[a];
    }
    return left;
}

static void adopt_isomer(Builder *builder, const Vec3 *xyz) {
    const Isomer found = isomer_measure(builder->tape.arena, builder->graph, xyz);
    isomer_fill(&builder->isomer, &found, builder->graph);
}

/* The decoder's favourite decides cages and double bonds, so that the whole ensemble is one isomer. */
static bool settle_by_trial(Builder *builder) {
    const Decoding *decoding = begin_decoding(builder);
    do {
        bool exhaustive = false;
        const Candidates pool = decode(builder, decoding, 4, &exhaustive);
        if (pool.count > 0) {
            adopt_isomer(builder, candidate_xyz(&pool, candidates_best(&pool)));
            builder->effort = 0;
            return true;
        }
    } while (try_harder(builder));
    return false;
}

static void select_from(Builder *builder, const Candidates *pool, int wanted) {
    if (builder->options->prune > 0)
        select_distinct(&builder->tape, &builder->kept, pool, wanted, &builder->symmetry, (float)builder->options->prune);
    else
        select_samples(builder->tape.arena, &builder->kept, pool, wanted, &builder->random);
}

static void build_with_model(Builder *builder) {
    Arena *arena = builder->tape.arena;
    builder->refinee = (Refinee){.graph = builder->graph, .source = STYLES[builder->options->style].refiner_source};
    if (builder->options->refine_steps != 0)
        refiner_prepare(&builder->tape, &builder->weights->refiner, &builder->refinee, 1);
    if (settle_free_stereo(builder) && !settle_by_trial(builder))
        return;
    const Decoding *decoding = begin_decoding(builder);
    const int total = builder->options->conformers;
    const int per_search = max_int(1, beam_settings(builder, &decoding->subject.plan, total).width / 2);
    for (int spare_searches = 3; builder->kept.count < total && !out_of_time(builder);) {
        const ArenaMark mark = arena_mark(arena);
        const int before = builder->kept.count, wanted = min_int(total - before, 2 * per_search >= total ? total : per_search);
        bool exhaustive = false;
        const Candidates pool = decode(builder, decoding, wanted, &exhaustive);
        select_from(builder, &pool, exhaustive ? total - before : wanted);
        arena_release(arena, mark);
        const int added = builder->kept.count - before;
        if (builder->kept.count == 0 ? !try_harder(builder) : exhaustive && pool.count > 0)
            return;
        /* A shortfall from duplicates will not mend; one from failed checks may. */
        if (builder->kept.count > 0 && added < wanted && (pool.count > wanted ? 4 * added < wanted || 2 * per_search >= total : spare_searches-- == 0))
            return;
    }
}

static Candidates embed_many(Builder *builder, int wanted, int attempts) {
    Arena *arena = builder->tape.arena;
    Candidates pool = candidates_new(arena, wanted, builder->graph->count), trial = candidates_new(arena, 1, builder->graph->count);
    for (int attempt = 0; attempt < attempts && pool.count < wanted && !out_of_time(builder); attempt++) {
        trial.count = 1;
        trial.scores[0] = 10 * fallback_embed(arena, trial.xyz, builder->graph, &builder->isomer, &builder->random);
        trial.weights[0] = 1;
        keep_sound(builder, &trial, true);
        if (trial.count)
            candidates_append(&pool, &trial, 0);
    }
    return pool;
}

static int fallback_attempts(const Builder *builder) {
    return clamp_int(FALLBACK_WORK / (builder->graph->count * builder->graph->count), 2, 200);
}

static void build_with_fallback(Builder *builder) {
    need_strained_checks(builder);
    builder->isomer = isomer_copy(builder->tape.arena, builder->graph, &builder->canonical.isomer);
    const int total = builder->options->conformers, attempts = fallback_attempts(builder);
    const Candidates first = embed_many(builder, 4, attempts);
    if (first.count == 0)
        return;
    const int best = candidates_best(&first), wanted = min_int(total + 4, WIDEST_BEAM);
    adopt_isomer(builder, candidate_xyz(&first, best));
    const Candidates more = embed_many(builder, total > 1 ? wanted : 0, min_int(4 * wanted, 2 * attempts));
    Candidates pool = candidates_new(builder->tape.arena, more.count + 1, more.atoms);
    candidates_append(&pool, &first, best);
    const float limit = fminf(first.scores[best], more.count ? more.scores[candidates_best(&more)] : INFINITY) + 3;
    for (int c = 0; c < more.count; c++)
        if (more.scores[c] < limit)
            candidates_append(&pool, &more, c);
    select_from(builder, &pool, total);
}

/* If the molecule can be built once its ring stereo is let go, that stereo is what stands in the way. */
static langmol_status explain_failure(Builder *builder, langmol_error *error) {
    const Graph *graph = builder->graph;
    const Fault fault = builder->last_fault;
    const Isomer *marked = &builder->canonical.isomer;
    char atoms[256] = "";
    for (int input = 0, found = 0; found < graph->count; input++) {
        const int i = graph->index_of_input[input];
        found += i != NONE;
        if (i == NONE || !marked->centres[i] || !centre_is_caged(&graph->atoms[i]))
            continue;
        builder->isomer.centres[i] = SIDE_OPEN;
        snprintf(atoms + strlen(atoms), sizeof atoms - strlen(atoms), "%s%d", *atoms ? ", " : "", input + 1);
    }
    if (*atoms && embed_many(builder, 1, fallback_attempts(builder) / 2).count > 0)
        return FAIL(error, LANGMOL_IMPOSSIBLE_STEREO, "impossible stereo: the rings cannot close with the marks on atoms %s", atoms);
    return FAIL(error, LANGMOL_GAVE_UP, "gave up: no attempt passed the checks, and the last had %s", fault_name(fault));
}

static Candidates best_first(Arena *arena, const Candidates *kept) {
    Ranked *ranked = NEW_UNSET(arena, Ranked, kept->count);
    for (int c = 0; c < kept->count; c++)
        ranked[c] = (Ranked){kept->scores[c], c};
    sort_ranked(ranked, kept->count);
    Candidates sorted = candidates_new(arena, kept->count, kept->atoms);
    for (int c = 0; c < kept->count; c++)
        candidates_append(&sorted, kept, ranked[c].index);
    return sorted;
}

langmol_status fragment_generate(Arena *arena, FragmentEnsemble *ensemble, const Weights *weights, const langmol_molecule *molecule,
                                 Fragment fragment, const langmol_options *options, double deadline, langmol_error *error) {
    Builder builder = {.tape = {.arena = arena, .kernels = kernels_cpu()}, .weights = weights, .options = options, .deadline = deadline};
    TRY(canonical_build(arena, &builder.canonical, molecule, fragment, error));
    const Graph *graph = builder.graph = builder.canonical.graph;
    builder.isomer = isomer_copy(arena, graph, &builder.canonical.isomer);
    builder.random = random_seeded(options->seed, builder.canonical.identity);
    builder.checks[0] = checks_prepare(arena, graph, false);
    builder.kept = candidates_new(arena, options->conformers, graph->count);
    if (options->prune > 0 && options->conformers > 1)
        builder.symmetry = symmetry_find(arena, graph);

    if (graph_is_modelled(graph))
        build_with_model(&builder);
    ensemble->fell_back = builder.kept.count == 0;
    if (ensemble->fell_back)
        build_with_fallback(&builder);
    if (out_of_time(&builder))
        return FAIL(error, LANGMOL_GAVE_UP, "gave up: the time limit of %g s passed", options->timeout);
    if (builder.kept.count == 0)
        return explain_failure(&builder, error);
    for (int c = 0; options->prune == 0 && builder.kept.count < options->conformers; c++)
        candidates_append(&builder.kept, &builder.kept, c);

    int *atoms = NEW_UNSET(arena, int, graph->count);
    for (int i = 0; i < graph->count; i++)
        atoms[i] = graph->atoms[i].input;
    ensemble->atoms = atoms;
    ensemble->conformers = best_first(arena, &builder.kept);
    return LANGMOL_OK;
}
