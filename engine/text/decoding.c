#include "text/decoding.h"

#include "base/error.h"
#include "gpu/gpu.h"
#include "model/text_tape.h"
#include "train/crew.h"

#include <stdio.h>
#include <string.h>

enum {
    LARGEST_BATCH = 64,
    FORCED_ROWS = 16, /* about the most tokens that a strand brings to one step */
    MOST_THREADS = 64,
    LONGEST_FREE_SAMPLE = 2000 /* tokens, as in the paper */
};
static const size_t CACHE_BYTES = (size_t)1 << 30; /* per thread; one panel of sequences may take more */

/* A sample's own tokens, which begin with the last one that all have in common. */
typedef struct {
    Tokens tokens;
    int read; /* how many of them the network has seen */
    Cursor cursor;
    Random random;
    float surprise;
    bool finished, broken;
} Strand;

typedef struct {
    const Prompting *prompting;
    Tape tape;
    const Llama *llama; /* where the tape works */
    Tokens common;
    Cursor start;
    Grammar grammar; /* empty if unconstrained */
    Projection head; /* the rows of the tokens that are ever allowed */
    Cache cache;
    int shared, room; /* tokens: before the strands, and at most in each */
    int batch;
    Strand *strands;
    bool decoded_on_gpu;
} Decoding;

/* Takes every token that is the only one allowed. Returns the number of ways on. */
static int take_forced(Tokens *tokens, int room, Cursor *cursor, Cursor *ways, const Grammar *grammar) {
    int count = 0;
    while ((count = grammar_ways(ways, grammar, *cursor)) == 1 && tokens->count < room) {
        *cursor = ways[0];
        tokens->ids[tokens->count++] = cursor->node->token;
    }
    return count;
}

static void extend_within_grammar(const Decoding *decoding, Strand *strand, const float *logits, Cursor *ways,
                                  float *allowed) {
    const int count = grammar_ways(ways, &decoding->grammar, strand->cursor);
    for (int w = 0; w < count; w++)
        allowed[w] = logits[ways[w].node->column];
    const int chosen =
        draw_token(allowed, count, &decoding->prompting->drawing, &strand->random, &strand->surprise);
    if ((strand->broken = chosen < 0))
        return;
    strand->cursor = ways[chosen];
    strand->tokens.ids[strand->tokens.count++] = strand->cursor.node->token;
    strand->finished =
        !take_forced(&strand->tokens, decoding->room, &strand->cursor, ways, &decoding->grammar);
}

static void extend_freely(const Decoding *decoding, Strand *strand, float *logits) {
    const Description *description = &decoding->prompting->model->description;
    const int token = draw_token(logits, description->shape.vocabulary, &decoding->prompting->drawing,
                                 &strand->random, &strand->surprise);
    strand->broken = token < 0;
    strand->finished = token == bpe_added(description->bpe, CONFORMER_CLOSE);
    bool stops = strand->broken;
    for (int s = 0; s < description->shape.stop_count; s++)
        stops |= token == description->shape.stops[s];
    if (strand->finished || !stops)
        strand->tokens.ids[strand->tokens.count++] = token;
}

static bool is_running(const Decoding *decoding, const Strand *strand) {
    return !strand->finished && strand->read < strand->tokens.count && strand->tokens.count < decoding->room;
}

/* Passes each running strand's unread tokens through the network, and draws the next. Returns how many ran.
 */
static int step(Tape *tape, const Decoding *decoding, Strand *strands, int count, int first_slot) {
    Arena *arena = tape->arena;
    int rows = 0, running = 0, *last_rows = NEW_UNSET(arena, int, count),
        *owners = NEW_UNSET(arena, int, count);
    for (const Strand *strand = strands; strand < strands + count; strand++)
        rows += is_running(decoding, strand) ? strand->tokens.count - strand->read : 0;
    if (rows == 0)
        return 0;
    int *tokens = NEW_UNSET(arena, int, rows), *positions = NEW_UNSET(arena, int, rows),
        *slots = NEW_UNSET(arena, int, rows);
    for (int s = 0, row = 0; s < count; s++) {
        Strand *strand = &strands[s];
        if (!is_running(decoding, strand))
            continue;
        for (; strand->read < strand->tokens.count; strand->read++, row++) {
            tokens[row] = strand->tokens.ids[strand->read];
            positions[row] = decoding->shared + strand->read;
            slots[row] = first_slot + s * slots_for(decoding->room) + strand->read;
        }
        owners[running] = s;
        last_rows[running++] = row - 1;
    }
    const Sequences sequences = {rows, decoding->shared, decoding->cache.memory[0].rows, positions, slots};
    const Tensor states = llama_forward(tape, decoding->llama, tokens, &sequences, &decoding->cache);
    const Tensor logits = tape_fetch(
        tape, tape_project(tape, tape_gather(tape, states, last_rows, running, 1), &decoding->head));
    Cursor *ways = NEW_UNSET(arena, Cursor, 2 * decoding->grammar.listed.count);
    float *allowed = NEW_UNSET(arena, float, 2 * decoding->grammar.listed.count);
    for (int r = 0; r < running; r++) {
        if (decoding->prompting->unconstrained)
            extend_freely(decoding, &strands[owners[r]], tensor_row(logits, r));
        else
            extend_within_grammar(decoding, &strands[owners[r]], tensor_row(logits, r), ways, allowed);
    }
    return running;
}

