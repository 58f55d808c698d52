#include "train/optimizer.h"

static const float MUON_RATE = 3e-3f, MUON_MOMENTUM = 0.95f, ADAM_RATE = 4e-3f, ADAM_MOMENTUM = 0.9f,
                   ADAM_MEMORY = 0.98f;
static const float MATRIX_DECAY[LANGMOL_NETWORKS] = {
    [LANGMOL_DECODER] = 0.1f, [LANGMOL_REFINER] = 0.03f, [LANGMOL_ENERGY] = 0.05f};
static const float ADAM_DECAY = 0.01f;

/* Newton-Schulz iteration towards the nearest matrix whose singular values are all 1. */
static void orthogonalise(Arena *arena, float *x, int rows, int width) {
    const Kernels *kernels = kernels_cpu();
    const size_t size = (size_t)rows * width;
    const bool tall = rows > width;
    const int side = tall ? width : rows;
    float *gram = NEW_UNSET(arena, float, side *side), *polynomial = NEW_UNSET(arena, float, side *side);
    float *next = NEW_UNSET(arena, float, size);
    double squares = 1e-20;
    for (size_t i = 0; i < size; i++)
        squares += square(x[i]);
    const float scale = (float)(1 / sqrt(squares));
    for (size_t i = 0; i < size; i++)
        x[i] *= scale;
    for (int iteration = 0; iteration < 5; iteration++) {
        kernels->product(gram, x, tall, x, !tall, side, tall ? rows : width, side, false);
        kernels->product(polynomial, gram, false, gram, false, side, side, side, false);
        for (int i = 0; i < side * side; i++)
            polynomial[i] = 2.0315f * polynomial[i] - 4.775f * gram[i];
        kernels->product(next, tall ? x : polynomial, false, tall ? polynomial : x, false, rows, side, width,
                         false);
        for (size_t i = 0; i < size; i++)
            x[i] = 3.4445f * x[i] + next[i];
    }
}

static void muon_update(Arena *arena, const Optimizer *optimizer, const Parameter *parameter, float scale) {
    const size_t size = (size_t)parameter->rows * parameter->width;
    const float *gradient = optimizer->gradient + parameter->offset;
    float *momentum = optimizer->first_moment + parameter->offset,
          *value = optimizer->values + parameter->offset;
    float *direction = NEW_UNSET(arena, float, size);
    for (size_t i = 0; i < size; i++) {
        momentum[i] = MUON_MOMENTUM * momentum[i] + scale * gradient[i];
        direction[i] = MUON_MOMENTUM * momentum[i] + scale * gradient[i];
    }
    orthogonalise(arena, direction, parameter->rows, parameter->width);
    /* Scaled to the size of a typical AdamW step, so that the rates are comparable. */
    const float rate = optimizer->rate * MUON_RATE,
                size_scale = 0.2f * sqrtf((float)max_int(parameter->rows, parameter->width));
    for (size_t i = 0; i < size; i++)
        value[i] -= rate * (size_scale * direction[i] + MATRIX_DECAY[parameter->network] * value[i]);
}

static bool is_matrix(const Parameter *parameter) {
    return parameter->kind == PARAMETER_MATRIX || parameter->kind == PARAMETER_ZERO_MATRIX;
}

typedef struct {
    float rate, memory, decay;
} Adam;

static Adam adam_settings(const Optimizer *optimizer, const Parameter *parameter) {
    if (optimizer->plain_rate > 0)
        return (Adam){optimizer->plain_rate, 0.95f, is_matrix(parameter) ? 0.1f : 0};
    /* Lengths and stiffnesses need far finer steps than embeddings do. */
    const bool fine = parameter->kind == PARAMETER_HEAD && parameter->width == LANES;
    const float share = fine                                       ? 0.2f
                        : parameter->kind == PARAMETER_FACTOR_HEAD ? 0.6f
                        : parameter->kind == PARAMETER_BIAS        ? 3
                                                                   : 1;
    return (Adam){ADAM_RATE * share, ADAM_MEMORY, parameter->kind == PARAMETER_EMBEDDING ? ADAM_DECAY : 0};
}

static void adam_update(const Optimizer *optimizer, const Parameter *parameter, float scale) {
    const Adam adam = adam_settings(optimizer, parameter);
    const float first_share = 1 - powf(ADAM_MOMENTUM, (float)optimizer->step),
                second_share = 1 - powf(adam.memory, (float)optimizer->step);
    const float rate = optimizer->rate * adam.rate, decay = adam.decay;
    for (size_t i = parameter->offset; i < parameter->offset + (size_t)parameter->rows * parameter->width;
         i++) {
        const float gradient = scale * optimizer->gradient[i];
        float *first = &optimizer->first_moment[i], *second = &optimizer->second_moment[i];
        *first += (1 - ADAM_MOMENTUM) * (gradient - *first);
        *second += (1 - adam.memory) * (square(gradient) - *second);
        optimizer->values[i] -= rate * (*first / first_share / sqrtf(*second / second_share + 1e-8f) +
                                        decay * optimizer->values[i]);
    }
}

void optimizer_update(Arena *arena, const Optimizer *optimizer, const Parameter *parameter, float scale) {
    if (is_matrix(parameter) && optimizer->plain_rate == 0)
        muon_update(arena, optimizer, parameter, scale);
    else
        adam_update(optimizer, parameter, scale);
}
