/* The LLaMA architecture, under the names that Hugging Face gives its settings and tensors. */
#pragma once

#include "model/transformer.h"

#include <jansson.h>

enum { MOST_STOPS = 8 };

typedef struct {
    int vocabulary, width, feed_width, blocks, context;
    Heads heads;
    float epsilon;
    bool tied;
    int stop_count, stops[MOST_STOPS]; /* the tokens that end a text */
    int parameter_count;
    const Parameter *parameters; /* laid out as training has them, in one array of `size` floats */
    size_t size;
} LlamaShape;

typedef struct {
    const LlamaShape *shape;
    Projection embedding, head;
    Stack stack;
} Llama;

/* A whole-number setting. Where it is absent, `usual` stands for it. */
langmol_status setting_read(int *value, json_t *config, const char *key, int usual, int most,
                            const char *path, langmol_error *error);
langmol_status llama_shape(Arena *arena, LlamaShape *shape, json_t *config, const char *path,
                           langmol_error *error);
/* `matrices` has one for each parameter; gains have to be floats. `gradient` is NULL outside training. */
const Llama *llama_bind(Arena *arena, const LlamaShape *shape, const StoredMatrix *matrices, float *gradient);

/* The slots that a sequence of this length takes up. */
static inline int slots_for(int tokens) {
    return (tokens + TEXT_PANEL - 1) / TEXT_PANEL * TEXT_PANEL;
}

Cache llama_cache(Tape *tape, const Llama *llama, int slots);
/* The normed states of the tokens, ready for the head. */
Tensor llama_forward(Tape *tape, const Llama *llama, const int *tokens, const Sequences *sequences,
                     const Cache *cache);
/* The same for the start of one sequence, which takes the first slots. */
Tensor llama_read(Tape *tape, const Llama *llama, const int *tokens, int count, const Cache *cache);
