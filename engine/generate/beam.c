/* Drives the elements of elements/beam.h: on the CPU for one search, and on a device for all that wait. */
#include "generate/beam.h"

#include "gpu/gpu.h"

#include <string.h>

enum { CPU_STEP_ROWS = 48 }; /* whose activations stay in the core's cache */

typedef struct {
    const Decoding *decoding;
    const BeamSettings *settings;
    Random *random;
    Candidates *out;
    bool exhaustive;
} Request;

typedef struct {
    Tape *tape;
    int count;
    Request **requests;  /* the longest first, so that those which have tokens left are the first rows */
    Decoding *decodings; /* with their rows in the joint prompt */
    Tree *trees;         /* as they were sent */
    const DecoderWeights *weights;
    Prompt prompt;
    Forest forest;
    Cache cache;
    float *probabilities; /* for each of its rows */
    /* Every tree's last generation. */
    int rows;
    size_t atoms;
    Particle *particles;
    Vec3 *xyz;
    float *torsions;
    int *cache_rows;
} Batch;

static const Plan *plan_of(const Request *request) {
    return &request->decoding->subject.plan;
}

static void sort_requests(Batch *batch, void *const *requests) {
    Ranked *ranked = NEW_UNSET(batch->tape->arena, Ranked, batch->count);
    for (int r = 0; r < batch->count; r++)
        ranked[r] = (Ranked){-plan_of(requests[r])->token_count, r};
    sort_ranked(ranked, batch->count);
    batch->requests = NEW_UNSET(batch->tape->arena, Request *, batch->count);
    for (int r = 0; r < batch->count; r++)
        batch->requests[r] = requests[ranked[r].index];
}

static void put_rows(Tensor joint, int first, Tensor own) {
    memcpy(tensor_row(joint, first), own.data, sizeof(float) * tensor_size(own));
}

static void join_prompts(Batch *batch) {
    Tape *tape = batch->tape;
    batch->decodings = NEW_UNSET(tape->arena, Decoding, batch->count);
    int atoms = 0, tokens = 0;
    for (int r = 0; r < batch->count; r++) {
        Decoding *own = &batch->decodings[r];
        *own = *batch->requests[r]->decoding;
        own->subject.first_atom = atoms;
        own->subject.first_token = tokens;
        atoms += own->prompt.view_atoms.rows;
        tokens += own->prompt.context.rows;
    }
    const Tensor context = tape_constant(tape, tokens, batch->weights->step.norm.width),
                 view_atoms = tape_constant(tape, atoms, VIEW_WIDTH),
                 view_tokens = tape_constant(tape, tokens, VIEW_WIDTH);
    for (const Decoding *own = batch->decodings; own < batch->decodings + batch->count; own++) {
        put_rows(context, own->subject.first_token, own->prompt.context);
        put_rows(view_atoms, own->subject.first_atom, own->prompt.view_atoms);
        put_rows(view_tokens, own->subject.first_token, own->prompt.view_tokens);
    }
    batch->prompt = (Prompt){.context = tape_place(tape, context),
                             .view_atoms = tape_place(tape, view_atoms),
                             .view_tokens = tape_place(tape, view_tokens)};
}

static Tree tree_new(Tape *tape, const Request *request, int first_row, Generation last) {
    const int width = request->settings->width, atoms = plan_of(request)->graph->count,
              tokens = plan_of(request)->token_count;
    return (Tree){.atoms = atoms,
                  .tokens = tokens,
                  .width = width,
                  .first_row = first_row,
                  .sampling = request->settings->sampling,
                  .jitter = request->settings->jitter,
                  .generations = {last,
                                  {ROOM(tape, Particle, width), ROOM(tape, Vec3, width * atoms),
                                   ROOM(tape, float, width *tokens), ROOM(tape, int, width *tokens)}},
                  .choices = ROOM(tape, Choice, width * MOST_CHOICES),
                  .branch_ends = ROOM(tape, int, width),
                  .branches = ROOM(tape, Branch, width * MOST_CHOICES),
                  .weights = ROOM(tape, double, width *MOST_CHOICES),
                  .count = 1,
                  .exhaustive = true,
                  .random = *request->random};
}

static Generation generation_after(Generation own, const Tree *tree) {
    return (Generation){own.particles + tree->width, own.xyz + tree->width * tree->atoms,
                        own.torsions + tree->width * tree->tokens,
                        own.cache_rows + tree->width * tree->tokens};
}