static void decode_batch(Arena *arena, int worker, int index, void *context) {
    const Decoding *decoding = context;
    const int first = index * decoding->batch,
              count = min_int(decoding->batch, decoding->prompting->count - first);
    const int first_slot = slots_for(decoding->shared) + worker * decoding->batch * slots_for(decoding->room);
    Tape tape = decoding->tape;
    tape.arena = arena;
    const ArenaMark mark = arena_mark(arena);
    while (clock_seconds() < decoding->prompting->deadline && !tape_has_failed(&tape) &&
           step(&tape, decoding, decoding->strands + first, count, first_slot))
        arena_release(arena, mark);
}

/* The tokens that all samples begin with: the prompt, and what the grammar forces after it. */
static langmol_status plan_samples(Decoding *decoding, const Outline *outline, langmol_error *error) {
    Arena *arena = decoding->tape.arena;
    const TextModel *model = decoding->prompting->model;
    Tokens *common = &decoding->common;
    const int context = model->description.shape.context;
    const Tokens prompt = bpe_encode(arena, model->description.bpe, outline->prompt, true);
    const Grammar grammar = grammar_build(arena, &model->numerals, model->description.bpe, outline);
    if (prompt.count + grammar.fewest > context)
        return FAIL(error, LANGMOL_BAD_MOLECULE,
                    "it needs at least %d tokens, and the text model's context is %d",
                    prompt.count + grammar.fewest, context);
    *common =
        (Tokens){prompt.count, memcpy(NEW(arena, int, context), prompt.ids, sizeof(int) * prompt.count)};
    decoding->head = model->llama->head;
    int longest = LONGEST_FREE_SAMPLE;
    if (!decoding->prompting->unconstrained) {
        const Tensor rows =
            tape_look_up(&decoding->tape, &model->llama->head, grammar.listed.ids, grammar.listed.count);
        decoding->head.parts[0] = (StoredMatrix){rows.data, STORED_F32, rows.rows, rows.width};
        decoding->grammar = grammar;
        decoding->start = grammar_start(&grammar);
        take_forced(common, context, &decoding->start, NEW_UNSET(arena, Cursor, 2 * grammar.listed.count),
                    &grammar);
        longest = grammar.most;
    }
    decoding->shared = common->count - 1;
    decoding->room = min_int(prompt.count + longest, context) - decoding->shared;
    return LANGMOL_OK;
}

static size_t slot_bytes(const LlamaShape *shape) {
    return sizeof(float) * shape->blocks * 2 * shape->heads.memories * shape->heads.width;
}

/* Sets the size of a batch, and returns the number of threads that get one. */
static int share_out(Decoding *decoding) {
    const Prompting *prompting = decoding->prompting;
    const LlamaShape *shape = &prompting->model->description.shape;
    const size_t panel_bytes = slot_bytes(shape) * TEXT_PANEL * slots_for(decoding->room);
    const int threads =
        clamp_int(prompting->threads / max_int(prompting->model->searches, 1), 1, MOST_THREADS);
    const int most = clamp_int((int)(CACHE_BYTES / panel_bytes), 1, LARGEST_BATCH / TEXT_PANEL) * TEXT_PANEL;
    decoding->batch =
        min_int(min_int(most, slots_for((prompting->count + threads - 1) / threads)), prompting->count);
    return min_int(threads, (prompting->count + decoding->batch - 1) / decoding->batch);
}

