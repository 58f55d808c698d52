#include "text/text_course.h"

#include "base/error.h"
#include "model/model.h"
#include "text/text_loss.h"
#include "text/text_model.h"

#include <string.h>

/* Small enough to learn something in minutes on one core. */
static const char USUAL_SHAPE[] =
    "{\"hidden_size\": 64, \"intermediate_size\": 192, \"num_hidden_layers\": 4, "
    "\"num_attention_heads\": 4, \"num_key_value_heads\": 2, \"head_dim\": null, "
    "\"max_position_embeddings\": 2048, \"rms_norm_eps\": 1e-5, \"rope_theta\": 10000.0, "
    "\"rope_scaling\": null, \"tie_word_embeddings\": true, \"vocab_size\": null, "
    "\"langmol_brackets\": false, \"langmol_decimals\": 4}";
static const double RATE_TIMES_WIDTH = 0.512; /* the paper's rate at its smallest width */
static const char TOKENIZER_CONFIG[] =
    "{\"tokenizer_class\": \"PreTrainedTokenizerFast\", \"eos_token\": "
    "\"" CONFORMER_CLOSE "\", \"model_input_names\": [\"input_ids\", \"attention_mask\"]}";

typedef struct {
    Description description;
    Packing packing;
    const char *config, *tokenizer; /* as they are saved */
} Recipe;

typedef struct {
    const Recipe *recipe;
    const Llama *llama;
    float *values;
} Pupil;

static Loss teach(Tape *tape, const void *model, Batch batch) {
    const Pupil *pupil = model;
    return text_loss(tape, pupil->llama, &pupil->recipe->packing, batch);
}

static const void *bind(Arena *arena, const Course *course, float *values, float *gradient) {
    const Recipe *recipe = course->own;
    StoredMatrix *matrices = NEW_UNSET(arena, StoredMatrix, course->parameter_count);
    for (int p = 0; p < course->parameter_count; p++) {
        const Parameter *own = &course->parameters[p];
        matrices[p] = (StoredMatrix){values + own->offset, STORED_F32, own->rows, own->width};
    }
    Pupil *pupil = NEW(arena, Pupil, 1);
    *pupil = (Pupil){recipe, llama_bind(arena, &recipe->description.shape, matrices, gradient), NULL};
    pupil->values = values;
    return pupil;
}

/* Matrices that add to the residual stream start smaller, so that depth does not swell it. */
static void randomise(float *values, const LlamaShape *shape, const Parameter *parameter, uint64_t seed) {
    Random random = random_seeded(seed, parameter->offset);
    const int damping = parameter->kind == PARAMETER_ZERO_MATRIX ? 2 * shape->blocks : 1;
    const float spread = 0.7f / sqrtf((float)(parameter->width * damping));
    for (size_t i = 0; i < (size_t)parameter->rows * parameter->width; i++)
        values[i] = parameter->kind == PARAMETER_GAIN ? 1 : spread * random_normal(&random);
}

static langmol_status initialise(Arena *arena, const void *model, const Origin *origin,
                                 langmol_error *error) {
    const Pupil *pupil = model;
    const LlamaShape *shape = pupil->llama->shape;
    Shards shards = {0};
    const langmol_status status =
        origin->folder ? shards_open(arena, &shards, shape, origin->folder, error) : LANGMOL_OK;
    for (int p = 0; p < shape->parameter_count && status == LANGMOL_OK; p++) {
        float *values = pupil->values + shape->parameters[p].offset;
        if (origin->folder)
            matrix_widen(values, shards.matrices[p]);
        else
            randomise(values, shape, &shape->parameters[p], origin->settings->seed);
    }
    shards_close(&shards);
    return status;
}

static langmol_status save_text(Arena *arena, const char *folder, const char *name, const char *text,
                                langmol_error *error) {
    const Bytes parts[] = {{text, strlen(text)}, {"\n", 1}};
    return file_replace(path_join(arena, folder, name), parts, COUNT_OF(parts), error);
}

static langmol_status save(Arena *arena, const void *model, const char *folder, langmol_error *error) {
    const Pupil *pupil = model;
    const LlamaShape *shape = pupil->llama->shape;
    TRY(save_text(arena, folder, "config.json", pupil->recipe->config, error));
    TRY(save_text(arena, folder, "tokenizer.json", pupil->recipe->tokenizer, error));
    TRY(save_text(arena, folder, "tokenizer_config.json", TOKENIZER_CONFIG, error));
    return safetensors_write_for_torch(path_join(arena, folder, "model.safetensors"), shape->parameters,
                                       shape->parameter_count, pupil->values, error);
}

static const char *as_text(Arena *arena, json_t *json, size_t flags) {
    const size_t length = json_dumpb(json, NULL, 0, flags);
    char *text = NEW(arena, char, length + 1);
    json_dumpb(json, text, length, flags);
    return text;
}

/* The two JSON files of the model, which the caller releases. */
typedef struct {
    json_t *config, *tokenizer;
} Files;

