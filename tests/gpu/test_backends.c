/* Every operation, forward and backward, on every back end against the fastest CPU table: the portable
 * vectors, plain C on the simulator, and CUDA. test_kernels and test_gradients hold that table to
 * independent answers. */
#include "devices.h"
#include "support.h"

#include "train/losses.h"

enum { ROWS = 37, WIDTH = 72, CELLS = ROWS * WIDTH, MOST_ARRAYS = 32 };

static langmol_dataset *examples;

/* One run of an operation. Every array that it is given is compared afterwards, inputs too. */
typedef struct {
    Tape tape;
    Random random;
    int count;
    const float *arrays[MOST_ARRAYS];
    int sizes[MOST_ARRAYS];
} Trial;

static float *watched(Trial *trial, const float *values, int count) {
    float *array = SEND(&trial->tape, float, values, count);
    trial->arrays[trial->count] = array;
    trial->sizes[trial->count++] = count;
    return array;
}

static float *spread(Trial *trial, int count, float middle, float deviation) {
    float *values = random_floats(&trial->random, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = middle + deviation * values[i];
    return watched(trial, values, count);
}

static float *noise(Trial *trial, int count) {
    return spread(trial, count, 0, 1);
}

static int *indices(Trial *trial, int count, int first, int end) {
    int *values = NEW(test_arena(), int, count);
    for (int i = 0; i < count; i++)
        values[i] = first + random_below(&trial->random, end - first);
    return SEND(&trial->tape, int, values, count);
}

static int *multiples(Trial *trial, int count, int step, int modulus) {
    int *values = NEW(test_arena(), int, count);
    for (int i = 0; i < count; i++)
        values[i] = i * step % modulus;
    return SEND(&trial->tape, int, values, count);
}

static void products(Trial *t, const Kernels *kernels) {
    enum { DEPTH = 21 };
    const float *a = noise(t, ROWS * DEPTH), *b = noise(t, DEPTH * WIDTH);
    for (int way = 0; way < 8; way++)
        kernels->product(noise(t, CELLS), a, way & 1, b, way & 2, ROWS, DEPTH, WIDTH, way & 4);
    for (int accumulate = 0; accumulate < 2; accumulate++)
        kernels->linear(noise(t, CELLS), a, b, ROWS, DEPTH, WIDTH, accumulate);
}

static void sums(Trial *t, const Kernels *kernels) {
    const float *x = noise(t, CELLS);
    const int *index = indices(t, 3 * ROWS, -1, 9);
    kernels->add(noise(t, CELLS), x, -0.5f, CELLS - 3);
    kernels->gather(noise(t, CELLS), x, index, ROWS, 3, WIDTH);
    kernels->gather_backward(noise(t, CELLS), x, index, ROWS, 3, WIDTH);
    kernels->dropout(noise(t, CELLS), x, 0.3f, UINT32_MAX - 99, CELLS);
}

static void rows(Trial *t, const Kernels *kernels) {
    const float *x = noise(t, 2 * CELLS), *gain = noise(t, WIDTH), *d_out = noise(t, CELLS);
    float *d_gain = noise(t, WIDTH), *in_place = spread(t, CELLS, 0, 20);
    kernels->rmsnorm(noise(t, CELLS), x, gain, ROWS, WIDTH, 0.1f);
    kernels->rmsnorm(noise(t, CELLS), x, gain, ROWS, LANES, 0.1f);
    kernels->rmsnorm_backward(noise(t, CELLS), d_gain, d_out, x, gain, ROWS, WIDTH, 0.1f);
    kernels->swiglu(noise(t, CELLS), x, ROWS, WIDTH);
    kernels->swiglu_backward(noise(t, 2 * CELLS), d_out, x, ROWS, WIDTH);
    kernels->squash(noise(t, CELLS), x, gain, ROWS, WIDTH);
    kernels->squash_backward(noise(t, CELLS), d_out, x, gain, ROWS, WIDTH);
    kernels->softmax(in_place, in_place, ROWS, WIDTH);
}

static void attention(Trial *t, const Kernels *kernels) {
    enum { EACH = 5, LINKS = ROWS * EACH, KINDS = 4 };
    int *start = multiples(t, ROWS + 1, EACH, INT32_MAX), *key = indices(t, LINKS, -9, ROWS);
    const AttentionLinks links = {ROWS, start, key, indices(t, LINKS, 0, KINDS), LINKS};
    const float *query = noise(t, CELLS), *memory = noise(t, 2 * CELLS), *d_out = noise(t, CELLS);
    float *out = noise(t, CELLS), *weights = noise(t, LINKS * HEADS), *d_query = noise(t, CELLS),
          *d_memory = noise(t, 2 * CELLS);
    kernels->attention(out, weights, query, memory, noise(t, KINDS * HEADS), &links, WIDTH);
    kernels->attention_backward(d_query, d_memory, noise(t, KINDS * HEADS), d_out, out, weights, query,
                                memory, &links, WIDTH);
}

static void pooling(Trial *t, const Kernels *kernels) {
    enum { EACH = 3, ENTRIES = ROWS * EACH, BASES = 7 };
    int *start = multiples(t, ROWS + 1, EACH, INT32_MAX), *base_row = indices(t, ENTRIES, 0, BASES);
    float *features = noise(t, ENTRIES * VIEW_FEATURES), *d_w = noise(t, VIEW_FEATURES * VIEW_WIDTH);
    const View view = {ROWS, ENTRIES, start, start + 1, base_row, features, noise(t, ENTRIES)};
    const float *base = noise(t, BASES * VIEW_WIDTH), *w = noise(t, VIEW_FEATURES * VIEW_WIDTH),
                *d_out = noise(t, ROWS * VIEW_WIDTH);
    kernels->pool(noise(t, ROWS * VIEW_WIDTH), base, w, &view);
    kernels->pool_backward(noise(t, BASES * VIEW_WIDTH), d_w, d_out, base, w, &view);
}

enum { ATOMS = 11, SET = ATOMS * 3 * LANES };

static Terms terms(Trial *t, int count, int atoms_each, float rest, float stiffness) {
    float *parameters = random_floats(&t->random, (size_t)count * LANES);
    for (int i = 0; i < count * LANES; i++)
        parameters[i] = (i % LANES ? stiffness : rest) * (1 + 0.2f * parameters[i]);
    parameters = watched(t, parameters, count * LANES);
    return (Terms){count, multiples(t, count * atoms_each, 3, ATOMS), parameters, noise(t, count * LANES),
                   NULL};
}

static void flowing(Trial *t, const Kernels *kernels) {
    enum { LAYERS = 3, STEPS = 2, SCHEDULE = LANES * LAYERS * LAYER_PARAMETERS };
    Flow flow = {.atom_count = ATOMS, .layers = LAYERS, .mobility = spread(t, ATOMS, 1, 0.2f)};
    flow.springs = terms(t, 9, 2, 1.5f, 0.1f);
    flow.contacts = terms(t, 7, 2, 3, 0.03f);
    flow.planes = terms(t, 4, 4, 1, 0.002f);
    flow.schedule = spread(t, STEPS * SCHEDULE, 0.7f, 0.1f);
    flow.schedule_gradient = noise(t, SCHEDULE);
    float *scratch = ROOM(&t->tape, float, 3 * SET), *trace = noise(t, 2 * LAYERS * SET);
    kernels->flow(noise(t, SET), scratch, trace, &flow);
    kernels->flow_backward(noise(t, SET), scratch, trace, &flow);
    flow.contacts.count = 3;
    flow.contacts.chosen = multiples(t, 3, 3, 7);
    kernels->integrate(noise(t, SET), scratch, &flow, STEPS);
}

static void deviations(Trial *t, const Kernels *kernels) {
    int orders[2][ATOMS];
    for (int i = 0; i < ATOMS; i++)
        orders[1][ATOMS - 1 - i] = orders[0][i] = i;
    const float *one = noise(t, 3 * ATOMS), *many = noise(t, 3 * SET);
    kernels->deviations(noise(t, 3 * LANES), one, many, 3, ATOMS, SEND(&t->tape, int, orders, 2 * ATOMS), 2);
}

static void text_products(Trial *t, const Kernels *kernels) {
    enum { OUTPUTS = 19, STRIDE = 24 };
    const StoredMatrix w = {noise(t, OUTPUTS * WIDTH), STORED_F32, OUTPUTS, WIDTH};
    const float *x = noise(t, CELLS);
    const int *index = indices(t, ROWS, 0, OUTPUTS);
    for (int accumulate = 0; accumulate < 2; accumulate++)
        kernels->text.project(noise(t, ROWS * STRIDE) + 1, STRIDE, x, w, ROWS, accumulate);
    kernels->text.look_up(noise(t, CELLS), w, index, ROWS);
}

/* Two sequences of `length` tokens each, after `shared` ones. */
static Sequences two_sequences(Trial *t, int shared, int length, int first_slot) {
    int *position = NEW(test_arena(), int, 2 * length), *slot = NEW(test_arena(), int, 2 * length);
    for (int r = 0; r < 2 * length; r++) {
        position[r] = shared + r % length;
        slot[r] = first_slot + r / length * 2 * TEXT_PANEL + r % length;
    }
    return (Sequences){2 * length, shared, 8 * TEXT_PANEL, SEND(&t->tape, int, position, 2 * length),
                       SEND(&t->tape, int, slot, 2 * length)};
}

static void text_attention(Trial *t, const Kernels *kernels) {
    enum {
        HEAD = 48,
        QUERIES = 6,
        MEMORIES = 2,
        LENGTH = 19,
        OWN = 2 * LENGTH * QUERIES * HEAD,
        MEMORY = 2 * MEMORIES * HEAD
    };
    const Heads heads = {QUERIES, MEMORIES, HEAD, spread(t, 2 * LENGTH * HEAD, 0, 0.7f)};
    const Sequences whole = two_sequences(t, 0, LENGTH, 0),
                    later = two_sequences(t, LENGTH, 3, 4 * TEXT_PANEL);
    float *cache = ROOM(&t->tape, float, whole.slots *MEMORY), *query = noise(t, OWN), *out = noise(t, OWN),
          *memory = noise(t, whole.rows * MEMORY), *log_totals = noise(t, whole.rows * QUERIES),
          *d_memory = noise(t, whole.rows * MEMORY), *d_out = noise(t, OWN);
    kernels->text.rotate(query, QUERIES * HEAD, QUERIES, &heads, &whole, 1);
    kernels->text.rotate(memory, MEMORY, MEMORIES, &heads, &later, -1);
    kernels->text.attend(out, log_totals, cache, query, memory, &heads, &whole);
    kernels->text.attend_backward(noise(t, OWN), d_memory, d_out, out, log_totals, query, memory, &heads,
                                  &whole);
    kernels->text.attend(noise(t, OWN), NULL, cache, query, memory, &heads, &later);
}

/* Each network's loss and every parameter's gradient, which takes the tape's transfers in too. */
static void networks(Trial *t, const Kernels *kernels) {
    (void)kernels;
    static const size_t records[] = {1, 4};
    const Config config = {1, {{16, 1, 16, 1}}, 16, 1, 4, 1, 24, 1, MODES};
    Weights *weights = NEW(test_arena(), Weights, 1);
    weights_bind(weights, &config, NULL, NULL);
    const int size = (int)weights->size;
    weights_bind(weights, &config, NEW(test_arena(), float, size), NULL);
    weights_randomise(weights, 1);
    kernels_cpu()->add(weights->data, random_floats(&t->random, size), 0.1f, size);
    float *values = watched(t, weights->data, size);
    t->tape.recording = true;
    t->tape.dropout = 0.1f;
    Loss (*const losses[])(Tape *, const Weights *, Batch) = {decoder_loss, refiner_loss, energy_loss};
    for (int network = 0; network < COUNT_OF(losses); network++) {
        weights_bind(weights, &config, values, spread(t, size, 0, 0));
        const Batch batch = {
            .data = examples, .records = records, .count = COUNT_OF(records), .random = random_seeded(3, 0)};
        float *objective = NEW(test_arena(), float, 1);
        *objective = (float)losses[network](&t->tape, weights, batch).objective;
        watched(t, objective, 1);
        tape_backward(&t->tape);
    }
}

static const struct {
    const char *name;
    void (*run)(Trial *trial, const Kernels *kernels);
    float tolerance;
} OPERATIONS[] = {
    {"products", products, 1e-5f},
    {"sums", sums, 1e-5f},
    {"rows", rows, 1e-5f},
    {"attention", attention, 1e-5f},
    {"pooling", pooling, 1e-5f},
    {"flow", flowing, 1e-4f},
    {"deviations", deviations, 1e-4f},
    {"text products", text_products, 1e-5f},
    {"text attention", text_attention, 1e-5f},
    {"networks", networks, 2e-3f}, /* the energy's loss takes finite differences */
};

static Trial attempt(int operation, const Kernels *kernels, Stream *stream) {
    Trial trial = {.tape = {.arena = test_arena(), .kernels = kernels, .stream = stream},
                   .random = random_seeded(1, 0)};
    OPERATIONS[operation].run(&trial, kernels);
    for (int a = 0; a < trial.count; a++)
        trial.arrays[a] = RECEIVE(&trial.tape, float, trial.arrays[a], trial.sizes[a]);
    if (stream && stream->problem)
        fail_msg("%s: %s", OPERATIONS[operation].name, stream->problem);
    return trial;
}

/* Sums round in proportion to their largest terms, for which the array's largest number stands. */
static int first_difference(const float *actual, const float *expected, int count, float tolerance) {
    float largest = 0;
    for (int i = 0; i < count; i++)
        largest = max_float(largest, fabsf(expected[i]));
    for (int i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance * largest))
            return i;
    return NONE;
}

