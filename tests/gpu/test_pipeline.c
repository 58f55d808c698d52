/* Generating and training on a device against the CPU, and what happens when the device lets one down. */
#include "devices.h"
#include "support.h"

#include "chem/canonical.h"
#include "generate/beam.h"
#include "gpu/gpu.h"
#include "model/energy.h"
#include "model/model.h"
#include "text/decoding.h"
#include "train/losses.h"

#include <stdlib.h>
#include <string.h>

enum { MOLECULES = 2 * EXAMPLES + 2 };

static langmol_molecule molecules[MOLECULES];
static langmol_dataset *examples;

/* The examples twice, so that batches form, then one with no torsion and one with a core. */
static void make_molecules(void) {
    for (int m = 0; m < MOLECULES; m++)
        molecules[m] = example(test_arena(), m % EXAMPLES);
    molecules[MOLECULES - 2] = sketch(test_arena(), "C", "");
    static const langmol_anchor chain[] = {
        {0, {0, 0, 0}}, {1, {1.53f, 0, 0}}, {2, {2.1f, 1.42f, 0}}, {3, {3.63f, 1.44f, 0}}};
    molecules[MOLECULES - 1] = sketch(test_arena(), "CCCCCCO", "0-1 1-2 2-3 3-4 4-5 5-6");
    molecules[MOLECULES - 1].anchors = chain;
    molecules[MOLECULES - 1].anchor_count = COUNT_OF(chain);
}

static Gpu *fresh_gpu(const char *driver, const char *variable, const char *value) {
    gpu_close();
    setenv("LANGMOL_DRIVER", driver, true);
    if (variable)
        setenv(variable, value, true);
    Gpu *gpu = NULL;
    gpu_choose(&gpu, LANGMOL_DEVICE_CUDA, NULL);
    if (variable)
        unsetenv(variable);
    return gpu;
}

static Gpu *working_gpu(const char *driver) {
    Gpu *gpu = fresh_gpu(driver, NULL, NULL);
    langmol_error error;
    if (!langmol_gpu_name(&error))
        fail_msg("%s", error.message);
    return gpu;
}

static void generate_all(langmol_ensemble *ensembles, const langmol_molecule *list, int count,
                         const langmol_options *options) {
    langmol_queue *queue = NULL;
    assert_ok(langmol_queue_open(&queue, shipped_model(), options, NULL));
    for (int pushed = 0, popped = 0; popped < count;) {
        if (pushed < count && !langmol_queue_is_full(queue))
            assert_ok(langmol_queue_push(queue, &list[pushed++], NULL));
        else
            assert_ok(langmol_queue_pop(queue, &ensembles[popped++], NULL));
    }
    langmol_queue_close(queue);
}

static bool has_conformer(const langmol_ensemble *ensemble, const Vec3 *xyz) {
    for (int c = 0; c < ensemble->count; c++) {
        const Vec3 *own = (const Vec3 *)ensemble->coordinates + c * ensemble->atom_count;
        int i = 0;
        while (i < ensemble->atom_count && distance(own[i], xyz[i]) < 0.02f)
            i++;
        if (i == ensemble->atom_count)
            return true;
    }
    return false;
}

/* Rounding can tip the choice between two conformers that are as good as each other, so a few may differ. */
static void assert_like_the_cpu(langmol_options options) {
    langmol_ensemble here[MOLECULES], there[MOLECULES];
    options.threads = 2;
    options.device = LANGMOL_DEVICE_CUDA;
    generate_all(there, molecules, MOLECULES, &options);
    options.device = LANGMOL_DEVICE_CPU;
    generate_all(here, molecules, MOLECULES, &options);
    int total = 0, found = 0;
    for (int m = 0; m < MOLECULES; m++) {
        assert_string_equal(there[m].method, "model");
        assert_true(abs(there[m].count - here[m].count) <= 1);
        for (int c = 0; c < here[m].count; c++, total++)
            found += has_conformer(&there[m], (const Vec3 *)here[m].coordinates + c * here[m].atom_count);
        langmol_ensemble_free(&here[m]);
        langmol_ensemble_free(&there[m]);
    }
    assert_in_range(found, total - total / 10, total);
}

static langmol_options wanting(int conformers) {
    langmol_options options = langmol_default_options();
    options.conformers = conformers;
    return options;
}

