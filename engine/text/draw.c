#include "text/draw.h"

static double mass_above(const float *weights, int count, float floor) {
    double mass = 0;
    for (int i = 0; i < count; i++)
        mass += weights[i] > floor ? weights[i] : 0;
    return mass;
}

static int draw_above(const float *weights, int count, float floor, double mass, Random *random) {
    double left = random_uniform(random) * mass;
    int chosen = 0;
    for (int i = 0; i < count && left >= 0; i++) {
        if (weights[i] > floor) {
            chosen = i;
            left -= weights[i];
        }
    }
    return chosen;
}

int draw_token(float *logits, int count, const Drawing *drawing, Random *random, float *surprise) {
    float top = -INFINITY, *weights = logits;
    for (int i = 0; i < count; i++)
        top = max_float(top, logits[i]);
    double model_total = 0, total = 0;
    for (int i = 0; i < count; i++) {
        const float below = logits[i] - top, plain = expf(below);
        model_total += plain;
        total += weights[i] = drawing->temperature == 1 ? plain : expf(below / drawing->temperature);
    }
    if (!isfinite(model_total))
        return -1;
    /* Top-p without sorting: a draw from outside the nucleus rules out itself and all that are no likelier.
     */
    float floor = nextafterf(drawing->min_p, 0);
    for (double mass = mass_above(weights, count, floor);;) {
        const int chosen = draw_above(weights, count, floor, mass, random);
        floor = weights[chosen];
        mass = mass_above(weights, count, floor);
        if (mass < drawing->top_p * total || drawing->top_p == 1) {
            *surprise += (float)log(model_total) - drawing->temperature * logf(floor);
            return chosen;
        }
    }
}
