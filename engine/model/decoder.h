/* The decoder network. The prompt runs once per molecule, and a step once per token and conformer. */
#pragma once

#include "model/tokenizer.h"
#include "model/transformer.h"

enum { GEOMETRY_LENGTH, GEOMETRY_ANGLE, GEOMETRY_TORSION };

/* One molecule of a batch. */
typedef struct {
    Plan plan;
    langmol_source source;
    int first_atom, first_placement, first_token; /* its rows in the prompt, set by decoder_prompt */
} Subject;

typedef struct {
    Tensor geometry; /* per placement */
    Tensor context;  /* per token */
    Tensor view_atoms, view_tokens;
} Prompt;

/* One token of one conformer. */
typedef struct {
    const Subject *subject;
    int token;
    const Vec3 *xyz;       /* of the atoms placed before it */
    const float *torsions; /* of the tokens before it */
    const int *rows;       /* where the keys of those tokens, and of this one, lie */
} Query;

Prompt decoder_prompt(Tape *tape, const DecoderWeights *weights, Subject *subjects, int count);
/* Returns logits, [count][TORSION_BINS]. */
Tensor decoder_step(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, const Query *queries,
                    int count, Cache *cache);
