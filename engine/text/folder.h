/* A Hugging Face LLaMA folder: config.json, tokenizer.json and one or more safetensors files. */
#pragma once

#include "model/safetensors.h"
#include "text/bpe.h"
#include "text/llama.h"

/* All but the weights. It lives in an arena. */
typedef struct {
    LlamaShape shape;
    const Bpe *bpe;
    int bracketed; /* whether the model puts every atom in brackets, or LANGMOL_AUTO if it does not say */
    int decimals;
} Description;

typedef struct {
    int count;
    Safetensors *files;
    StoredMatrix *matrices; /* per parameter, in the mapped files */
} Shards;

/* `name` is a folder, or whatever else messages should call it. */
langmol_status description_from_json(Arena *arena, Description *description, json_t *config,
                                     json_t *tokenizer, const char *name, langmol_error *error);
langmol_status description_read(Arena *arena, Description *description, const char *folder,
                                langmol_error *error);
langmol_status description_require_tags(const Description *description, const char *folder,
                                        langmol_error *error);

/* Close them even if this fails. */
langmol_status shards_open(Arena *arena, Shards *shards, const LlamaShape *shape, const char *folder,
                           langmol_error *error);
void shards_close(Shards *shards);
/* Copies a matrix as floats. */
void matrix_widen(float *out, StoredMatrix matrix);
/* The network on the mapped files. Only the gains are copied. */
const Llama *shards_bind(Arena *arena, const Shards *shards, const LlamaShape *shape);
