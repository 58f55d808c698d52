/* The text models' operations against plain C, their gradients against differences, and the sampler. */
#include "support.h"

#include "model/model.h"
#include "text/draw.h"
#include "text/text_course.h"

#include <string.h>

static Random generator = {5, 0};

static float *noise(size_t count) {
    return random_floats(&generator, count);
}

static float half_value(unsigned bits, Precision precision) {
    const int digits = precision == STORED_F16 ? 10 : 7, top = 0x7fff >> digits;
    const int exponent = (int)(bits & 0x7fff) >> digits, fraction = (int)bits & ((1 << digits) - 1);
    const double size = exponent == top ? fraction ? NAN : INFINITY
                                        : ldexp(fraction + (exponent ? 1 << digits : 0),
                                                max_int(exponent, 1) - top / 2 - digits);
    return (float)(bits >> 15 ? -size : size);
}

static void every_half_is_widened(void **state) {
    const Kernels *kernels = *state;
    enum { COUNT = 1 << 16 };
    uint16_t *halves = NEW(test_arena(), uint16_t, COUNT);
    float *out = NEW(test_arena(), float, COUNT);
    for (int i = 0; i < COUNT; i++)
        halves[i] = (uint16_t)i;
    for (Precision precision = STORED_F16; precision <= STORED_BF16; precision++) {
        kernels->text.look_up(out, (StoredMatrix){halves, precision, 2, COUNT / 2}, (int[]){0, 1}, 2);
        for (unsigned i = 0; i < COUNT; i++)
            assert_true(isnan(half_value(i, precision)) ? isnan(out[i]) : out[i] == half_value(i, precision));
    }
}

static void projections(void **state) {
    const Kernels *kernels = *state;
    static const int sizes[][3] = {{1, 8, 1}, {17, 520, 13}, {131, 24, 6}, {3, 1040, 5}};
    for (int trial = 0; trial < 3 * COUNT_OF(sizes); trial++) {
        const int rows = sizes[trial / 3][0], width = sizes[trial / 3][1], outputs = sizes[trial / 3][2];
        const int stride = outputs + 3;
        const Precision precision = (Precision)(trial % 3);
        float *x = noise(rows * width), *w = noise(outputs * width), *out = noise(rows * stride);
        uint16_t *halves = NEW(test_arena(), uint16_t, outputs * width);
        for (int i = 0; i < outputs * width && precision != STORED_F32; i++)
            w[i] = half_value(halves[i] = random_bits(&generator) & 0xbfff, precision);
        const bool accumulate = trial % 2;
        float *expected = COPY(test_arena(), float, out, rows *stride);
        for (int i = 0; i < rows * outputs; i++) {
            float *sum = &expected[i / outputs * stride + i % outputs];
            *sum = accumulate ? *sum : 0;
            for (int c = 0; c < width; c++)
                *sum += x[i / outputs * width + c] * w[i % outputs * width + c];
        }
        const StoredMatrix stored = {precision == STORED_F32 ? (void *)w : halves, precision, outputs, width};
        kernels->text.project(out, stride, x, stored, rows, accumulate);
        assert_close(out, expected, rows * stride, 1e-3f);
    }
}

enum { QUERIES = 6, MEMORIES = 2, HEAD = 32, QUERY_ROW = QUERIES * HEAD, MEMORY_ROW = 2 * MEMORIES * HEAD };

/* The last of `count` tokens looks at them all. */
static void plain_attention(float *out, const float *query, const float *memory, int count) {
    for (int h = 0; h < QUERIES; h++) {
        const float *keys = memory + h / (QUERIES / MEMORIES) * HEAD, *values = keys + MEMORIES * HEAD;
        double total = 0, sums[HEAD] = {0};
        for (int t = 0; t < count; t++) {
            double score = 0;
            for (int c = 0; c < HEAD; c++)
                score += query[h * HEAD + c] * keys[t * MEMORY_ROW + c] / sqrt(HEAD);
            total += exp(score);
            for (int c = 0; c < HEAD; c++)
                sums[c] += exp(score) * values[t * MEMORY_ROW + c];
        }
        for (int c = 0; c < HEAD; c++)
            out[h * HEAD + c] = (float)(sums[c] / total);
    }
}

