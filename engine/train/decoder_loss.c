#include "model/decoder.h"
#include "train/losses.h"

enum { MOST_CONFORMERS = 4 };              /* of one molecule, which share its prompt */
static const float TARGET_SHARPNESS = 200; /* a von Mises target about 4 degrees wide */
static const float GEOMETRY_WEIGHTS[3] = {
    [GEOMETRY_LENGTH] = 3, [GEOMETRY_ANGLE] = 2, [GEOMETRY_TORSION] = 1};

typedef struct {
    int count;
    const Vec3 *conformers[MOST_CONFORMERS];
    bool hydrogens_only;
} Truth;

/* So that the decoder can also choose the configurations that a molecule leaves open. */
static void hide_stereo(Isomer *isomer, const Graph *graph) {
    for (int i = 0; i < graph->heavy_count; i++)
        if (centre_is_caged(&graph->atoms[i]))
            isomer->centres[i] = SIDE_OPEN;
    for (int a = 0; a < graph->axis_count; a++) {
        const int ring = axis_ring_size(graph, &graph->axes[a]);
        if (!ring || ring > LARGEST_FLAT_RING)
            isomer->axes[a] = SIDE_OPEN;
    }
}

static Subject draw_subject(Arena *arena, Batch *batch, size_t record, Truth *truth, bool training) {
    const RecordHeader header = dataset_header(batch->data, record);
    const Graph *graph = example_graph(arena, batch->data, record);
    Random *random = &batch->random;
    const float mirror = random_below(random, 2) ? 1 : -1;
    const int first = random_below(random, header.conformers),
              draws = min_int(header.conformers, MOST_CONFORMERS);
    Isomer isomer = {0};
    for (int d = 0; d < draws; d++) {
        Vec3 *xyz = example_conformer(arena, batch->data, record, graph,
                                      (first + d * header.conformers / draws) % header.conformers);
        for (int i = 0; i < graph->count; i++)
            xyz[i].x *= mirror;
        if (d == 0)
            isomer = isomer_measure(arena, graph, xyz);
        if (d == 0 || isomer_matches(&isomer, graph, xyz))
            truth->conformers[truth->count++] = xyz;
    }
    if (random_below(random, 8) == 0 && training)
        hide_stereo(&isomer, graph);
    float *priority = NEW_UNSET(arena, float, graph->count);
    for (int i = 0; i < graph->count; i++)
        priority[i] = random_uniform(random);
    Subject subject = {.plan = tokenize(arena, graph, &isomer, priority, NULL), .source = header.source};
    if (header.source == LANGMOL_SOURCE_ANY)
        subject.source = random_below(random, 2) ? LANGMOL_SOURCE_BIOACTIVE : LANGMOL_SOURCE_GAS;
    /* Crystal poses have no hydrogens, so that style learns to place them from DFT minima. */
    if (header.source == LANGMOL_SOURCE_DFT && subject.plan.count > graph->heavy_count && training &&
        random_below(random, 6) == 0) {
        subject.source = LANGMOL_SOURCE_BIOACTIVE;
        truth->hydrogens_only = true;
    }
    return subject;
}

static float weight_of(const Subject *subject, const Truth *truth, const Placement *placement) {
    return truth->hydrogens_only && placement->atom < subject->plan.graph->heavy_count
               ? 0
               : 1 / sqrtf((float)truth->count);
}

/* A smoothed absolute error, which crystallographic noise does not sway. */
static double add_error(Tensor geometry, int row, int column, float error, float weight) {
    const float size = sqrtf(square(error) + square(0.01f));
    weight *= GEOMETRY_WEIGHTS[column];
    if (geometry.gradient)
        geometry.gradient[row * geometry.width + column] += weight * error / size;
    return weight * size;
}

