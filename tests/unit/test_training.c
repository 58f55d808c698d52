/* Training through the public interface, and the files that it reads and writes. */
#include "support.h"

#include "base/system.h"
#include "train/dataset.h"

#include <string.h>

/* A tiny model with its checkpoint and pack, as each format version wrote them. */
#define STORED SOURCE_DIR "/tests/stored/v1"

static Bytes contents(const char *folder, const char *name) {
    Bytes file;
    assert_ok(file_map(&file, path_join(test_arena(), folder, name), NULL));
    const Bytes copy = {arena_copy(test_arena(), file.data, file.size), file.size};
    file_unmap(file);
    return copy;
}

static const char *put(const char *folder, const char *name, Bytes bytes) {
    const char *path = path_join(test_arena(), folder, name);
    assert_ok(file_replace(path, &bytes, 1, NULL));
    return path;
}

static void copy_run(const char *folder, const char *stored) {
    put(folder, "config.json", contents(stored, "config.json"));
    put(folder, "checkpoint.safetensors", contents(stored, "checkpoint.safetensors"));
}

static langmol_dataset *stored_pack(void) {
    langmol_dataset *data = NULL;
    assert_ok(langmol_dataset_new(&data, NULL));
    assert_ok(langmol_dataset_read(data, STORED "/examples.pack", NULL));
    return data;
}

typedef struct {
    langmol_progress first, last;
    int reports, steps_until_stop;
} Watcher;

static void watch(const langmol_progress *progress, void *context) {
    Watcher *watcher = context;
    watcher->last = *progress;
    if (watcher->reports++ == 0)
        watcher->first = *progress;
}

static bool count_down(void *context) {
    return --((Watcher *)context)->steps_until_stop == 0;
}

static langmol_status train(const char *folder, const langmol_dataset *data, long steps, Watcher *watcher) {
    const langmol_training training = {.folder = folder,
                                       .from = STORED,
                                       .steps = steps,
                                       .learning_rate = 3,
                                       .seed = 1,
                                       .threads = 1,
                                       .report = watch,
                                       .should_stop = count_down,
                                       .context = watcher};
    return langmol_train(&training, data, data, NULL);
}

static void training_learns_and_resumes_exactly(void **state) {
    (void)state;
    langmol_dataset *data = stored_pack();
    const char *straight = scratch_folder("straight"), *broken = scratch_folder("broken");
    Watcher whole = {0}, stopped = {.steps_until_stop = 7}, resumed = {0};
    assert_ok(train(straight, data, 30, &whole));
    for (int network = 0; network <= LANGMOL_REFINER; network++)
        assert_true(whole.last.validation_loss[network][LANGMOL_SOURCE_GAS] <
                    0.95 * whole.first.validation_loss[network][LANGMOL_SOURCE_GAS]);
    assert_int_equal(train(broken, data, 30, &stopped), LANGMOL_STOPPED);
    assert_ok(train(broken, data, 30, &resumed));
    assert_int_equal(resumed.first.step, 7);
    const Bytes expected = contents(straight, "model.safetensors");
    assert_memory_equal(contents(broken, "model.safetensors").data, expected.data, expected.size);

    assert_ok(langmol_dataset_read(data, STORED "/examples.pack", NULL));
    assert_int_equal(train(broken, data, 40, &resumed), LANGMOL_BAD_ARGUMENT); /* other data */
    langmol_dataset_free(data);
}

static void stored_files_still_open(void **state) {
    (void)state;
    langmol_dataset *data = stored_pack();
    assert_int_equal(langmol_dataset_size(data), EXAMPLES);
    for (int e = 0; e < EXAMPLES; e++) {
        const langmol_molecule stored = dataset_molecule(test_arena(), data, e),
                               wanted = example(test_arena(), e);
        assert_int_equal(stored.bond_count, wanted.bond_count);
        assert_memory_equal(stored.atoms, wanted.atoms, sizeof(langmol_atom) * wanted.atom_count);
        assert_float_equal(distance(dataset_position(data, e, 0, 0), dataset_position(data, e, 0, 1)),
                           (e == 1 ? 1.40 : 1.53), 0.04);
    }
    const char *folder = scratch_folder("stored");
    copy_run(folder, STORED);
    Watcher watcher = {0};
    assert_ok(train(folder, data, 21, &watcher));
    assert_int_equal(watcher.first.step, 20);
    /* The losses when it was stored: they change if a weight comes to mean something else, or the
     * noise is drawn in another order. */
    assert_float_equal(watcher.first.validation_loss[LANGMOL_DECODER][LANGMOL_SOURCE_GAS], 4.18092, 1e-3);
    assert_float_equal(watcher.first.validation_loss[LANGMOL_REFINER][LANGMOL_SOURCE_GAS], 0.030365, 1e-5);
    langmol_dataset_free(data);
}