static void plant(Batch *batch) {
    Tape *tape = batch->tape;
    int cache_rows = 0;
    for (int r = 0; r < batch->count; r++) {
        const int width = batch->requests[r]->settings->width;
        batch->rows += width;
        batch->atoms += (size_t)width * plan_of(batch->requests[r])->graph->count;
        cache_rows += width * plan_of(batch->requests[r])->token_count;
    }
    const int cache_width = 2 * batch->weights->step.norm.width;
    for (int b = 0; b < batch->weights->step.count; b++)
        batch->cache.memory[b] =
            (Tensor){ROOM(tape, float, (size_t)cache_rows *cache_width), NULL, cache_rows, cache_width};
    batch->particles = ROOM(tape, Particle, batch->rows);
    batch->xyz = ROOM(tape, Vec3, batch->atoms);
    batch->torsions = ROOM(tape, float, cache_rows);
    batch->cache_rows = ROOM(tape, int, cache_rows);
    batch->probabilities = ROOM(tape, float, (size_t)cache_rows *TORSION_BINS);
    Generation last = {batch->particles, batch->xyz, batch->torsions, batch->cache_rows};
    batch->trees = NEW_UNSET(tape->arena, Tree, batch->count);
    int *owners = NEW_UNSET(tape->arena, int, batch->rows);
    for (int r = 0, row = 0; r < batch->count; r++) {
        const Tree tree = batch->trees[r] = tree_new(tape, batch->requests[r], row, last);
        last = generation_after(last, &tree);
        for (int p = 0; p < tree.width; p++)
            owners[row++] = r;
    }
    for (int r = 0; r < batch->count; r++)
        batch->trees[r].opening = decoding_run(tape, &batch->decodings[r], -1);
    batch->forest = (Forest){.trees = SEND(tape, Tree, batch->trees, batch->count),
                             .owners = SEND(tape, int, owners, batch->rows)};
    LAUNCH(tape, beam_open, &(struct beam_open){batch->forest.trees}, batch->count, 1);
}

/* On the CPU the one tree's count is at hand. A device would have to be waited for, so it takes every row. */
static int rows_in_use(const Batch *batch, int trees) {
    const Tree *last = &batch->trees[trees - 1];
    return last->first_row + (batch->tape->stream ? last->width : last->count);
}

static const float *predict(Batch *batch, const BaseRows *base_rows, int entries_each, int rows) {
    Tape *tape = batch->tape;
    const Tensor base = decoder_view_base(tape, batch->weights, &batch->prompt, base_rows);
    float *probabilities = batch->probabilities + (size_t)batch->cache.used * TORSION_BINS;
    const int at_once = tape->stream ? rows : CPU_STEP_ROWS;
    for (int first = 0; first < rows; first += at_once) {
        const ArenaMark mark = arena_mark(tape->arena);
        const int count = min_int(at_once, rows - first);
        const QuerySlot end = {count, count * entries_each, count * (batch->forest.token + 1)};
        const struct beam_ask ask = {batch->forest, *step_input_new(tape, end), first, batch->cache.used,
                                     entries_each};
        LAUNCH(tape, beam_ask, &ask, count, 1);
        const Tensor logits =
            decoder_read(tape, batch->weights, &batch->prompt, base, &ask.input, &batch->cache);
        tape->kernels->softmax(probabilities + first * TORSION_BINS, logits.data, count, TORSION_BINS);
        arena_release(tape->arena, mark);
    }
    return probabilities;
}

static void advance(Batch *batch, int token) {
    Tape *tape = batch->tape;
    int trees = 0, entries_each = 0;
    for (; trees < batch->count && batch->trees[trees].tokens > token; trees++)
        entries_each = max_int(entries_each, plan_of(batch->requests[trees])->tokens[token]);
    BaseRows base_rows = base_rows_new(tape->arena, (size_t)trees * entries_each);
    Turn *turns = NEW_UNSET(tape->arena, Turn, trees);
    for (int r = 0; r < trees; r++)
        turns[r] = decoding_turn(tape, &base_rows, &batch->decodings[r], token);
    batch->forest.turns = SEND(tape, Turn, turns, trees);
    batch->forest.token = token;

    const int rows = rows_in_use(batch, trees);
    const struct beam_choose choose = {batch->forest, predict(batch, &base_rows, entries_each, rows)};
    LAUNCH(tape, beam_choose, &choose, rows, 1);
    LAUNCH(tape, beam_number, &(struct beam_number){batch->forest}, trees, 1);
    LAUNCH(tape, beam_branch, &(struct beam_branch){batch->forest}, rows, 1);
    LAUNCH(tape, beam_thin, &(struct beam_thin){batch->forest}, trees, 1);
    LAUNCH(tape, beam_grow, &(struct beam_grow){batch->forest}, rows_in_use(batch, trees), 1);
}