static void ensembles_match_the_cpu(void **state) {
    Gpu *gpu = working_gpu(*state);
    assert_like_the_cpu(wanting(21)); /* enough for each stage to go to the device */
    langmol_options unrefined = wanting(6);
    unrefined.refine_steps = 0;
    assert_like_the_cpu(unrefined);
    const GpuTally tally = gpu_tally(gpu);
    assert_true(tally.jobs > 3 * MOLECULES);
    assert_int_equal(tally.refused, 0);
}

/* Hard molecules alone get jitter, so it is asked for here. */
static void jittered_searches_draw_the_same_numbers(void **state) {
    Tape tape = {.arena = test_arena(), .kernels = kernels_cpu()};
    int fragments = 0;
    Canonical canonical;
    assert_ok(canonical_build(tape.arena, &canonical, molecules,
                              *molecule_fragments(tape.arena, molecules, &fragments), NULL));
    const Core core = {0};
    const Decoding *decoding =
        decoding_begin(&tape, shipped_model()->weights.decoders,
                       tokenize(tape.arena, canonical.graph, &canonical.isomer, NULL, NULL),
                       &canonical.isomer, &core, canonical.classes, LANGMOL_SOURCE_GAS);
    const BeamSettings settings = {7, {1.4f, 1, 0.005f, 2}, 3 * DEGREE, NULL};
    Candidates pools[2];
    Random randoms[2] = {random_seeded(1, 0), random_seeded(1, 0)};
    for (int side = 0; side < 2; side++) {
        tape.gpu = side ? working_gpu(*state) : NULL;
        pools[side] = candidates_new(tape.arena, settings.width, canonical.graph->count);
        assert_false(beam_search(&tape, &pools[side], decoding, &settings, &randoms[side]));
    }
    assert_int_equal(gpu_tally(tape.gpu).jobs, 1);
    assert_int_equal(randoms[1].drawn, randoms[0].drawn);
    assert_int_equal(pools[1].count, pools[0].count);
    assert_close(pools[1].weights, pools[0].weights, pools[0].count, 1e-3f);
    assert_close((float *)pools[1].xyz, (float *)pools[0].xyz, pools[0].count * pools[0].atoms * 3, 1e-2f);
}

/* Noisy copies of a conformer, in a random field. */
static void minimising_matches_the_cpu(void **state) {
    enum { COUNT = 19 };
    Tape tape = {.arena = test_arena(), .kernels = kernels_cpu()};
    const Config config = {1, {{16, 1, 16, 1}}, 16, 1, 4, 1, 24, 1, MODES};
    Weights *weights = weights_new(tape.arena, &config);
    weights_randomise(weights, 1);
    Random random = random_seeded(5, 0);
    tape.kernels->add(weights->data, random_floats(&random, weights->size), 0.03f, weights->size);
    const Graph *graph = example_graph(tape.arena, examples, 1);
    const Skeleton skeleton = energy_skeleton(tape.arena, graph);
    Field field;
    energy_prepare(&tape, &weights->energy, &graph, &field, 1);
    const int size = 3 * graph->count;
    const float *clean = (float *)example_conformer(tape.arena, examples, 1, graph, 0);
    float *xyz[2] = {random_floats(&random, COUNT * size)}, energies[2][COUNT];
    for (int i = 0; i < COUNT * size; i++)
        xyz[0][i] = clean[i % size] + 0.05f * xyz[0][i];
    xyz[1] = COPY(tape.arena, float, xyz[0], COUNT *size);
    const Terms wall = {.count = 1, .atoms = (int[]){0, 3}, .parameters = (float[LANES]){3}};
    for (int side = 0; side < 2; side++) {
        tape.gpu = side ? working_gpu(*state) : NULL;
        energy_relax(
            &tape, energies[side], (Vec3 *)xyz[side], COUNT, &field, &skeleton,
            (Relaxation){
                .most_steps = 8, .tolerance = 1e-3f, .ceiling = INFINITY, .tether = 1, .walls = wall});
    }
    assert_int_equal(gpu_tally(tape.gpu).jobs, 1);
    assert_close(energies[1], energies[0], COUNT, 0.01f);
    assert_close(xyz[1], xyz[0], COUNT * size, 0.01f);
}

