#include "text/llama.h"

#include "base/error.h"
#include "model/tape_record.h"
#include "model/text_tape.h"

#include <stdio.h>
#include <string.h>

/* A block's tensors. The parts of each Projection are adjacent. */
enum { ATTENTION_NORM, QUERY, KEY, VALUE, OUTPUT, FEED_NORM, GATE, UP, DOWN, PER_BLOCK };

static bool is_given(const json_t *value) {
    return value && !json_is_null(value);
}

langmol_status setting_read(int *value, json_t *config, const char *key, int usual, int most,
                            const char *path, langmol_error *error) {
    const json_t *entry = json_object_get(config, key);
    const json_int_t number = is_given(entry) ? json_integer_value(entry) : usual;
    if (number < 1 || number > most)
        return FAIL(error, LANGMOL_BAD_FILE, "%s: %s should be a whole number from 1 to %d", path, key, most);
    *value = (int)number;
    return LANGMOL_OK;
}

static double number_or(json_t *object, const char *key, double usual) {
    return is_given(json_object_get(object, key)) ? json_number_value(json_object_get(object, key)) : usual;
}

static const char *text_or(json_t *object, const char *key, const char *usual) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : usual;
}

/* Llama 3 slows the turns that are long beside the context it first had, and blends those in between. */
static double llama3_slowing(json_t *rope, double frequency) {
    const double turns = number_or(rope, "original_max_position_embeddings", NAN) * frequency / (2 * M_PI);
    const double low = number_or(rope, "low_freq_factor", NAN),
                 high = number_or(rope, "high_freq_factor", NAN);
    const double kept = turns < low ? 0 : turns > high ? 1 : (turns - low) / (high - low);
    return kept + (1 - kept) / number_or(rope, "factor", NAN);
}

static langmol_status tabulate_turns(Arena *arena, Heads *heads, json_t *config, const char *path,
                                     langmol_error *error) {
    json_t *rope = json_object_get(config, "rope_parameters");
    rope = is_given(rope) ? rope : json_object_get(config, "rope_scaling");
    const char *type = text_or(rope, "rope_type", text_or(rope, "type", "default"));
    const bool scaled = strcmp(type, "llama3") == 0;
    if (!scaled && strcmp(type, "default") != 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s: the rope_type is %s, and langmol has default and llama3",
                    path, type);
    const double base = number_or(rope, "rope_theta", number_or(config, "rope_theta", 10000));
    const int half = heads->width / 2;
    float *turns = NEW_UNSET(arena, float, TEXT_CONTEXT * heads->width);
    for (int c = 0; c < half; c++) {
        const double plain = pow(base, -(double)c / half);
        const float frequency = (float)(scaled ? plain * llama3_slowing(rope, plain) : plain);
        if (!(frequency > 0 && frequency < INFINITY))
            return FAIL(error, LANGMOL_BAD_FILE, "%s: a RoPE setting is missing or not positive", path);
        for (int position = 0; position < TEXT_CONTEXT; position++) {
            turns[position * heads->width + c] = cosf(frequency * (float)position);
            turns[position * heads->width + half + c] = sinf(frequency * (float)position);
        }
    }
    heads->turns = turns;
    return LANGMOL_OK;
}

static void add_parameter(LlamaShape *shape, Parameter *list, int block, const char *name, ParameterKind kind,
                          int rows, int width) {
    Parameter *parameter = &list[shape->parameter_count++];
    *parameter = (Parameter){.kind = kind, .offset = shape->size, .rows = rows, .width = width};
    if (block == NONE)
        snprintf(parameter->name, sizeof parameter->name, "%s.weight", name);
    else
        snprintf(parameter->name, sizeof parameter->name, "model.layers.%d.%s.weight",
                 block % MOST_TEXT_BLOCKS, name);
    shape->size += (size_t)rows * width;
}