static void stored_labels_and_energy_still_open(void **state) {
    (void)state;
    const char *stored = SOURCE_DIR "/tests/stored/v2", *folder = scratch_folder("labelled");
    langmol_dataset *data = NULL;
    assert_ok(langmol_dataset_new(&data, NULL));
    assert_ok(langmol_dataset_read(data, path_join(test_arena(), stored, "labelled.pack"), NULL));
    assert_int_equal(dataset_label_kind(data, 2), LABELS_GRADIENTS);
    Vec3 net = {0};
    for (int i = 0; i < dataset_header(data, 0).atom_count; i++)
        net = vec_add(net, dataset_gradient(data, 0, 0, i));
    assert_true(vec_length(net) < 0.2f && vec_length(dataset_gradient(data, 0, 0, 0)) > 5);
    copy_run(folder, stored);
    Watcher watcher = {0};
    assert_ok(train(folder, data, 21, &watcher));
    assert_int_equal(watcher.first.step, 20);
    assert_float_equal(watcher.first.validation_loss[LANGMOL_ENERGY][LANGMOL_SOURCE_GAS], 0.7458, 1e-3);
    langmol_model *model = NULL;
    assert_ok(langmol_model_load(&model, stored, NULL));
    langmol_model_free(model);
    langmol_dataset_free(data);
}

static void stored_partners_and_modes_still_open(void **state) {
    (void)state;
    const char *stored = SOURCE_DIR "/tests/stored/v3", *folder = scratch_folder("partners");
    langmol_dataset *data = stored_pack();
    assert_ok(langmol_dataset_read(data, SOURCE_DIR "/tests/stored/v2/labelled.pack", NULL));
    copy_run(folder, stored);
    Watcher resumed = {0}, from_halves = {0};
    assert_ok(train(folder, data, 41, &resumed));
    assert_int_equal(resumed.first.step, 40);
    const langmol_training training = {.folder = scratch_folder("halves"),
                                       .from = stored,
                                       .steps = 1,
                                       .threads = 1,
                                       .report = watch,
                                       .context = &from_halves};
    assert_ok(langmol_train(&training, data, data, NULL));
    for (int side = 0; side < 2; side++) {
        const langmol_progress *first = side ? &from_halves.first : &resumed.first;
        assert_float_equal(first->validation_loss[LANGMOL_DECODER][LANGMOL_SOURCE_GAS], 3.5483, 1e-3);
        assert_float_equal(first->validation_loss[LANGMOL_ENERGY][LANGMOL_SOURCE_GAS], 0.0695, 2e-3);
    }
    langmol_dataset_free(data);
}

static Bytes damaged(Bytes file, Random *random) {
    char *bytes = arena_copy(test_arena(), file.data, file.size);
    const int reach = random_below(random, 2) ? (int)file.size : 64;
    if (random_below(random, 3) == 0)
        return (Bytes){bytes, (size_t)random_below(random, reach)};
    ((unsigned char *)bytes)[random_below(random, reach)] ^= 1U << random_below(random, 8);
    return (Bytes){bytes, file.size};
}

static void damaged_packs_are_refused(void **state) {
    (void)state;
    Random random = random_seeded(1, 0);
    const char *folder = scratch_folder("packs");
    for (int trial = 0; trial < 60; trial++) {
        langmol_dataset *data = NULL;
        langmol_error error;
        assert_ok(langmol_dataset_new(&data, NULL));
        assert_int_equal(
            langmol_dataset_read(
                data, put(folder, "x.pack", damaged(contents(STORED, "examples.pack"), &random)), &error),
            LANGMOL_BAD_FILE);
        assert_non_null(strstr(error.message, "x.pack"));
        langmol_dataset_free(data);
    }
}

static void damaged_models_are_refused_or_unchanged(void **state) {
    (void)state;
    Random random = random_seeded(2, 0);
    const char *folder = scratch_folder("models");
    put(folder, "config.json", contents(STORED, "config.json"));
    const Bytes sound = contents(STORED, "model.safetensors");
    const size_t header = sizeof(uint64_t) + *(const uint64_t *)sound.data;
    for (int trial = 0; trial < 60; trial++) {
        const Bytes file = damaged(sound, &random);
        put(folder, "model.safetensors", file);
        langmol_model *model = NULL;
        langmol_error error;
        if (langmol_model_load(&model, folder, &error) == LANGMOL_OK) {
            assert_int_equal(file.size, sound.size);
            assert_memory_equal((const char *)file.data + header, (const char *)sound.data + header,
                                sound.size - header);
        } else {
            assert_non_null(strstr(error.message, "model.safetensors"));
        }
        langmol_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(training_learns_and_resumes_exactly),
                                       cmocka_unit_test(stored_files_still_open),
                                       cmocka_unit_test(stored_labels_and_energy_still_open),
                                       cmocka_unit_test(stored_partners_and_modes_still_open),
                                       cmocka_unit_test(damaged_packs_are_refused),
                                       cmocka_unit_test(damaged_models_are_refused_or_unchanged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
