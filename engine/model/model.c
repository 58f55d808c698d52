#include "model/model.h"

#include "base/error.h"
#include "model/safetensors.h"
#include "text/text_model.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>

enum { MODEL_VERSION = 3, DECODER_SETTINGS = 4 /* the first ones, which each partner has too */ };
static const char MODEL_TYPE[] = "langmol-compact";

static const struct {
    const char *name;
    size_t offset;
    int step, most;
    bool optional;
} SETTINGS[] = {
    {"prompt_width", offsetof(Config, decoders[0].prompt_width), LANES, 1024, false},
    {"prompt_blocks", offsetof(Config, decoders[0].prompt_blocks), 1, MOST_BLOCKS, false},
    {"step_width", offsetof(Config, decoders[0].step_width), 2 * LANES, 1024, false},
    {"step_blocks", offsetof(Config, decoders[0].step_blocks), 1, MOST_BLOCKS, false},
    {"refiner_width", offsetof(Config, refiner_width), LANES, 1024, false},
    {"refiner_blocks", offsetof(Config, refiner_blocks), 1, MOST_BLOCKS, false},
    {"refiner_layers", offsetof(Config, refiner_layers), 2, 256, false},
    {"refine_steps", offsetof(Config, refine_steps), 1, 100, false},
    {"energy_width", offsetof(Config, energy_width), 3 * LANES, 768, true},
    {"energy_blocks", offsetof(Config, energy_blocks), 1, MOST_BLOCKS, true},
    {"energy_modes", offsetof(Config, energy_modes), MODES, MODES, true},
};

static int *setting_in(Config *config, int decoder, int setting) {
    return (int *)((char *)config + SETTINGS[setting].offset + sizeof(DecoderSize) * (size_t)decoder);
}

static int setting_count(int decoder) {
    return decoder ? DECODER_SETTINGS : COUNT_OF(SETTINGS);
}

const char *model_resolve(Arena *arena, const char *folder) {
    if (folder && strcmp(folder, "default") != 0)
        return folder;
    /* Found from this library, so that an installation can be moved. */
    Dl_info library;
    char *path = NEW(arena, char, PATH_MAX);
    if (!dladdr(MODEL_TYPE, &library) || !realpath(library.dli_fname, path))
        path[0] = '\0';
    return path_join(arena, dirname(dirname(path)), "share/langmol/model");
}

static langmol_status take_sizes(Config *config, int decoder, json_t *json, bool all, const char *path,
                                 langmol_error *error) {
    for (int s = 0; s < setting_count(decoder); s++) {
        const json_t *entry = json_object_get(json, SETTINGS[s].name);
        const json_int_t value = json_integer_value(entry);
        if (!entry && (!all || SETTINGS[s].optional))
            continue;
        if (value < 1 || value > SETTINGS[s].most || value % SETTINGS[s].step)
            return FAIL(error, LANGMOL_BAD_FILE, "%s: %s should be a positive multiple of %d, at most %d",
                        path, SETTINGS[s].name, SETTINGS[s].step, SETTINGS[s].most);
        *setting_in(config, decoder, s) = (int)value;
    }
    return LANGMOL_OK;
}

static langmol_status take_settings(Config *config, json_t *json, bool all, const char *path,
                                    langmol_error *error) {
    const json_t *partners = json_object_get(json, "partners");
    if (partners && (!json_is_array(partners) || json_array_size(partners) >= MOST_DECODERS))
        return FAIL(error, LANGMOL_BAD_FILE, "%s: partners should be a list of at most %d", path,
                    MOST_DECODERS - 1);
    config->decoder_count = 1 + (int)json_array_size(partners);
    for (int d = 1; d < config->decoder_count; d++)
        TRY(take_sizes(config, d, json_array_get(partners, (size_t)d - 1), true, path, error));
    return take_sizes(config, 0, json, all, path, error);
}

langmol_status config_override(Config *config, json_t *json, const char *path, langmol_error *error) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json, key, value) {
        bool known = !strcmp(key, "flow") || !strcmp(key, "partners") || !strcmp(key, "model_type") ||
                     !strcmp(key, "format_version");
        for (int s = 0; s < COUNT_OF(SETTINGS); s++)
            known |= strcmp(key, SETTINGS[s].name) == 0;
        if (!known)
            return FAIL(error, LANGMOL_BAD_FILE, "%s: there is no setting \"%s\"", path, key);
    }
    return take_settings(config, json, false, path, error);
}

static langmol_status config_from_json(Config *config, json_t *json, const char *path, langmol_error *error) {
    const char *type = json_string_value(json_object_get(json, "model_type"));
    if (!type || strcmp(type, MODEL_TYPE) != 0)
        return FAIL(error, LANGMOL_BAD_FILE,
                    "%s is not a langmol model: its model_type should be \"%s\" or \"llama\"", path,
                    MODEL_TYPE);
    const json_int_t version = json_integer_value(json_object_get(json, "format_version"));
    if (version < 1 || version > MODEL_VERSION)
        return FAIL(error, LANGMOL_BAD_FILE, "%s has format_version %lld, and this langmol reads up to %d",
                    path, version, MODEL_VERSION);
    *config = (Config){0};
    TRY(take_settings(config, json, true, path, error));
    return !config->energy_width == !config->energy_blocks
               ? LANGMOL_OK
               : FAIL(error, LANGMOL_BAD_FILE, "%s needs both energy_width and energy_blocks, or neither",
                      path);
}