static void list_parameters(Arena *arena, LlamaShape *shape) {
    Parameter *list = NEW_UNSET(arena, Parameter, PER_BLOCK * shape->blocks + 3);
    const int width = shape->width, queries = shape->heads.queries * shape->heads.width,
              memories = shape->heads.memories * shape->heads.width;
    for (int b = 0; b < shape->blocks; b++) {
        add_parameter(shape, list, b, "input_layernorm", PARAMETER_GAIN, 1, width);
        add_parameter(shape, list, b, "self_attn.q_proj", PARAMETER_MATRIX, queries, width);
        add_parameter(shape, list, b, "self_attn.k_proj", PARAMETER_MATRIX, memories, width);
        add_parameter(shape, list, b, "self_attn.v_proj", PARAMETER_MATRIX, memories, width);
        add_parameter(shape, list, b, "self_attn.o_proj", PARAMETER_ZERO_MATRIX, width, queries);
        add_parameter(shape, list, b, "post_attention_layernorm", PARAMETER_GAIN, 1, width);
        add_parameter(shape, list, b, "mlp.gate_proj", PARAMETER_MATRIX, shape->feed_width, width);
        add_parameter(shape, list, b, "mlp.up_proj", PARAMETER_MATRIX, shape->feed_width, width);
        add_parameter(shape, list, b, "mlp.down_proj", PARAMETER_ZERO_MATRIX, width, shape->feed_width);
    }
    add_parameter(shape, list, NONE, "model.norm", PARAMETER_GAIN, 1, width);
    add_parameter(shape, list, NONE, "model.embed_tokens", PARAMETER_EMBEDDING, shape->vocabulary, width);
    if (!shape->tied)
        add_parameter(shape, list, NONE, "lm_head", PARAMETER_EMBEDDING, shape->vocabulary, width);
    shape->parameters = list;
}

langmol_status llama_shape(Arena *arena, LlamaShape *shape, json_t *config, const char *path,
                           langmol_error *error) {
    *shape = (LlamaShape){.epsilon = (float)number_or(config, "rms_norm_eps", 1e-6),
                          .tied = json_is_true(json_object_get(config, "tie_word_embeddings"))};
    Heads *heads = &shape->heads;
    TRY(setting_read(&shape->vocabulary, config, "vocab_size", 0, 1 << 20, path, error));
    TRY(setting_read(&shape->width, config, "hidden_size", 0, 1 << 14, path, error));
    TRY(setting_read(&shape->feed_width, config, "intermediate_size", 0, 1 << 16, path, error));
    TRY(setting_read(&shape->blocks, config, "num_hidden_layers", 0, MOST_TEXT_BLOCKS, path, error));
    TRY(setting_read(&shape->context, config, "max_position_embeddings", TEXT_CONTEXT, INT32_MAX, path,
                     error));
    TRY(setting_read(&heads->queries, config, "num_attention_heads", 0, 256, path, error));
    TRY(setting_read(&heads->memories, config, "num_key_value_heads", heads->queries, 256, path, error));
    TRY(setting_read(&heads->width, config, "head_dim", shape->width / heads->queries, WIDEST_HEAD, path,
                     error));
    shape->context = min_int(shape->context, TEXT_CONTEXT);
    if (shape->width % LANES || shape->feed_width % LANES || heads->width % TEXT_PANEL ||
        heads->queries % heads->memories)
        return FAIL(
            error, LANGMOL_BAD_FILE,
            "%s: hidden_size and intermediate_size should be multiples of %d, a head's width of %d, and "
            "num_attention_heads of num_key_value_heads",
            path, LANES, TEXT_PANEL);
    if (json_is_true(json_object_get(config, "attention_bias")) ||
        json_is_true(json_object_get(config, "mlp_bias")) ||
        strcmp(text_or(config, "hidden_act", "silu"), "silu") != 0 || !(shape->epsilon > 0))
        return FAIL(error, LANGMOL_BAD_FILE,
                    "%s: langmol runs LLaMA with silu, no biases and a positive rms_norm_eps", path);
    json_t *stops = json_object_get(config, "eos_token_id");
    for (size_t s = 0; s < MOST_STOPS; s++) {
        const json_t *stop = s == 0 && !json_is_array(stops) ? stops : json_array_get(stops, s);
        if (json_is_integer(stop))
            shape->stops[shape->stop_count++] = (int)json_integer_value(stop);
    }
    list_parameters(arena, shape);
    return tabulate_turns(arena, heads, config, path, error);
}