static void compare(const Kernels *kernels, Stream *stream) {
    int wrong = 0;
    for (int operation = 0; operation < COUNT_OF(OPERATIONS); operation++) {
        const ArenaMark mark = arena_mark(test_arena());
        const Trial expected = attempt(operation, kernels_cpu(), NULL),
                    actual = attempt(operation, kernels, stream);
        for (int a = 0; a < expected.count; a++) {
            const int i = first_difference(actual.arrays[a], expected.arrays[a], expected.sizes[a],
                                           OPERATIONS[operation].tolerance);
            if (i != NONE && ++wrong)
                print_error("%s, array %d: number %d is %g, not %g\n", OPERATIONS[operation].name, a, i,
                            actual.arrays[a][i], expected.arrays[a][i]);
        }
        arena_release(test_arena(), mark);
    }
    assert_int_equal(wrong, 0);
}

/* Longer than the pinned memory that it passes through, and among short ones. */
static void compare_transfers(Stream *stream) {
    enum { LONG = 5 << 20 };
    const ArenaMark mark = arena_mark(test_arena());
    Tape tape = {.arena = test_arena(), .stream = stream};
    int *numbers = NEW_UNSET(test_arena(), int, LONG);
    for (int i = 0; i < LONG; i++)
        numbers[i] = i;
    const int *before = SEND(&tape, int, numbers + 5, 3), *all = SEND(&tape, int, numbers, LONG),
              *after = SEND(&tape, int, numbers + 9, 7);
    assert_memory_equal(RECEIVE(&tape, int, all, LONG), numbers, LONG * sizeof(int));
    assert_memory_equal(RECEIVE(&tape, int, before, 3), numbers + 5, 3 * sizeof(int));
    assert_memory_equal(RECEIVE(&tape, int, after, 7), numbers + 9, 7 * sizeof(int));
    arena_release(test_arena(), mark);
}

static void compare_device(const Driver *driver) {
    Stream stream;
    assert_null(stream_open(&stream, driver, 24 << 20));
    compare_transfers(&stream);
    compare(stream_bind(&stream), &stream);
    stream_close(&stream);
}

static void portable_vectors(void **state) {
    (void)state;
    compare(kernels_cpu_portable(), NULL);
}

static void plain_c(void **state) {
    (void)state;
    compare_device(driver_in(SIMULATED_DRIVER));
}

static void cuda(void **state) {
    (void)state;
    const Driver *driver = cuda_driver();
    if (driver)
        compare_device(driver);
    else
        skip();
}

int main(void) {
    examples = example_dataset(LANGMOL_SOURCE_GAS);
    const struct CMUnitTest tests[] = {cmocka_unit_test(portable_vectors), cmocka_unit_test(plain_c),
                                       cmocka_unit_test(cuda)};
    return kernels_cpu_enable_training() || cmocka_run_group_tests(tests, NULL, NULL);
}
