#include "text/text_model.h"

#include "base/error.h"
#include "model/model.h"
#include "model/text_tape.h"

#include <stdlib.h>
#include <string.h>

bool text_folder_is(Arena *arena, const char *folder) {
    json_t *config = NULL;
    if (json_read(&config, path_join(arena, folder, "config.json"), NULL) != LANGMOL_OK)
        return false;
    const char *type = json_string_value(json_object_get(config, "model_type"));
    const bool is_llama = type && strcmp(type, "llama") == 0;
    json_decref(config);
    return is_llama;
}

/* Published checkpoints do not say how they spell atoms, so the model is asked how it would begin one. */
static bool prefers_brackets(Arena *arena, const TextModel *model) {
    const Bpe *bpe = model->description.bpe;
    const char *smiles = "CC(=O)Nc1ccc(O)cc1";
    const Outline plain = esmi_outline(arena, smiles, false), bracketed = esmi_outline(arena, smiles, true);
    const Tokens prompt = bpe_encode(arena, bpe, plain.prompt, true);
    Tape tape = {.arena = arena, .kernels = kernels_cpu()};
    const Cache cache = llama_cache(&tape, model->llama, slots_for(prompt.count));
    const Tensor states = llama_read(&tape, model->llama, prompt.ids, prompt.count, &cache);
    const float *logits =
        tape_project(&tape, tensor_rows(states, prompt.count - 1, 1), &model->llama->head).data;
    return logits[bpe_encode(arena, bpe, bracketed.pieces[0], false).ids[0]] >
           logits[bpe_encode(arena, bpe, plain.pieces[0], false).ids[0]];
}

langmol_status text_model_load(Arena *arena, TextModel **loaded, const char *folder, langmol_error *error) {
    TextModel *model = *loaded = calloc(1, sizeof *model);
    if (!model)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&model->on_gpu.lock, NULL);
    Arena *lasting = &model->arena;
    lasting->unwind = arena->unwind;
    Description *description = &model->description;
    TRY(description_read(lasting, description, folder, error));
    TRY(description_require_tags(description, folder, error));
    TRY(shards_open(lasting, &model->shards, &description->shape, folder, error));
    model->llama = shards_bind(lasting, &model->shards, &description->shape);
    if (!numerals_build(lasting, &model->numerals, description->bpe, description->decimals))
        return FAIL(error, LANGMOL_BAD_FILE,
                    "%s cannot be used: its tokenizer joins digits to other characters", folder);
    if (description->bracketed == LANGMOL_AUTO)
        description->bracketed = prefers_brackets(arena, model);
    return LANGMOL_OK;
}

void text_model_free(TextModel *model) {
    if (!model)
        return;
    gpu_llama_free(&model->on_gpu);
    shards_close(&model->shards);
    arena_free(&model->arena);
    free(model);
}
