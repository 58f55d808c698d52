#include "text/folder.h"

#include "base/error.h"
#include "model/model.h"
#include "text/esmi.h"

#include <string.h>
#include <unistd.h>

langmol_status description_from_json(Arena *arena, Description *description, json_t *config,
                                     json_t *tokenizer, const char *name, langmol_error *error) {
    const char *path = path_join(arena, name, "config.json");
    const json_t *bracketed = json_object_get(config, "langmol_brackets");
    if (bracketed && !json_is_boolean(bracketed))
        return FAIL(error, LANGMOL_BAD_FILE, "%s: langmol_brackets should be true or false", path);
    description->bracketed = bracketed ? json_is_true(bracketed) : LANGMOL_AUTO;
    TRY(setting_read(&description->decimals, config, "langmol_decimals", ESMI_DECIMALS, ESMI_DECIMALS, path,
                     error));
    TRY(llama_shape(arena, &description->shape, config, path, error));
    return bpe_from_json(arena, &description->bpe, tokenizer, description->shape.vocabulary,
                         path_join(arena, name, "tokenizer.json"), error);
}

langmol_status description_read(Arena *arena, Description *description, const char *folder,
                                langmol_error *error) {
    json_t *config = NULL, *tokenizer = NULL;
    langmol_status status = json_read(&config, path_join(arena, folder, "config.json"), error);
    if (status == LANGMOL_OK)
        status = json_read(&tokenizer, path_join(arena, folder, "tokenizer.json"), error);
    if (status == LANGMOL_OK)
        status = description_from_json(arena, description, config, tokenizer, folder, error);
    json_decref(config);
    json_decref(tokenizer);
    return status;
}

langmol_status description_require_tags(const Description *description, const char *folder,
                                        langmol_error *error) {
    static const char *const tags[] = {SMILES_OPEN, SMILES_CLOSE, CONFORMER_OPEN, CONFORMER_CLOSE};
    for (int t = 0; t < COUNT_OF(tags); t++)
        if (bpe_added(description->bpe, tags[t]) < 0)
            return FAIL(error, LANGMOL_BAD_FILE, "%s is not a conformer model: its tokenizer has no token %s",
                        folder, tags[t]);
    return LANGMOL_OK;
}

/* `places` maps tensors to files, or is NULL if there is one file. */
static langmol_status find_matrices(Arena *arena, Shards *shards, const LlamaShape *shape, json_t *places,
                                    const char *folder, langmol_error *error) {
    for (int p = 0; p < shape->parameter_count; p++) {
        const Parameter *parameter = &shape->parameters[p];
        const char *name =
            places ? json_string_value(json_object_get(places, parameter->name)) : "model.safetensors";
        if (!name || strchr(name, '/'))
            return FAIL(error, LANGMOL_BAD_FILE, "%s: the index names no file in this folder for %s", folder,
                        parameter->name);
        const char *path = path_join(arena, folder, name);
        int f = 0;
        while (f < shards->count && strcmp(shards->files[f].path, path) != 0)
            f++;
        if (f == shards->count)
            TRY(safetensors_open(&shards->files[shards->count++], path, error));
        TRY(safetensors_find(&shards->matrices[p], &shards->files[f], parameter, error));
    }
    return LANGMOL_OK;
}

langmol_status shards_open(Arena *arena, Shards *shards, const LlamaShape *shape, const char *folder,
                           langmol_error *error) {
    *shards = (Shards){0, NEW(arena, Safetensors, shape->parameter_count),
                       NEW(arena, StoredMatrix, shape->parameter_count)};
    const char *path = path_join(arena, folder, "model.safetensors.index.json");
    if (access(path_join(arena, folder, "model.safetensors"), F_OK) == 0 || access(path, F_OK) != 0)
        return find_matrices(arena, shards, shape, NULL, folder, error);
    json_t *index = NULL;
    TRY(json_read(&index, path, error));
    json_t *places = json_object_get(index, "weight_map");
    const langmol_status status = find_matrices(arena, shards, shape, places ? places : index, folder, error);
    json_decref(index);
    return status;
}

void shards_close(Shards *shards) {
    while (shards->count > 0)
        safetensors_close(&shards->files[--shards->count]);
}

void matrix_widen(float *out, StoredMatrix matrix) {
    for (int row = 0; row < matrix.rows; row++, out += matrix.width)
        kernels_cpu()->text.look_up(out, matrix, &row, 1);
}

const Llama *shards_bind(Arena *arena, const Shards *shards, const LlamaShape *shape) {
    StoredMatrix *matrices = COPY(arena, StoredMatrix, shards->matrices, shape->parameter_count);
    for (int p = 0; p < shape->parameter_count; p++) {
        if (shape->parameters[p].kind != PARAMETER_GAIN)
            continue;
        float *gain = NEW_UNSET(arena, float, shape->width);
        matrix_widen(gain, matrices[p]);
        matrices[p] = (StoredMatrix){gain, STORED_F32, 1, shape->width};
    }
    return llama_bind(arena, shape, matrices, NULL);
}
