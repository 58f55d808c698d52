#include "model/weights.h"

#include "model/features.h"

#include <stdio.h>

typedef struct {
    Weights *weights;
    langmol_network network;
    char prefix[32];
} Binder;

Config config_default(void) {
    return (Config){
        .decoder_count = 1,
        .decoders = {{.prompt_width = 128, .prompt_blocks = 5, .step_width = 96, .step_blocks = 2}},
        .refiner_width = 64,
        .refiner_blocks = 3,
        .refiner_layers = 16,
        .refine_steps = 2,
        .energy_width = 96,
        .energy_blocks = 4,
        .energy_modes = MODES};
}

static Tensor bind(Binder *binder, const char *name, ParameterKind kind, int rows, int width) {
    Weights *weights = binder->weights;
    const size_t offset = weights->size;
    Parameter *parameter = &weights->parameters[weights->parameter_count++];
    *parameter =
        (Parameter){.kind = kind, .network = binder->network, .offset = offset, .rows = rows, .width = width};
    snprintf(parameter->name, sizeof parameter->name, "%s.%s", binder->prefix, name);
    weights->size += (size_t)rows * (size_t)width;
    return (Tensor){weights->data ? weights->data + offset : NULL,
                    weights->gradient ? weights->gradient + offset : NULL, rows, width};
}

static void bind_stack(Stack *stack, Binder binder, const char *part, int count, int width) {
    char name[24];
    snprintf(name, sizeof name, "%.12s.%.8s", binder.prefix, part);
    stack->count = count;
    for (int b = 0; b < count; b++) {
        Block *block = &stack->blocks[b];
        snprintf(binder.prefix, sizeof binder.prefix, "%s.%d", name, b % MOST_BLOCKS);
        block->attention_norm = bind(&binder, "attention_norm", PARAMETER_GAIN, 1, width);
        block->query = bind(&binder, "query", PARAMETER_MATRIX, width, width);
        block->memory = bind(&binder, "key_value", PARAMETER_MATRIX, width, 2 * width);
        block->bias = bind(&binder, "relation_bias", PARAMETER_BIAS, RELATIONS, HEADS);
        block->output = bind(&binder, "output", PARAMETER_ZERO_MATRIX, width, width);
        block->feed_norm = bind(&binder, "feed_norm", PARAMETER_GAIN, 1, width);
        block->up = bind(&binder, "gate_up", PARAMETER_MATRIX, width, 4 * width);
        block->down = bind(&binder, "down", PARAMETER_ZERO_MATRIX, 2 * width, width);
    }
    snprintf(binder.prefix, sizeof binder.prefix, "%s", name);
    stack->norm = bind(&binder, "norm", PARAMETER_GAIN, 1, width);
}

static void bind_decoder(Weights *weights, int index) {
    Binder binder = {weights, LANGMOL_DECODER, "decoder"};
    if (index > 0)
        snprintf(binder.prefix, sizeof binder.prefix, "partner.%d", index - 1);
    DecoderWeights *decoder = &weights->decoders[index];
    const DecoderSize size = weights->config.decoders[index];
    const int wide = size.prompt_width, narrow = size.step_width;
    decoder->features = bind(&binder, "features", PARAMETER_EMBEDDING, FEATURE_ROWS, wide);
    bind_stack(&decoder->prompt, binder, "prompt", size.prompt_blocks, wide);
    decoder->geometry_up = bind(&binder, "geometry_up", PARAMETER_MATRIX, GEOMETRY_ATOMS * wide, narrow);
    decoder->geometry_features =
        bind(&binder, "geometry_features", PARAMETER_EMBEDDING, FEATURE_ROWS, narrow);
    decoder->geometry_out = bind(&binder, "geometry_out", PARAMETER_HEAD, narrow / 2, LANES);
    decoder->context_up = bind(&binder, "context_up", PARAMETER_MATRIX, CONTEXT_ATOMS * wide, 3 * narrow);
    decoder->context_features =
        bind(&binder, "context_features", PARAMETER_EMBEDDING, FEATURE_ROWS, 3 * narrow);
    decoder->context_down = bind(&binder, "context_down", PARAMETER_MATRIX, 3 * narrow / 2, narrow);
    decoder->view_atom = bind(&binder, "view_atom", PARAMETER_MATRIX, wide, VIEW_WIDTH);
    decoder->view_token = bind(&binder, "view_token", PARAMETER_MATRIX, narrow, VIEW_WIDTH);
    decoder->view_relation = bind(&binder, "view_relation", PARAMETER_EMBEDDING, RELATIONS + 2, VIEW_WIDTH);
    decoder->view_position = bind(&binder, "view_position", PARAMETER_EMBEDDING, VIEW_FEATURES, VIEW_WIDTH);
    decoder->view_out = bind(&binder, "view_out", PARAMETER_MATRIX, VIEW_WIDTH, narrow);
    decoder->step_in = bind(&binder, "step_in", PARAMETER_MATRIX, STEP_FEATURES, narrow);
    bind_stack(&decoder->step, binder, "step", size.step_blocks, narrow);
    decoder->torsion_out = bind(&binder, "torsion_out", PARAMETER_HEAD, narrow, TORSION_BINS);
}