/* Three sequences go on from one prompt, each by a few tokens at a time, in a cache that starts as NaNs. */
static void attention_on_a_shared_prompt(void **state) {
    const Kernels *kernels = *state;
    enum { PROMPT = 19, OWN = 48, SEQUENCES = 3, SLOTS = 32 + SEQUENCES * OWN, MOST_ROWS = PROMPT };
    const Heads heads = {QUERIES, MEMORIES, HEAD, NULL};
    float *cache = memset(noise(SLOTS * MEMORY_ROW), 0xff, sizeof(float) * SLOTS * MEMORY_ROW);
    float *history[SEQUENCES], out[MOST_ROWS][QUERY_ROW], expected[MOST_ROWS][QUERY_ROW];
    float memory[MOST_ROWS][MEMORY_ROW];
    int length[SEQUENCES] = {0, PROMPT, PROMPT}, position[MOST_ROWS], slot[MOST_ROWS];
    for (int s = 0; s < SEQUENCES; s++) {
        history[s] = noise((PROMPT + OWN) * MEMORY_ROW);
        memmove(history[s], history[0], sizeof(float) * PROMPT * MEMORY_ROW);
    }
    for (int step = 0; step <= OWN / 4; step++) {
        const float *query = noise(MOST_ROWS * QUERY_ROW);
        int rows = 0;
        for (int s = 0; s < (step ? SEQUENCES : 1); s++) {
            for (int taken = step ? random_below(&generator, 5) : PROMPT; taken > 0; taken--, rows++) {
                position[rows] = length[s]++;
                slot[rows] = step ? 32 + s * OWN + position[rows] - PROMPT : position[rows];
                memcpy(memory[rows], history[s] + position[rows] * MEMORY_ROW, sizeof memory[0]);
                plain_attention(expected[rows], query + rows * QUERY_ROW, history[s], length[s]);
            }
        }
        kernels->text.attend(out[0], NULL, cache, query, memory[0], &heads,
                             &(Sequences){rows, step ? PROMPT : 0, SLOTS, position, slot});
        assert_close(out[0], expected[0], rows * QUERY_ROW, 1e-4f);
    }
}

static double objective(const Course *course, const void *model, const Origin *origin, const Kernels *kernels,
                        bool backward) {
    static const size_t records[] = {0, 1};
    const ArenaMark mark = arena_mark(test_arena());
    Tape tape = {.arena = test_arena(), .kernels = kernels, .recording = backward};
    const Batch batch = {.data = origin->data, .records = records, .count = COUNT_OF(records)};
    const Loss loss = course->lessons[LANGMOL_DECODER].loss(&tape, model, batch);
    tape_backward(&tape);
    arena_release(test_arena(), mark);
    return loss.objective;
}