static void trace(const Lineage *lineage, const Tree *tree, Generation last, const float *probabilities) {
    for (size_t at = 0; at < (size_t)tree->count * tree->tokens; at++) {
        lineage->torsions[at] = last.torsions[at];
        memcpy(lineage->probabilities + at * TORSION_BINS,
               probabilities + (size_t)last.cache_rows[at] * TORSION_BINS, sizeof(float) * TORSION_BINS);
    }
}

static void harvest(const Batch *batch) {
    Tape *tape = batch->tape;
    bool traced = false;
    for (int r = 0; r < batch->count; r++)
        traced |= batch->requests[r]->settings->lineage != NULL;
    const size_t cells = (size_t)batch->cache.memory[0].rows;
    const Tree *trees = RECEIVE(tape, Tree, batch->forest.trees, batch->count);
    Generation last = {RECEIVE(tape, Particle, batch->particles, batch->rows),
                       RECEIVE(tape, Vec3, batch->xyz, batch->atoms), batch->torsions, batch->cache_rows};
    const float *probabilities = NULL;
    if (traced) {
        last.torsions = RECEIVE(tape, float, batch->torsions, cells);
        last.cache_rows = RECEIVE(tape, int, batch->cache_rows, cells);
        probabilities = RECEIVE(tape, float, batch->probabilities, cells *TORSION_BINS);
    }
    for (int r = 0; r < batch->count && !tape_has_failed(tape); last = generation_after(last, &trees[r++])) {
        Request *request = batch->requests[r];
        const Tree *tree = &trees[r];
        *request->random = tree->random;
        request->exhaustive = tree->exhaustive;
        request->out->count = tree->count;
        memcpy(request->out->xyz, last.xyz, sizeof(Vec3) * (size_t)tree->count * tree->atoms);
        for (int p = 0; p < tree->count; p++) {
            request->out->weights[p] = (float)last.particles[p].weight;
            request->out->scores[p] = last.particles[p].score;
        }
        if (request->settings->lineage)
            trace(request->settings->lineage, tree, last, probabilities);
    }
}

static void search_batch(Tape *tape, void *const *requests, int count) {
    const ArenaMark start = arena_mark(tape->arena);
    Batch batch = {.tape = tape, .count = count};
    sort_requests(&batch, requests);
    batch.weights = decoder_place_step(tape, batch.requests[0]->decoding->weights);
    join_prompts(&batch);
    plant(&batch);
    const ArenaMark ready = arena_mark(tape->arena);
    for (int token = 0; token < batch.trees[0].tokens; token++) {
        advance(&batch, token);
        arena_release(tape->arena, ready);
    }
    harvest(&batch);
    arena_release(tape->arena, start);
}

/* For each row: its keys and values, two generations, its branches, a view, and a block's activations. */
static size_t device_bytes(const Request *request) {
    const Stack *stack = &request->decoding->weights->step;
    const size_t width = (size_t)stack->norm.width, tokens = (size_t)plan_of(request)->token_count,
                 atoms = (size_t)plan_of(request)->graph->count;
    const size_t floats =
        tokens * (2 * width * stack->count + 2 * HEADS + TORSION_BINS) + 24 * atoms + 16 * width + 512;
    return sizeof(float) * floats * ((size_t)request->settings->width + LANES);
}

Lineage lineage_new(Arena *arena, int width, const Plan *plan) {
    const size_t cells = (size_t)width * (size_t)plan->token_count;
    return (Lineage){NEW_UNSET(arena, float, cells), NEW_UNSET(arena, float, cells *TORSION_BINS)};
}

bool beam_search(Tape *tape, Candidates *out, const Decoding *decoding, const BeamSettings *settings,
                 Random *random) {
    Request request = {decoding, settings, random, out, false};
    if (!gpu_submit(tape->gpu, (GpuJob){search_batch, decoding->weights, &request, device_bytes(&request)}))
        search_batch(tape, (void *[]){&request}, 1);
    return request.exhaustive;
}