static void bind_refiner(Weights *weights) {
    Binder binder = {weights, LANGMOL_REFINER, "refiner"};
    RefinerWeights *refiner = &weights->refiner;
    const int width = weights->config.refiner_width;
    refiner->features = bind(&binder, "features", PARAMETER_EMBEDDING, FEATURE_ROWS, width);
    bind_stack(&refiner->graph, binder, "graph", weights->config.refiner_blocks, width);
    refiner->roles = bind(&binder, "roles", PARAMETER_MATRIX, width, TERM_ROLES * 2 * width);
    refiner->relations = bind(&binder, "relations", PARAMETER_EMBEDDING, 3 * RELATIONS, 2 * width);
    refiner->spring_up = bind(&binder, "spring_up", PARAMETER_MATRIX, width, 2 * width);
    refiner->spring_out = bind(&binder, "spring_out", PARAMETER_HEAD, width, LANES);
    refiner->plane_up = bind(&binder, "plane_up", PARAMETER_MATRIX, width, 2 * width);
    refiner->plane_out = bind(&binder, "plane_out", PARAMETER_HEAD, width, LANES);
    refiner->contact_out = bind(&binder, "contact_out", PARAMETER_HEAD, width, LANES);
    refiner->schedule = bind(&binder, "schedule", PARAMETER_HEAD, TIME_FEATURES,
                             weights->config.refiner_layers * LAYER_PARAMETERS);
}

static void bind_energy(Weights *weights) {
    static const char *const kinds[TERM_KINDS] = {"bond", "angle", "torsion", "centre", "pair", "facing"};
    static const char *const extras[EXTRAS] = {"end_out",       "end_out",      "mode_out",
                                               "even_mode_out", "odd_mode_out", "mode_out"};
    Binder binder = {weights, LANGMOL_ENERGY, "energy"};
    EnergyWeights *energy = &weights->energy;
    const int width = weights->config.energy_width, wide = width / 3 * 4, narrow = wide / 2;
    energy->features = bind(&binder, "features", PARAMETER_EMBEDDING, FEATURE_ROWS, width);
    bind_stack(&energy->graph, binder, "graph", weights->config.energy_blocks, width);
    energy->atom_out = bind(&binder, "atom_out", PARAMETER_HEAD, width, LANES);
    energy->roles[true] = bind(&binder, "bonded_roles", PARAMETER_MATRIX, width, BONDED_ROLES * wide);
    energy->roles[false] = bind(&binder, "unbonded_roles", PARAMETER_MATRIX, width, UNBONDED_ROLES * narrow);
    energy->relations[true] =
        bind(&binder, "bonded_relations", PARAMETER_EMBEDDING, BONDED_RELATION_SLOTS * RELATIONS, wide);
    energy->relations[false] =
        bind(&binder, "unbonded_relations", PARAMETER_EMBEDDING, UNBONDED_RELATION_SLOTS * RELATIONS, narrow);
    for (int kind = 0; kind < TERM_KINDS; kind++) {
        snprintf(binder.prefix, sizeof binder.prefix, "energy.%s", kinds[kind]);
        if (kind < BONDED_KINDS)
            energy->term_up[kind] = bind(&binder, "up", PARAMETER_MATRIX, wide / 2, wide);
        const int hidden = (kind < BONDED_KINDS ? wide : narrow) / 2;
        energy->term_out[kind] = bind(&binder, "out", PARAMETER_HEAD, hidden, LANES);
        for (Extra extra = 0; extra < (weights->config.energy_modes ? EXTRAS : EXTRA_ANGLE_MODES); extra++)
            if ((int)extra_kind(extra) == kind)
                energy->extra_out[extra] =
                    bind(&binder, extras[extra],
                         extra < EXTRA_ANGLE_MODES ? PARAMETER_HEAD : PARAMETER_FACTOR_HEAD, hidden, LANES);
    }
}

void weights_bind(Weights *weights, const Config *config, float *data, float *gradient) {
    *weights = (Weights){.config = *config};
    weights->data = data;
    weights->gradient = gradient;
    for (int d = 0; d < config->decoder_count; d++)
        bind_decoder(weights, d);
    bind_refiner(weights);
    if (config->energy_blocks)
        bind_energy(weights);
}

Weights *weights_new(Arena *arena, const Config *config) {
    Weights *weights = NEW_UNSET(arena, Weights, 1);
    weights_bind(weights, config, NULL, NULL);
    weights_bind(weights, config, NEW(arena, float, weights->size), NULL);
    return weights;
}

static float initial_value(const Parameter *parameter, int row, int column, Random *random) {
    static const float reach[HEADS] = {3,    2,    1.5f, 1,
                                       0.7f, 0.4f, 0.2f, 0.05f}; /* from neighbours to the whole molecule */
    switch (parameter->kind) {
    case PARAMETER_MATRIX:
        return random_normal(random) * 0.7f / sqrtf((float)parameter->rows);
    case PARAMETER_EMBEDDING:
        return random_normal(random) * 0.25f;
    case PARAMETER_FACTOR_HEAD:
        return random_normal(random) * 0.005f;
    case PARAMETER_GAIN:
        return 1;
    case PARAMETER_BIAS:
        return random_normal(random) * 0.4f - reach[column] * (float)(row ? relation_hops(row) : 2);
    default:
        return 0;
    }
}

void weights_randomise(const Weights *weights, uint64_t seed) {
    for (int p = 0; p < weights->parameter_count; p++) {
        const Parameter *parameter = &weights->parameters[p];
        Random random = random_seeded(seed, (uint64_t)p);
        float *value = weights->data + parameter->offset;
        for (int row = 0; row < parameter->rows; row++)
            for (int column = 0; column < parameter->width; column++)
                *value++ = initial_value(parameter, row, column, &random);
    }
}