static langmol_status compose_files(Files *files, const Origin *origin, const char *tokenizer,
                                    langmol_error *error) {
    const char *key = NULL;
    json_t *value = NULL;
    files->config = json_loads(USUAL_SHAPE, 0, NULL);
    json_object_foreach(origin->config, key, value) {
        if (!json_object_get(files->config, key) && strcmp(key, "training") != 0)
            return FAIL(error, LANGMOL_BAD_FILE, "%s: there is no setting \"%s\" for text models",
                        origin->settings->config, key);
    }
    json_object_update_existing(files->config, origin->config);
    if (tokenizer)
        return json_read(&files->tokenizer, tokenizer, error);
    int size = 0;
    files->tokenizer = bpe_for_training(&size);
    return json_object_set_new(files->config, "vocab_size", json_integer(size)) ? FAIL_NO_MEMORY(error)
                                                                                : LANGMOL_OK;
}

static langmol_status read_files(Arena *arena, Files *files, const char *folder, langmol_error *error) {
    TRY(json_read(&files->config, path_join(arena, folder, "config.json"), error));
    return json_read(&files->tokenizer, path_join(arena, folder, "tokenizer.json"), error);
}

static langmol_status describe(Arena *arena, Recipe *recipe, Files *files, const Origin *origin,
                               const char *tokenizer, langmol_error *error) {
    Description *description = &recipe->description;
    const char *name = origin->folder ? origin->folder : origin->settings->folder;
    TRY(origin->folder ? read_files(arena, files, name, error)
                       : compose_files(files, origin, tokenizer, error));
    TRY(description_from_json(arena, description, files->config, files->tokenizer, name, error));
    TRY(description_require_tags(description, name, error));
    if (description->bracketed == LANGMOL_AUTO) {
        TextModel *model = NULL;
        const langmol_status status = text_model_load(arena, &model, name, error);
        description->bracketed = status == LANGMOL_OK && model->description.bracketed;
        text_model_free(model);
        TRY(status);
    }
    json_object_del(files->config, "dtype");
    if (json_object_update_new(files->config,
                               json_pack("{ss s[s] ss sb sn si}", "model_type", "llama", "architectures",
                                         "LlamaForCausalLM", "torch_dtype", "float32", "langmol_brackets",
                                         description->bracketed, "bos_token_id", "eos_token_id",
                                         bpe_added(description->bpe, CONFORMER_CLOSE))))
        return FAIL_NO_MEMORY(error);
    recipe->config = as_text(arena, files->config, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    recipe->tokenizer = as_text(arena, files->tokenizer, JSON_COMPACT);
    return LANGMOL_OK;
}

bool text_course_applies(Arena *arena, const Origin *origin) {
    return origin->settings->vocabulary == LANGMOL_TEXT ||
           (origin->folder && text_folder_is(arena, origin->folder));
}

langmol_status text_course(Arena *arena, Course *course, const Origin *origin, langmol_error *error) {
    if (origin->folder && !text_folder_is(arena, origin->folder))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "%s does not hold a text model", origin->folder);
    if (origin->settings->frozen[LANGMOL_DECODER])
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "a text model has only a decoder to train");
    int batch = 2, length = 512, warm_up = 200, orient = true;
    double rate = INFINITY, decay_share = 0.4;
    const char *tokenizer = NULL;
    json_t *training = json_object_get(origin->config, "training");
    json_error_t problem;
    if (training &&
        json_unpack_ex(training, &problem, JSON_STRICT, "{s?i s?i s?F s?i s?F s?b s?s}", "batch_size", &batch,
                       "sequence_length", &length, "learning_rate", &rate, "warm_up_steps", &warm_up,
                       "decay_share", &decay_share, "orient", &orient, "tokenizer", &tokenizer))
        return FAIL(error, LANGMOL_BAD_FILE, "%s, in \"training\": %s", origin->settings->config,
                    problem.text);
    if (batch < 1 || length < 1 || length > TEXT_CONTEXT || warm_up < 1 ||
        !(rate > 0 && decay_share > 0 && decay_share <= 1))
        return FAIL(error, LANGMOL_BAD_FILE,
                    "%s: the numbers in \"training\" should be positive, sequence_length at most %d and "
                    "decay_share at most 1",
                    origin->settings->config, TEXT_CONTEXT);
    Recipe *recipe = NEW(arena, Recipe, 1);
    recipe->packing = (Packing){&recipe->description, length, orient};
    Files files = {0};
    const langmol_status status = describe(arena, recipe, &files, origin, tokenizer, error);
    json_decref(files.config);
    json_decref(files.tokenizer);
    const LlamaShape *shape = &recipe->description.shape;
    *course = (Course){.size = shape->size,
                       .parameter_count = shape->parameter_count,
                       .parameters = shape->parameters,
                       .lessons = {[LANGMOL_DECODER] = {teach, batch, MOST_PER_JOB, 0}},
                       .own = recipe,
                       .bind = bind,
                       .initialise = initialise,
                       .save = save,
                       .warm_up_steps = warm_up,
                       .decay_share = decay_share,
                       .plain_rate = (float)(isfinite(rate) ? rate : RATE_TIMES_WIDTH / shape->width)};
    return status;
}