static double geometry_loss(Tensor geometry, const Subject *subject, const Truth *truth) {
    double loss = 0;
    for (int p = 1; p < subject->plan.count; p++) {
        const Placement *at = &subject->plan.placements[p];
        const int row = subject->first_placement + p;
        const float *guess = tensor_row(geometry, row), weight = weight_of(subject, truth, at);
        for (int c = 0; c < truth->count; c++) {
            const Vec3 *xyz = truth->conformers[c];
            loss += add_error(geometry, row, GEOMETRY_LENGTH,
                              guess[GEOMETRY_LENGTH] - distance(xyz[at->parent], xyz[at->atom]), weight);
            if (at->behind != NONE)
                loss += add_error(geometry, row, GEOMETRY_ANGLE,
                                  guess[GEOMETRY_ANGLE] -
                                      angle_between(xyz[at->behind], xyz[at->parent], xyz[at->atom]),
                                  weight);
            if (placement_is_offset(at))
                loss += add_error(geometry, row, GEOMETRY_TORSION,
                                  remainderf(guess[GEOMETRY_TORSION] - placement_torsion(at, xyz), 2 * PI),
                                  weight);
        }
    }
    return loss;
}

static Query *teacher_queries(Arena *arena, const Subject *subjects, const Truth *truths, int count,
                              int *query_count) {
    *query_count = 0;
    for (int s = 0; s < count; s++)
        *query_count += subjects[s].plan.token_count * truths[s].count;
    Query *queries = NEW_UNSET(arena, Query, *query_count);
    for (int s = 0, first = 0; s < count; first += subjects[s].plan.token_count * truths[s].count, s++) {
        const Plan *plan = &subjects[s].plan;
        for (int c = 0; c < truths[s].count; c++) {
            float *torsions = NEW_UNSET(arena, float, plan->token_count);
            int *rows = NEW_UNSET(arena, int, plan->token_count);
            for (int t = 0; t < plan->token_count; t++) {
                torsions[t] = placement_torsion(plan_token(plan, t), truths[s].conformers[c]);
                rows[t] = first + t * truths[s].count + c;
                queries[rows[t]] = (Query){&subjects[s], t, truths[s].conformers[c], torsions, rows};
            }
        }
    }
    return queries;
}

static void torsion_loss(Tape *tape, Loss *loss, Tensor logits, const Query *queries, const float *weights) {
    const Tensor guesses = tape_constant(tape, logits.rows, TORSION_BINS),
                 targets = tape_constant(tape, logits.rows, TORSION_BINS);
    for (int q = 0; q < logits.rows; q++)
        for (int bin = 0; bin < TORSION_BINS; bin++)
            tensor_row(targets, q)[bin] =
                TARGET_SHARPNESS * cosf(queries[q].torsions[queries[q].token] - bin_torsion(bin));
    tape_host_kernels(tape)->softmax(targets.data, targets.data, logits.rows, TORSION_BINS);
    tape_host_kernels(tape)->softmax(guesses.data, logits.data, logits.rows, TORSION_BINS);
    for (int q = 0; q < logits.rows; q++) {
        for (int i = q * TORSION_BINS; i < (q + 1) * TORSION_BINS; i++) {
            if (targets.data[i] > 1e-9f)
                loss->sum -= weights[q] * targets.data[i] * logf(guesses.data[i]);
            if (logits.gradient)
                logits.gradient[i] = weights[q] * (guesses.data[i] - targets.data[i]);
        }
        loss->weight += weights[q];
    }
    loss->objective += loss->sum;
}

Loss decoder_loss(Tape *tape, const Weights *weights, Batch batch) {
    const DecoderWeights *decoder = &weights->decoders[batch.number % weights->config.decoder_count];
    Subject *subjects = NEW_UNSET(tape->arena, Subject, batch.count);
    Truth *truths = NEW(tape->arena, Truth, batch.count);
    for (int s = 0; s < batch.count; s++)
        subjects[s] = draw_subject(tape->arena, &batch, batch.records[s], &truths[s], tape->recording);
    const Prompt prompt = decoder_prompt(tape, decoder, subjects, batch.count);
    Loss loss = {0};
    for (int s = 0; s < batch.count; s++)
        loss.objective += geometry_loss(prompt.geometry, &subjects[s], &truths[s]);

    int count = 0;
    const Query *queries = teacher_queries(tape->arena, subjects, truths, batch.count, &count);
    float *query_weights = NEW_UNSET(tape->arena, float, count);
    for (int q = 0; q < count; q++) {
        const Subject *subject = queries[q].subject;
        query_weights[q] =
            weight_of(subject, &truths[subject - subjects], plan_token(&subject->plan, queries[q].token));
    }
    torsion_loss(tape, &loss, decoder_step(tape, decoder, &prompt, queries, count, NULL), queries,
                 query_weights);
    return loss;
}
