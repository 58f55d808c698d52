/* The decoder network. The prompt runs once per molecule, and a step once per token and conformer. */
#pragma once

#include "elements/query.h"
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

/* One token of one conformer, whose past is as in Past. */
typedef struct {
    const Subject *subject;
    int token;
    const Vec3 *xyz;
    const float *torsions;
    const int *rows;
} Query;

Prompt decoder_prompt(Tape *tape, const DecoderWeights *weights, Subject *subjects, int count);
/* Returns logits, [count][TORSION_BINS], on the host. */
Tensor decoder_step(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, const Query *queries,
                    int count, Cache *cache);

/* ---- A step in parts, for conformers that lie where the tape's kernels work ---- */

/* Rows of the view's base: one per token and atom placed before it. */
typedef struct {
    int count;
    int *atoms, *tokens, *relations;
} BaseRows;

/* A copy whose tensors that a step reads lie there too. */
const DecoderWeights *decoder_place_step(Tape *tape, const DecoderWeights *weights);
BaseRows base_rows_new(Arena *arena, size_t most);
/* Also adds the token's rows to `base`. */
TokenFacts decoder_facts(Tape *tape, BaseRows *base, const Subject *subject, int token);
Tensor decoder_view_base(Tape *tape, const DecoderWeights *weights, const Prompt *prompt,
                         const BaseRows *rows);
/* With room for the slots before `end`, which query_fill then fills. */
const StepInput *step_input_new(Tape *tape, QuerySlot end);
/* Returns logits. */
Tensor decoder_read(Tape *tape, const DecoderWeights *weights, const Prompt *prompt, Tensor view_base,
                    const StepInput *input, Cache *cache);