/* Along each parameter's gradient plus noise. The differences come from the path that generation takes. */
static void gradients_of_a_packed_sequence(void **state) {
    const langmol_training settings = {.folder = "unused", .seed = 1};
    langmol_dataset *data = example_dataset(LANGMOL_SOURCE_GAS);
    json_t *config =
        json_pack("{si si si si si s{si}}", "hidden_size", 16, "intermediate_size", 24, "head_dim", 16,
                  "num_hidden_layers", 2, "langmol_decimals", 1, "training", "sequence_length", 2048);
    const Origin origin = {.config = config, .settings = &settings, .data = data};
    Course course;
    assert_ok(text_course(test_arena(), &course, &origin, NULL));
    float *values = NEW(test_arena(), float, course.size), *gradient = NEW(test_arena(), float, course.size);
    const void *model = course.bind(test_arena(), &course, values, gradient);
    assert_ok(course.initialise(test_arena(), model, &origin, NULL));
    objective(&course, model, &origin, *state, true);
    for (const Parameter *p = course.parameters; p < course.parameters + course.parameter_count; p++) {
        const size_t size = (size_t)p->rows * p->width;
        float *direction = noise(size);
        double norm = 0, claimed = 0, slope = 0;
        for (size_t i = 0; i < size; i++)
            norm = hypot(norm, gradient[p->offset + i]);
        for (size_t i = 0; i < size; i++) {
            direction[i] = direction[i] / sqrtf((float)size) + gradient[p->offset + i] / (float)norm;
            claimed += gradient[p->offset + i] * direction[i];
        }
        const float step = 0.005f, moves[] = {step, -2 * step, step};
        for (int m = 0; m < 3; m++) {
            kernels_cpu()->add(values + p->offset, direction, moves[m], size);
            slope +=
                m < 2 ? (m ? -1 : 1) * objective(&course, model, &origin, *state, false) / (2 * step) : 0;
        }
        if (!(fabs(slope - claimed) < 0.01 * norm))
            fail_msg("%s: the slope is %g, and the gradient says %g", p->name, slope, claimed);
    }
    json_decref(config);
    langmol_dataset_free(data);
}

static void draws_follow_the_settings(void **state) {
    (void)state;
    enum { TOKENS = 4, DRAWS = 20000 };
    static const float probabilities[TOKENS] = {0.1f, 0.4f, 0.2f, 0.3f};
    static const struct {
        Drawing drawing;
        float shares[TOKENS];
    } cases[] = {{{1, 1, 0}, {0.1f, 0.4f, 0.2f, 0.3f}},
                 {{0.5f, 1, 0}, {1.f / 30, 16.f / 30, 4.f / 30, 9.f / 30}},
                 {{1, 0.75f, 0}, {0, 4.f / 9, 2.f / 9, 3.f / 9}},
                 {{1, 1, 0.6f}, {0, 4.f / 7, 0, 3.f / 7}},
                 {{1, 0.001f, 0}, {0, 1, 0, 0}},
                 {{1, 1, 1}, {0, 1, 0, 0}}};
    for (int c = 0; c < COUNT_OF(cases); c++) {
        float shares[TOKENS] = {0}, logits[TOKENS];
        for (int d = 0; d < DRAWS; d++) {
            float surprise = 0;
            for (int t = 0; t < TOKENS; t++)
                logits[t] = 7 + logf(probabilities[t]);
            const int token = draw_token(logits, TOKENS, &cases[c].drawing, &generator, &surprise);
            assert_true(cases[c].shares[token] > 0 && fabsf(surprise + logf(probabilities[token])) < 1e-5f);
            shares[token] += 1.f / DRAWS;
        }
        assert_close(shares, cases[c].shares, TOKENS, 0.012f);
    }
    assert_int_equal(draw_token((float[]){0, NAN}, 2, &cases[0].drawing, &generator, &(float){0}), -1);
}

int main(void) {
    void *fastest = (void *)kernels_cpu(), *portable = (void *)kernels_cpu_portable();
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_half_is_widened, fastest),
                                       cmocka_unit_test_prestate(every_half_is_widened, portable),
                                       cmocka_unit_test_prestate(projections, fastest),
                                       cmocka_unit_test_prestate(projections, portable),
                                       cmocka_unit_test_prestate(attention_on_a_shared_prompt, fastest),
                                       cmocka_unit_test_prestate(attention_on_a_shared_prompt, portable),
                                       cmocka_unit_test_prestate(gradients_of_a_packed_sequence, fastest),
                                       cmocka_unit_test_prestate(gradients_of_a_packed_sequence, portable),
                                       cmocka_unit_test(draws_follow_the_settings)};
    return kernels_cpu_enable_training() || cmocka_run_group_tests(tests, NULL, NULL);
}
