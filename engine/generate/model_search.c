/* Decode, add hydrogens, refine, check and select; again, and harder, if need be. */
#include "generate/builder.h"

#include "generate/adjustments.h"
#include "generate/centring.h"
#include "generate/open_stereo.h"
#include "generate/polish.h"
#include "generate/styles.h"

enum {
    LOOSE_EFFORT = 2,    /* from here on the sampling settings give way */
    STRAINED_EFFORT = 3, /* and from here the checks allow for strain */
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

/* With each failed search the beam gets wider and less sure of itself. */
static BeamSettings beam_settings(const Search *search, int widest, int wanted) {
    const langmol_options *options = search->builder->options;
    const int effort = search->effort;
    const int width =
        max_int(STYLES[options->style].drawn_per_kept * wanted, NARROWEST_BEAM << min_int(2 * effort, 6));
    BeamSettings settings = {.width = min_int(width, widest), .sampling = style_sampling(options)};
    if (effort >= LOOSE_EFFORT) {
        settings.sampling = (Sampling){1 + 0.2f * (float)effort, 1, 0.005f, 2};
        settings.jitter = (float)(effort - 1) * DEGREE;
    }
    return settings;
}

/* Adds those that pass the checks to `sound`. */
static void polish_into(Search *search, Candidates *sound, Candidates pool, const Plan *plan) {
    Builder *builder = search->builder;
    Tape *tape = &builder->tape;
    if (!builder->core.count)
        lift_flat_rings(&pool, builder->graph);
    const int steps =
        (int)option_or(builder->options->refine_steps, (float)search->weights->config.refine_steps);
    /* A core stays still, unless its own geometry may be what fails the checks. */
    for (int i = 0; i < builder->graph->count && builder->core.count && search->refinee.mobility; i++)
        if (builder->core.holds[i])
            search->refinee.mobility[i] = search->effort % 2 ? 0.1f / (float)search->effort : 0;
    /* Those that fail, such as large rings that closed badly, flow again. */
    Polish polish = {hydrogens_plan(tape->arena, plan, &builder->isomer),
                     &search->weights->refiner,
                     &search->refinee,
                     steps,
                     builder->checks[search->effort >= STRAINED_EFFORT],
                     &builder->isomer};
    for (int pass = 0; pass < (steps ? REFINER_PASSES + search->effort : 1) && pool.count > 0; pass++) {
        builder_sift(builder, sound, &pool, polish_pool(tape, &polish, &pool));
        polish.hydrogens.count = 0;
    }
}

static bool is_broad(const Builder *builder) {
    return STYLES[builder->options->style].broad && style_search(builder->options) == LANGMOL_SEARCH_TREE;
}

/* One search, of which conformers that pass the checks are returned. */
static Candidates decode(Search *search, Voices *voices, int wanted, bool centred, bool *exhaustive) {
    Builder *builder = search->builder;
    const Plan *plan = &voices->items->decoding->subject.plan;
    const int widest = widest_beam(plan) * (centred ? voices->count : 1);
    const Candidates pool =
        voices_draw(builder, voices, beam_settings(search, widest, wanted), centred, exhaustive);
    /* The picks spare the refiner the rest of the pool, unless too many of them fail. */
    const Candidates picks =
        centred && pool.count > 0 ? centred_picks(builder, voices, &pool, wanted) : (Candidates){0};
    Candidates sound = candidates_new(builder->tape.arena, picks.count + pool.count, pool.atoms);
    polish_into(search, &sound, picks, plan);
    if (picks.count == 0 || sound.count < min_int(picks.count, wanted))
        polish_into(search, &sound, pool, plan);
    return sound;
}

static bool try_harder(Search *search) {
    if (++search->effort == 1)
        refiner_flatten_aromatics(&search->refinee, 1);
    if (search->effort == STRAINED_EFFORT)
        builder_allow_strain(search->builder);
    return search->effort <= HARDEST_EFFORT && !builder_is_late(search->builder);
}

/* The decoder's favourite decides cages and double bonds. */
static bool settle_by_trial(Search *search) {
    Arena *arena = search->builder->tape.arena;
    Voices voices = voices_begin(search->builder, search->weights, 1);
    for (bool found = false, exhaustive = false;;) {
        const ArenaMark mark = arena_mark(arena);
        const Candidates pool = decode(search, &voices, 4, false, &exhaustive);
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
    const int total = builder->options->conformers;
    Voices voices = voices_begin(builder, weights, is_broad(builder) ? voices_for(total, weights) : 1);
    const int per_search = widest_beam(&voices.items->decoding->subject.plan) / 2;
    for (int spare = SPARE_SEARCHES; builder->kept.count < total && !builder_is_late(builder);) {
        const ArenaMark mark = arena_mark(arena);
        const int before = builder->kept.count, wanted = min_int(total - before, per_search);
        bool exhaustive = false;
        const bool centred =
            is_broad(builder) && wanted > 1 && before == 0 && search.effort == 0 && !builder->core.count;
        const Candidates pool = decode(&search, &voices, wanted, centred, &exhaustive);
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
