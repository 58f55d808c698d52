/* A text model that is ready to generate. */
#pragma once

#include "text/folder.h"
#include "text/gpu_llama.h"
#include "text/grammar.h"

#include <stdatomic.h>

typedef struct TextModel {
    Arena arena; /* holds all that the rest points to */
    Description description;
    Shards shards;
    const Llama *llama;
    GpuLlama on_gpu;
    Numerals numerals;
    atomic_int searches; /* under way, so that they can share out the threads */
} TextModel;

/* Whether the folder's config.json says that it is a LLaMA model. */
bool text_folder_is(Arena *arena, const char *folder);
/* Running out of memory unwinds `arena`. Free the model even if this fails. */
langmol_status text_model_load(Arena *arena, TextModel **model, const char *folder, langmol_error *error);
void text_model_free(TextModel *model);