typedef struct {
    const LlamaShape *shape;
    const StoredMatrix *matrices;
    float *gradient;
} Binding;

static Projection projection_at(const Binding *binding, int index, bool paired) {
    return (Projection){{binding->matrices[index], paired ? binding->matrices[index + 1] : (StoredMatrix){0}},
                        binding->gradient ? binding->gradient + binding->shape->parameters[index].offset
                                          : NULL};
}

static Tensor gain_at(const Binding *binding, int index) {
    const Projection gain = projection_at(binding, index, false);
    return (Tensor){(float *)gain.parts[0].data, gain.gradient, 1, gain.parts[0].width};
}

const Llama *llama_bind(Arena *arena, const LlamaShape *shape, const StoredMatrix *matrices,
                        float *gradient) {
    Binding binding = {shape, matrices, NULL};
    binding.gradient = gradient;
    const int rest = PER_BLOCK * shape->blocks;
    Llama *llama = NEW(arena, Llama, 1);
    *llama = (Llama){shape,
                     projection_at(&binding, rest + 1, false),
                     projection_at(&binding, shape->parameter_count - 1, false),
                     {.count = shape->blocks,
                      .norm = gain_at(&binding, rest),
                      .heads = &shape->heads,
                      .epsilon = shape->epsilon}};
    for (int first = 0; first < rest; first += PER_BLOCK) {
        const Projections own = {
            projection_at(&binding, first + QUERY, false), projection_at(&binding, first + KEY, true),
            projection_at(&binding, first + OUTPUT, false), projection_at(&binding, first + GATE, true),
            projection_at(&binding, first + DOWN, false)};
        llama->stack.blocks[first / PER_BLOCK] =
            (Block){.attention_norm = gain_at(&binding, first + ATTENTION_NORM),
                    .feed_norm = gain_at(&binding, first + FEED_NORM),
                    .text = COPY(arena, Projections, &own, 1)};
    }
    return llama;
}

Cache llama_cache(Tape *tape, const Llama *llama, int slots) {
    const Heads *heads = &llama->shape->heads;
    Cache cache = {0};
    /* Training never comes back to a block's keys, so there they share one place. */
    for (int b = 0; b < llama->stack.count; b++)
        cache.memory[b] = b > 0 && tape->recording
                              ? cache.memory[0]
                              : tape_unset(tape, slots, 2 * heads->memories * heads->width);
    return cache;
}

Tensor llama_forward(Tape *tape, const Llama *llama, const int *tokens, const Sequences *sequences,
                     const Cache *cache) {
    Cache own = *cache; /* threads share the cache, each with sequences of its own */
    Sequences *sent = COPY(tape->arena, Sequences, sequences, 1);
    sent->position = SEND(tape, int, sent->position, sent->rows);
    sent->slot = SEND(tape, int, sent->slot, sent->rows);
    own.sequences = sent;
    return stack_forward(tape, &llama->stack, tape_look_up(tape, &llama->embedding, tokens, sequences->rows),
                         NULL, &own);
}

Tensor llama_read(Tape *tape, const Llama *llama, const int *tokens, int count, const Cache *cache) {
    int *places = NEW_UNSET(tape->arena, int, count);
    for (int t = 0; t < count; t++)
        places[t] = t;
    return llama_forward(tape, llama, tokens, &(Sequences){count, 0, cache->memory[0].rows, places, places},
                         cache);
}
