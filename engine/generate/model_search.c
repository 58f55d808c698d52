/* Decode, add hydrogens, refine, check and select; again, and harder, if need be. */
#include "generate/builder.h"

#include "generate/adjustments.h"
#include "generate/beam.h"
#include "generate/open_stereo.h"
#include "generate/polish.h"
#include "generate/styles.h"

enum {
    NARROWEST_BEAM = 6,
    MOST_CACHE_ROWS = 1 << 15, /* about 50 MB */
    LOOSE_EFFORT = 2,          /* from here on the sampling settings give way */
    STRAINED_EFFORT = 3,       /* and from here the checks allow for strain */
    HARDEST_EFFORT = 6,
    SPARE_SEARCHES = 3,
    REFINER_PASSES = 4
};

typedef struct {
    Builder *builder;
    const Weights *weights;
    Refinee refinee;
    int effort; /* how many searches have found nothing */
} Search;

static int widest_beam(const Plan *plan) {
    return clamp_int(MOST_CACHE_ROWS / max_int(plan->token_count, 1), NARROWEST_BEAM, LARGEST_POOL);
}

/* With each failed search the beam gets wider and less sure of itself. */
static BeamSettings beam_settings(const Search *search, const Plan *plan, int wanted) {
    const langmol_options *options = search->builder->options;
    const int effort = search->effort;
    const int width =
        max_int(STYLES[options->style].drawn_per_kept * wanted, NARROWEST_BEAM << min_int(2 * effort, 6));
    BeamSettings settings = {.width = min_int(width, widest_beam(plan)), .sampling = style_sampling(options)};
    if (effort >= LOOSE_EFFORT) {
        settings.sampling = (Sampling){1 + 0.2f * (float)effort, 1, 0.005f, 2};
        settings.jitter = (float)(effort - 1) * DEGREE;
    }
    return settings;
}

/* One search, of which the conformers that pass the checks are returned. */
static Candidates decode(Search *search, const Decoding *decoding, int wanted, bool *exhaustive) {
    Builder *builder = search->builder;
    Tape *tape = &builder->tape;
    const BeamSettings settings = beam_settings(search, &decoding->subject.plan, wanted);
    Candidates pool = candidates_new(tape->arena, settings.width, builder->graph->count);
    *exhaustive = beam_search(tape, &pool, decoding, &settings, &builder->random);
    if (!builder->core.count)
        lift_flat_rings(&pool, builder->graph);
    const int steps =
        (int)option_or(builder->options->refine_steps, (float)search->weights->config.refine_steps);
    /* A core stays still, unless its own geometry may be what fails the checks. */
    for (int i = 0; i < builder->graph->count && builder->core.count && search->refinee.mobility; i++)
        if (builder->core.holds[i])
            search->refinee.mobility[i] = search->effort % 2 ? 0.1f / (float)search->effort : 0;
    /* Those that fail, such as large rings that closed badly, flow again. */
    Candidates sound = candidates_new(tape->arena, pool.count, pool.atoms);
    Polish polish = {hydrogens_plan(tape->arena, &decoding->subject.plan, &builder->isomer),
                     &search->weights->refiner,
                     &search->refinee,
                     steps,
                     builder->checks[search->effort >= STRAINED_EFFORT],
                     &builder->isomer};
    for (int pass = 0; pass < (steps ? REFINER_PASSES + search->effort : 1) && pool.count > 0; pass++) {
        builder_sift(builder, &sound, &pool, polish_pool(tape, &polish, &pool));
        polish.hydrogens.count = 0;
    }
    return sound;
}

static const Decoding *begin_decoding(const Search *search) {
    Builder *builder = search->builder;
    return decoding_begin(&builder->tape, &search->weights->decoder, builder->graph, &builder->isomer,
                          &builder->core, builder->canonical.classes,
                          STYLES[builder->options->style].decoder_source);
}

static bool try_harder(Search *search) {
    if (++search->effort == 1)
        refiner_flatten_aromatics(&search->refinee);
    if (search->effort == STRAINED_EFFORT)
        builder_allow_strain(search->builder);
    return search->effort <= HARDEST_EFFORT && !builder_is_late(search->builder);
}

/* The decoder's favourite decides cages and double bonds. */
static bool settle_by_trial(Search *search) {
    Arena *arena = search->builder->tape.arena;
    const Decoding *decoding = begin_decoding(search);
    for (bool found = false, exhaustive = false;;) {
        const ArenaMark mark = arena_mark(arena);
        const Candidates pool = decode(search, decoding, 4, &exhaustive);
        found = pool.count > 0;
        if (found)
            builder_adopt_isomer(search->builder, &pool);
        arena_release(arena, mark);
        if (found || !try_harder(search))
            return found;
    }
}

void search_with_model(Builder *builder, const Weights *weights) {
    Arena *arena = builder->tape.arena;
    Search search = {builder,
                     weights,
                     {.graph = builder->graph, .source = STYLES[builder->options->style].refiner_source},
                     0};
    if (builder->options->refine_steps != 0)
        refiner_prepare(&builder->tape, &weights->refiner, &search.refinee, 1);
    if (builder_settle_free_stereo(builder) && !settle_by_trial(&search))
        return;
    search.effort = 0;
    const Decoding *decoding = begin_decoding(&search);
    const int total = builder->options->conformers, per_search = widest_beam(&decoding->subject.plan) / 2;
    for (int spare = SPARE_SEARCHES; builder->kept.count < total && !builder_is_late(builder);) {
        const ArenaMark mark = arena_mark(arena);
        const int before = builder->kept.count, wanted = min_int(total - before, per_search);
        bool exhaustive = false;
        const Candidates pool = decode(&search, decoding, wanted, &exhaustive);
        builder_keep(builder, &pool, exhaustive ? total - before : wanted);
        arena_release(arena, mark);
        if (builder->kept.count == 0) {
            if (!try_harder(&search))
                return;
            continue;
        }
        /* Drawing again mends a shortfall from failed checks, but not one from duplicates. */
        const bool fell_short = 2 * (builder->kept.count - before) < wanted;
        if (exhaustive || (fell_short && (pool.count > wanted || spare-- == 0)))
            return;
    }
}