langmol_status json_read(json_t **json, const char *path, langmol_error *error) {
    Bytes file;
    TRY(file_map(&file, path, error));
    const size_t mark = file.size >= 3 && memcmp(file.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t problem;
    *json = json_loadb((const char *)file.data + mark, file.size - mark, 0, &problem);
    file_unmap(file);
    if (!*json)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged at line %d: %s", path, problem.line,
                    problem.text);
    if (json_is_object(*json))
        return LANGMOL_OK;
    json_decref(*json);
    *json = NULL;
    return FAIL(error, LANGMOL_BAD_FILE, "%s should hold one JSON object", path);
}

langmol_status config_read(Arena *arena, Config *config, const char *folder, langmol_error *error) {
    const char *path = path_join(arena, folder, "config.json");
    json_t *json = NULL;
    TRY(json_read(&json, path, error));
    const langmol_status status = config_from_json(config, json, path, error);
    json_decref(json);
    return status;
}

static langmol_status config_write(Config config, const char *path, langmol_error *error) {
    json_t *json = json_pack("{ss si}", "model_type", MODEL_TYPE, "format_version", MODEL_VERSION);
    json_t *partners = json_array();
    int failed = 0;
    for (int d = 0; d < config.decoder_count; d++) {
        json_t *sizes = d ? json_object() : json;
        for (int s = 0; s < setting_count(d); s++)
            if (*setting_in(&config, d, s))
                failed |=
                    json_object_set_new(sizes, SETTINGS[s].name, json_integer(*setting_in(&config, d, s)));
        if (d)
            failed |= json_array_append_new(partners, sizes);
    }
    failed |= json_object_set_new(json, "partners", partners);
    char *text = failed ? NULL : json_dumps(json, JSON_INDENT(2));
    json_decref(json);
    if (!text)
        return FAIL_NO_MEMORY(error);
    const Bytes parts[] = {{text, strlen(text)}, {"\n", 1}};
    const langmol_status status = file_replace(path, parts, COUNT_OF(parts), error);
    free(text);
    return status;
}

langmol_status weights_read(Arena *arena, const Weights *weights, const char *folder, langmol_error *error) {
    return safetensors_read(path_join(arena, folder, "model.safetensors"), weights->parameters,
                            weights->parameter_count, weights->data, NULL, error);
}

langmol_status model_write(Arena *arena, const Weights *weights, Precision precision, const char *folder,
                           langmol_error *error) {
    const char *path = path_join(arena, folder, "model.safetensors");
    TRY(config_write(weights->config, path_join(arena, folder, "config.json"), error));
    return precision == STORED_F16 ? safetensors_write_halves(arena, path, weights->parameters,
                                                              weights->parameter_count, weights->data, error)
                                   : safetensors_write(path, weights->parameters, weights->parameter_count,
                                                       weights->data, json_object(), error);
}

typedef struct {
    langmol_model *model;
    const char *folder;
} Loading;

static langmol_status weights_load(Arena *arena, Weights *weights, const char *folder, langmol_error *error) {
    Config config;
    TRY(config_read(arena, &config, folder, error));
    weights_bind(weights, &config, NULL, NULL);
    void *data = NULL;
    if (posix_memalign(&data, 64, weights->size * sizeof(float)) != 0)
        return FAIL_NO_MEMORY(error);
    weights_bind(weights, &config, data, NULL);
    return weights_read(arena, weights, folder, error);
}

static langmol_status load_task(Arena *arena, void *context, langmol_error *error) {
    const Loading *loading = context;
    const char *folder = model_resolve(arena, loading->folder);
    loading->model->folder = strdup(folder);
    if (!loading->model->folder)
        return FAIL_NO_MEMORY(error);
    if (text_folder_is(arena, folder)) {
        TRY(text_model_load(arena, &loading->model->text, folder, error));
        folder = model_resolve(arena, NULL);
    }
    Weights *own = &loading->model->weights, *shipped = &loading->model->shipped;
    TRY(weights_load(arena, own, folder, error));
    if (!own->config.energy_blocks)
        TRY(weights_load(arena, shipped, model_resolve(arena, NULL), error));
    loading->model->energy = own->config.energy_blocks ? &own->energy : &shipped->energy;
    return loading->model->energy->graph.count
               ? LANGMOL_OK
               : FAIL(error, LANGMOL_BAD_FILE, "the shipped model has no energy: install langmol again");
}

langmol_status langmol_model_load(langmol_model **model, const char *folder, langmol_error *error) {
    *model = calloc(1, sizeof **model);
    if (!*model)
        return FAIL_NO_MEMORY(error);
    const langmol_status status = arena_run_once(load_task, &(Loading){*model, folder}, error);
    if (status != LANGMOL_OK) {
        langmol_model_free(*model);
        *model = NULL;
    }
    return status;
}

void langmol_model_free(langmol_model *model) {
    if (!model)
        return;
    text_model_free(model->text);
    free(model->weights.data);
    free(model->shipped.data);
    free(model->folder);
    free(model);
}

const char *langmol_model_folder(const langmol_model *model) {
    return model->folder;
}

bool langmol_model_is_text(const langmol_model *model) {
    return model->text;
}

const char *langmol_kernels_name(void) {
    return kernels_cpu()->name;
}