static langmol_status run_batches(Decoding *decoding, int threads, langmol_error *error) {
    for (int s = 0; s < decoding->prompting->count; s++) {
        Strand *strand = &decoding->strands[s];
        *strand = (Strand){.tokens = {1, strand->tokens.ids},
                           .cursor = decoding->start,
                           .random = random_seeded(decoding->prompting->seed, (uint64_t)s)};
        strand->tokens.ids[0] = decoding->common.ids[decoding->shared];
    }
    decoding->cache =
        llama_cache(&decoding->tape, decoding->llama,
                    slots_for(decoding->shared) + threads * decoding->batch * slots_for(decoding->room));
    llama_read(&decoding->tape, decoding->llama, decoding->common.ids, decoding->shared, &decoding->cache);
    Arena arenas[MOST_THREADS] = {0};
    const Crew crew = {threads, threads == 1 ? decoding->tape.arena : arenas};
    const int batches = (decoding->prompting->count + decoding->batch - 1) / decoding->batch;
    const langmol_status status = crew_run(&crew, batches, decode_batch, decoding, error);
    for (int t = 0; t < threads; t++)
        arena_free(&arenas[t]);
    return status;
}

static void gpu_job(Tape *tape, void *const *requests, int count) {
    (void)count;
    Decoding *request = requests[0], decoding = *request;
    TextModel *model = decoding.prompting->model;
    decoding.tape = *tape;
    decoding.llama = gpu_llama_join(&model->on_gpu, tape, &model->description.shape, &model->shards);
    if (!decoding.llama)
        return;
    StoredMatrix *head = decoding.head.parts;
    head->data = decoding.prompting->unconstrained
                     ? decoding.llama->head.parts[0].data
                     : SEND(tape, float, head->data, (size_t)head->rows * head->width);
    head->precision = STORED_F32;
    request->decoded_on_gpu = run_batches(&decoding, 1, NULL) == LANGMOL_OK;
}

/* One molecule is a job of its own, with batches as large as the memory allows. */
static bool decode_on_gpu(Decoding *decoding) {
    Gpu *gpu = decoding->tape.gpu;
    if (!gpu_is_working(gpu))
        return false;
    const LlamaShape *shape = decoding->llama->shape;
    const size_t outputs = (size_t)decoding->head.parts[0].rows, room = gpu_job_room(gpu);
    const size_t row_bytes =
        sizeof(float) *
        (4 * shape->width + 4 * shape->heads.queries * shape->heads.width + 3 * shape->feed_width);
    const size_t common = slots_for(decoding->shared) * (slot_bytes(shape) + row_bytes) +
                          (decoding->prompting->unconstrained ? 0 : sizeof(float) * outputs * shape->width),
                 each = slots_for(decoding->room) * slot_bytes(shape) + FORCED_ROWS * row_bytes +
                        sizeof(float) * outputs;
    if (common + each > room)
        return false;
    decoding->batch = min_int(decoding->prompting->count, (int)((room - common) / each));
    return gpu_submit(gpu, (GpuJob){gpu_job, decoding, decoding, common + each * decoding->batch}) &&
           decoding->decoded_on_gpu;
}

langmol_status text_decode(Tape *tape, Sample *samples, const Prompting *prompting, langmol_error *error) {
    Arena *arena = tape->arena;
    const TextModel *model = prompting->model;
    const Outline outline = esmi_outline(arena, prompting->smiles, model->description.bracketed);
    Decoding decoding = {.prompting = prompting,
                         .tape = *tape,
                         .llama = model->llama,
                         .strands = NEW(arena, Strand, prompting->count)};
    TRY(plan_samples(&decoding, &outline, error));
    for (int s = 0; s < prompting->count; s++)
        decoding.strands[s].tokens.ids = NEW_UNSET(arena, int, decoding.room);
    const ArenaMark mark = arena_mark(arena);
    if (!decode_on_gpu(&decoding))
        TRY(run_batches(&decoding, share_out(&decoding), error));
    arena_release(arena, mark);

    const Tokens common = {decoding.shared, decoding.common.ids};
    const char *start = strstr(bpe_decode(arena, model->description.bpe, common), SMILES_OPEN);
    for (int s = 0; s < prompting->count; s++) {
        const Strand *strand = &decoding.strands[s];
        if (strand->broken)
            return FAIL(error, LANGMOL_BAD_FILE, "the text model is damaged: its output is not all numbers");
        const char *own = bpe_decode(arena, model->description.bpe, strand->tokens);
        const char *end =
            strand->finished && !prompting->unconstrained ? outline.pieces[outline.atom_count] : "";
        char *text = NEW_UNSET(arena, char, strlen(start) + strlen(own) + strlen(end) + 1);
        sprintf(text, "%s%s%s", start, own, end);
        samples[s] = (Sample){text, strand->surprise};
    }
    return LANGMOL_OK;
}
