/* Byte-level BPE, as a Hugging Face tokenizer.json describes it. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

typedef struct Bpe Bpe;

typedef struct {
    int count;
    int *ids;
} Tokens;

/* All of it lives in the arena. Every id has to be below `size`. */
langmol_status bpe_from_json(Arena *arena, const Bpe **bpe, json_t *json, int size, const char *path,
                             langmol_error *error);
/* One token for each byte and tag, and for the signs that follow "<" and ",". Returns a new reference. */
json_t *bpe_for_training(int *size);

/* `text` is UTF-8. With `starts`, the tokens that the model expects before any text come first. */
Tokens bpe_encode(Arena *arena, const Bpe *bpe, const char *text, bool starts);
/* Bytes that are not printable ASCII come out as "?". */
char *bpe_decode(Arena *arena, const Bpe *bpe, Tokens tokens);
/* The id of a token that was added whole, or -1. */
int bpe_added(const Bpe *bpe, const char *text);
