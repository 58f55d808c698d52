#include "text/text_search.h"

#include "base/error.h"
#include "generate/open_stereo.h"
#include "generate/polish.h"
#include "generate/styles.h"
#include "model/model.h"
#include "text/decoding.h"
#include "text/smiles.h"

#include <string.h>

enum {
    DRAWS_PER_CONFORMER = 4,
    TRIAL_DRAWS = 64, /* if none of so many passes, more are not drawn */
    REFINER_PASSES = 4
};
static const Drawing PAPER_DRAWING = {.temperature = 1, .top_p = 0.8f, .min_p = 0};

typedef struct {
    Builder *builder;
    const langmol_model *model;
    const langmol_molecule *molecule;
    Refinee refinee;
    int drawn, read, passed; /* samples: all, those that spell the prompt's molecule, and the sound ones */
} Search;

static void take_sample(Arena *arena, Candidates *pool, const Sample *sample, const Smiles *smiles) {
    langmol_esmi esmi;
    if (esmi_parse(arena, &esmi, sample->text, NULL) != LANGMOL_OK || strcmp(esmi.smiles, smiles->text) != 0)
        return;
    Vec3 *xyz = memset(candidate_xyz(pool, pool->count), 0, sizeof(Vec3) * pool->atoms);
    for (int i = 0; i < smiles->count; i++) {
        const double *at = esmi.positions + 3 * i;
        xyz[smiles->atoms[i]] = (Vec3){(float)at[0], (float)at[1], (float)at[2]};
    }
    pool->weights[pool->count] = 1;
    pool->scores[pool->count++] = sample->surprise;
}

/* Fills the pool with heavy atoms. */
static langmol_status draw(Search *search, Candidates *pool, int count, langmol_error *error) {
    Builder *builder = search->builder;
    const langmol_options *options = builder->options;
    Arena *arena = builder->tape.arena;
    const Smiles smiles = smiles_spell(arena, builder->graph, &builder->isomer);
    const Prompting prompting = {search->model->text,
                                 smiles.text,
                                 count,
                                 options->unconstrained,
                                 {option_or(options->temperature, PAPER_DRAWING.temperature),
                                  option_or(options->top_p, PAPER_DRAWING.top_p),
                                  option_or(options->min_p, PAPER_DRAWING.min_p)},
                                 random_bits(&builder->random),
                                 thread_count(options->threads),
                                 builder->deadline};
    Sample *samples = NEW_UNSET(arena, Sample, count);
    TRY(text_decode(&builder->tape, samples, &prompting, error));
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        if (options->on_text)
            options->on_text(search->molecule, sample->text, options->context);
        take_sample(arena, pool, sample, &smiles);
    }
    search->drawn += count;
    search->read += pool->count;
    return LANGMOL_OK;
}

/* Returns the conformers that pass the checks, all of one isomer. */
static Candidates complete(Search *search, Candidates *pool) {
    Builder *builder = search->builder;
    const Weights *weights = &search->model->weights;
    Tape *tape = &builder->tape;
    const Plan heavy_atoms = {.graph = builder->graph, .step_of = NEW(tape->arena, int, pool->atoms)};
    for (int i = builder->graph->heavy_count; i < pool->atoms; i++)
        heavy_atoms.step_of[i] = NONE;
    const int steps = (int)option_or(builder->options->refine_steps, (float)weights->config.refine_steps);
    Candidates sound = candidates_new(tape->arena, pool->count, pool->atoms);
    Polish polish = {hydrogens_plan(tape->arena, &heavy_atoms, &builder->isomer),
                     &weights->refiner,
                     &search->refinee,
                     steps,
                     builder->checks[false],
                     &builder->isomer};
    for (int pass = 0; pass < (steps ? REFINER_PASSES : 1) && pool->count > 0; pass++) {
        builder_sift(builder, &sound, pool, polish_pool(tape, &polish, pool));
        polish.hydrogens.count = 0;
    }
    if (sound.count == 0)
        return sound;
    builder_adopt_isomer(builder, &sound);
    pool->count = 0;
    builder_check(builder, pool, &sound, false);
    search->passed += pool->count;
    return *pool;
}

/* With --prune 0 the samples stand as they are, which is the paper's protocol. */
static void keep(Builder *builder, const Candidates *sound) {
    const int wanted = builder->options->conformers - builder->kept.count;
    if (builder->options->prune > 0)
        builder_keep(builder, sound, wanted);
    for (int c = 0; builder->options->prune == 0 && c < min_int(sound->count, wanted); c++)
        candidates_append(&builder->kept, sound, c);
}

/* Drawing again makes up for failed checks, but not for duplicates. Unconstrained samples are being counted.
 */
static int next_count(const Search *search) {
    const langmol_options *options = search->builder->options;
    const int total = options->conformers;
    const int allowed = options->unconstrained ? total
                        : search->passed       ? max_int(DRAWS_PER_CONFORMER * total, TRIAL_DRAWS)
                                               : max_int(min_int(total, LARGEST_POOL), TRIAL_DRAWS);
    const int wanted = total - search->passed;
    return min_int(min_int(search->drawn ? slots_for(wanted) : wanted, allowed - search->drawn),
                   LARGEST_POOL);
}

static langmol_status search_task(Arena *arena, void *context, langmol_error *error) {
    Search *search = context;
    Builder *builder = search->builder;
    if (builder->options->refine_steps != 0)
        refiner_prepare(&builder->tape, &search->model->weights.refiner, &search->refinee, 1);
    for (int count; (count = next_count(search)) > 0 && !builder_is_late(builder);) {
        const ArenaMark mark = arena_mark(arena);
        Candidates pool = candidates_new(arena, count, builder->graph->count);
        TRY(draw(search, &pool, count, error));
        const Candidates sound = complete(search, &pool);
        keep(builder, &sound);
        arena_release(arena, mark);
    }
    return LANGMOL_OK;
}

langmol_status search_with_text(Builder *builder, const langmol_model *model,
                                const langmol_molecule *molecule, langmol_error *error) {
    if (builder->core.count)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "a text model cannot hold a core");
    if (builder->options->search == LANGMOL_SEARCH_TREE || builder->options->search == LANGMOL_SEARCH_ENERGY)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "a text model has only --search plain");
    Search search = {
        .builder = builder,
        .model = model,
        .molecule = molecule,
        .refinee = {.graph = builder->graph, .source = STYLES[builder->options->style].refiner_source}};
    builder_settle_free_stereo(builder);
    if (builder->graph->heavy_count == 1) {
        /* A counter-ion or water leaves nothing to draw. */
        Candidates pool = candidates_new(builder->tape.arena, 1, builder->graph->count);
        memset(pool.xyz, 0, sizeof(Vec3) * pool.atoms);
        pool.weights[0] = 1;
        pool.scores[pool.count++] = 0;
        refiner_prepare(&builder->tape, &model->weights.refiner, &search.refinee, 1);
        const Candidates sound = complete(&search, &pool);
        keep(builder, &sound);
        return LANGMOL_OK;
    }
    model->text->searches++;
    const langmol_status status = arena_run(builder->tape.arena, search_task, &search, error);
    model->text->searches--;
    if (status != LANGMOL_OK || builder->kept.count > 0 || builder_is_late(builder))
        return status;
    if (search.read == 0)
        return FAIL(error, LANGMOL_GAVE_UP,
                    "gave up: none of the text model's %d samples spells out this molecule", search.drawn);
    return FAIL(error, LANGMOL_GAVE_UP,
                "gave up: none of the text model's %d samples passed the checks, and the last had %s",
                search.drawn, fault_name(builder->last_fault));
}