static void keep_progress(const langmol_progress *progress, void *latest) {
    *(langmol_progress *)latest = *progress;
}

static langmol_status train(langmol_progress *progress, langmol_vocabulary vocabulary, langmol_device device,
                            langmol_error *error) {
    langmol_training training = langmol_default_training();
    training.folder = scratch_folder("device");
    training.vocabulary = vocabulary;
    training.from = vocabulary == LANGMOL_TEXT ? NULL : SOURCE_DIR "/tests/stored/v1";
    training.steps = 2;
    training.learning_rate = 30; /* to outweigh the warm-up */
    training.config = vocabulary == LANGMOL_TEXT ? SOURCE_DIR "/tests/gpu/tiny_text.json" : NULL;
    training.threads = 2;
    training.device = device;
    training.report = keep_progress;
    training.context = progress;
    return langmol_train(&training, examples, examples, error);
}

static void assert_trained_alike(langmol_vocabulary vocabulary, int networks) {
    langmol_progress here = {0}, there = {0};
    assert_ok(train(&here, vocabulary, LANGMOL_DEVICE_CPU, NULL));
    assert_ok(train(&there, vocabulary, LANGMOL_DEVICE_CUDA, NULL));
    for (int network = 0; network < networks; network++) {
        assert_true(fabs(there.training_loss[network] / here.training_loss[network] - 1) < 2e-3);
        assert_true(fabs(there.validation_loss[network][LANGMOL_SOURCE_GAS] /
                             here.validation_loss[network][LANGMOL_SOURCE_GAS] -
                         1) < 2e-3);
    }
}

static void training_matches_the_cpu(void **state) {
    working_gpu(*state);
    assert_trained_alike(LANGMOL_COMPACT, 2);
}

/* Rounding may tip one draw in thousands, after which that sample goes its own way. */
static void assert_decoded_alike(TextModel *model, Gpu *gpu, bool unconstrained) {
    enum { COUNT = 5 };
    const Prompting prompting = {model, "CCO", COUNT, unconstrained, {1, 0.9f, 0}, 1, 1, INFINITY};
    Tape tape = {.arena = test_arena(), .kernels = kernels_cpu()};
    Sample here[COUNT], there[COUNT];
    assert_ok(text_decode(&tape, here, &prompting, NULL));
    tape.gpu = gpu;
    assert_ok(text_decode(&tape, there, &prompting, NULL));
    int same = 0;
    for (int s = 0; s < COUNT; s++)
        same +=
            strcmp(here[s].text, there[s].text) == 0 && fabsf(here[s].surprise - there[s].surprise) < 0.01f;
    assert_in_range(same, COUNT - 1, COUNT);
}

static TextModel *trained_model(void) {
    TextModel *model = NULL;
    assert_ok(text_model_load(test_arena(), &model, "scratch/device", NULL));
    return model;
}

static void text_models_match_the_cpu(void **state) {
    Gpu *gpu = working_gpu(*state);
    assert_trained_alike(LANGMOL_TEXT, 1);
    TextModel *model = trained_model();
    assert_decoded_alike(model, gpu, false);
    assert_decoded_alike(model, gpu, true);
    assert_int_equal(gpu_tally(gpu).jobs, 2);
    text_model_free(model);
}

static void batches_fit_a_small_memory(void **state) {
    Gpu *gpu = fresh_gpu(*state, "SIMULATED_MEGABYTES", "64");
    assert_like_the_cpu(wanting(13));
    const GpuTally tally = gpu_tally(gpu);
    assert_true(tally.jobs > MOLECULES && tally.batches < tally.jobs);
    assert_int_equal(tally.refused, 0);
}

