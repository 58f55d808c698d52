/* The networks' parameters: one flat array, and named views into it. */
#pragma once

#include "model/block.h"
#include "model/energy_terms.h"

enum {
    MOST_DECODERS = 4,
    MOST_PARAMETERS = (MOST_DECODERS + 1) * (2 * 8 * MOST_BLOCKS + 32),
    GEOMETRY_ATOMS = 4, /* the states that a placement's length and angle are read from */
    CONTEXT_ATOMS = 8,  /* the states that a token starts from */
    STEP_FEATURES = 96, /* the numbers that describe earlier torsions and the open ring */
    TERM_ROLES = 5,
    TIME_FEATURES = 8
};

typedef struct {
    int prompt_width, prompt_blocks;
    int step_width, step_blocks;
} DecoderSize;

typedef struct {
    int decoder_count;
    DecoderSize decoders[MOST_DECODERS];
    int refiner_width, refiner_blocks, refiner_layers;
    int refine_steps;
    int energy_width, energy_blocks; /* 0 in a model without an energy of its own */
    int energy_modes;                /* MODES, or 0 for none */
} Config;

typedef struct {
    Tensor features;
    Stack prompt;
    Tensor geometry_up, geometry_features, geometry_out;
    Tensor context_up, context_features, context_down;
    Tensor view_atom, view_token, view_relation, view_position, view_out;
    Tensor step_in;
    Stack step;
    Tensor torsion_out;
} DecoderWeights;

typedef struct {
    Tensor features;
    Stack graph;
    Tensor roles, relations;
    Tensor spring_up, spring_out, plane_up, plane_out, contact_out;
    Tensor schedule;
} RefinerWeights;

typedef struct {
    Tensor features;
    Stack graph;
    Tensor atom_out;
    Tensor roles[2], relations[2]; /* for unbonded and bonded terms */
    Tensor term_up[BONDED_KINDS], term_out[TERM_KINDS], extra_out[EXTRAS];
} EnergyWeights;

typedef enum {
    PARAMETER_MATRIX,      /* between hidden layers */
    PARAMETER_ZERO_MATRIX, /* the same, starting at zero */
    PARAMETER_EMBEDDING,
    PARAMETER_HEAD,
    PARAMETER_FACTOR_HEAD, /* whose outputs multiply each other, and so could not learn from zero */
    PARAMETER_GAIN,
    PARAMETER_BIAS
} ParameterKind;

typedef struct {
    char name[56];
    ParameterKind kind;
    langmol_network network;
    size_t offset;
    int rows, width;
} Parameter;

typedef struct {
    Config config;
    DecoderWeights decoders[MOST_DECODERS];
    RefinerWeights refiner;
    EnergyWeights energy; /* last in the array */
    float *data, *gradient;
    size_t size;
    int parameter_count;
    Parameter parameters[MOST_PARAMETERS];
} Weights;

Config config_default(void);
/* Lays the parameters out over `data` and `gradient`. Both may be NULL, to learn the size. */
void weights_bind(Weights *weights, const Config *config, float *data, float *gradient);
/* Zeroed, and without a gradient. */
Weights *weights_new(Arena *arena, const Config *config);
void weights_randomise(const Weights *weights, uint64_t seed);