static void a_failing_device_loses_no_molecule(void **state) {
    static const char *const failing_waits[] = {"7", "9", "20", "33"}; /* the self-check takes six */
    langmol_error error;
    for (int f = 0; f < COUNT_OF(failing_waits); f++) {
        assert_non_null(fresh_gpu(*state, "SIMULATED_FAILURE", failing_waits[f]));
        assert_like_the_cpu(wanting(13));
        assert_null(langmol_gpu_name(&error));
        assert_non_null(strstr(error.message, "the CPU took over"));
    }
    fresh_gpu(*state, "SIMULATED_FAILURE", "30");
    langmol_progress progress;
    assert_int_equal(train(&progress, LANGMOL_COMPACT, LANGMOL_DEVICE_CUDA, &error), LANGMOL_GAVE_UP);
    assert_non_null(strstr(error.message, "resumes"));

    assert_ok(train(&progress, LANGMOL_TEXT, LANGMOL_DEVICE_CPU, NULL));
    TextModel *model = trained_model();
    assert_decoded_alike(model, fresh_gpu(*state, "SIMULATED_FAILURE", "15"), false);
    assert_null(langmol_gpu_name(NULL));
    text_model_free(model);
}

static void assert_refused(const char *reason) {
    langmol_options options = wanting(1);
    options.device = LANGMOL_DEVICE_CUDA;
    langmol_queue *queue = NULL;
    langmol_ensemble ensemble;
    langmol_error error;
    assert_int_equal(langmol_generate(&ensemble, shipped_model(), molecules, &options, NULL),
                     LANGMOL_BAD_ARGUMENT);
    assert_int_equal(langmol_queue_open(&queue, shipped_model(), &options, &error), LANGMOL_BAD_ARGUMENT);
    assert_non_null(strstr(error.message, reason));
}

/* Returns the jobs that the GPU did for so many rigid molecules, each with the most conformers. */
static long jobs_under_auto(Gpu *gpu, int count) {
    langmol_molecule rigid[MOLECULES];
    langmol_ensemble ensembles[MOLECULES];
    for (int m = 0; m < count; m++)
        rigid[m] = sketch(test_arena(), "CC", "0-1");
    const langmol_options options = wanting(LANGMOL_MAX_CONFORMERS);
    generate_all(ensembles, rigid, count, &options);
    for (int m = 0; m < count; m++)
        langmol_ensemble_free(&ensembles[m]);
    return gpu ? gpu_tally(gpu).jobs : 0;
}

static void an_unsound_device_is_not_used(void **state) {
    assert_null(fresh_gpu(*state, "SIMULATED_FLAW", "1"));
    assert_refused("differ from the CPU's");
    jobs_under_auto(NULL, 8);
    assert_null(fresh_gpu(*state, "SIMULATED_FAILURE", "2"));
    assert_refused("device is lost");
    assert_null(fresh_gpu(*state, "SIMULATED_MEGABYTES", "1"));
    assert_refused("memory");
    assert_null(fresh_gpu("no-such-driver.so", NULL, NULL));
    assert_refused("no-such-driver.so");
}

static void auto_waits_until_the_gpu_pays(void **state) {
    Gpu *gpu = working_gpu(*state);
    assert_int_equal(jobs_under_auto(gpu, 5), 0);
    assert_int_equal(jobs_under_auto(gpu, 8), 3);
}

static int run_on(void *driver) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(ensembles_match_the_cpu, driver),
        cmocka_unit_test_prestate(jittered_searches_draw_the_same_numbers, driver),

        cmocka_unit_test_prestate(minimising_matches_the_cpu, driver),
        cmocka_unit_test_prestate(training_matches_the_cpu, driver),
        cmocka_unit_test_prestate(text_models_match_the_cpu, driver),
        cmocka_unit_test_prestate(auto_waits_until_the_gpu_pays, driver)};
    return cmocka_run_group_tests_name(driver, tests, NULL, NULL);
}

/* With an argument, only CUDA is tested, and there has to be a GPU. */
int main(int count, char **arguments) {
    (void)arguments;
    make_molecules();
    examples = example_dataset(LANGMOL_SOURCE_GAS);
    const struct CMUnitTest mishaps[] = {
        cmocka_unit_test_prestate(batches_fit_a_small_memory, SIMULATED_DRIVER),
        cmocka_unit_test_prestate(a_failing_device_loses_no_molecule, SIMULATED_DRIVER),
        cmocka_unit_test_prestate(an_unsound_device_is_not_used, SIMULATED_DRIVER)};
    int failures = count > 1 ? 0 : run_on(SIMULATED_DRIVER) + cmocka_run_group_tests(mishaps, NULL, NULL);
    if (count > 1 || cuda_driver())
        failures += run_on(CUDA_DRIVER);
    gpu_close();
    return failures;
}
