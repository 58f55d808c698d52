/* From a token's probabilities to a few distinct torsions. */
#pragma once

#include "base/bins.h"
#include "base/side.h"

enum { MOST_CHOICES = 12 };
static const float SIDE_MARGIN = 0.25f, LEAST_SHARE = 1e-4f;

typedef struct {
    float temperature, top_p, min_p;
    int window; /* a choice takes in the bins this far from its middle */
} Sampling;

typedef struct {
    float torsion;
    float probability; /* the model's */
    float share;       /* after temperature, top-p and min-p; the shares add up to 1 */
} Choice;

/* Removes the window with the most mass near its middle. `mass` holds three turns of `period` bins. */
SHARED Choice take_window(float *mass, int period, int window) {
    float scores[TORSION_BINS] = {0};
    for (int offset = -window; offset <= window; offset++) {
        const float closeness = 1 - square((float)offset / (float)(window + 1));
        for (int bin = 0; bin < period; bin++)
            scores[bin] += closeness * mass[period + bin + offset];
    }
    int middle = 0;
    float best = scores[0];
    for (int bin = 1; bin < period; bin++) {
        middle = scores[bin] > best ? bin : middle;
        best = max_float(scores[bin], best);
    }
    float total = 0, moment = 0;
    for (int offset = -window; offset <= window; offset++) {
        const int at = middle + offset, bin = at < 0 ? at + period : at >= period ? at - period : at;
        total += mass[bin];
        moment += mass[bin] * (float)offset;
        mass[bin] = mass[period + bin] = mass[2 * period + bin] = 0;
    }
    return (Choice){bin_torsion(middle) + bin_torsion(1) * moment / max_float(total, 1e-30f), total, 0};
}

SHARED int keep_likely(Choice *choices, int count, const Sampling *sampling) {
    float total = 0, kept = 0;
    for (int c = 0; c < count; c++)
        total += choices[c].share =
            powf(choices[c].probability / choices[0].probability, 1 / sampling->temperature);
    int end = 0;
    while (end < count && (end == 0 || (kept < sampling->top_p * total &&
                                        choices[end].share >= max_float(sampling->min_p, LEAST_SHARE))))
        kept += choices[end++].share;
    for (int c = 0; c < end; c++)
        choices[c].share /= kept;
    return end;
}

/* Likeliest first, and never on the wrong `side`. Turning by a `fold`th of a circle gives the same shape. */
SHARED int sampler_choices(Choice choices[MOST_CHOICES], const float probabilities[TORSION_BINS], Side side,
                           int fold, const Sampling *sampling) {
    const int period = TORSION_BINS / fold;
    float mass[3 * TORSION_BINS] = {0}, left = 0;
    for (int first = 0; first < TORSION_BINS; first += period)
        for (int bin = 0; bin < period; bin++)
            if (side == SIDE_OPEN || side_agreement(side, cosf(bin_torsion(first + bin)),
                                                    sinf(bin_torsion(first + bin))) > SIDE_MARGIN)
                mass[bin] += probabilities[first + bin] + 1e-20f;
    for (int bin = 0; bin < period; bin++)
        left += mass[period + bin] = mass[2 * period + bin] = mass[bin];

    const float total = left, least = powf(max_float(sampling->min_p, LEAST_SHARE), sampling->temperature);
    int count = 0;
    while (count < MOST_CHOICES && (count == 0 || left > least * choices[0].probability * total)) {
        Choice choice = take_window(mass, period, sampling->window);
        left -= choice.probability;
        choice.probability /= total;
        if (count > 0 && choice.probability <= least * choices[0].probability)
            break;
        int at = count++;
        for (; at > 0 && choices[at - 1].probability < choice.probability; at--)
            choices[at] = choices[at - 1];
        choices[at] = choice;
    }
    return keep_likely(choices, count, sampling);
}

/* Thins weighted candidates to at most `wanted` distinct ones, keeping the heaviest and, but for that,
 * every expected weight (Fearnhead and Clifford, J. R. Stat. Soc. B 65, 887, 2003). Dropped ones get weight
 * 0. */
SHARED void sampler_thin(double *weights, int count, int wanted, Random *random) {
    int alive = 0, heaviest = 0;
    for (int i = 0; i < count; i++) {
        alive += weights[i] > 0;
        heaviest = weights[i] > weights[heaviest] ? i : heaviest;
    }
    if (alive <= wanted)
        return;
    /* Find the weight above which candidates are certain, and which each of the chosen rest then carries. */
    double level = weights[heaviest];
    for (int certain = 0, before = -1; certain > before;) {
        before = certain;
        double rest = 0;
        certain = 0;
        for (int i = 0; i < count; i++) {
            const bool sure = i == heaviest || weights[i] > level;
            certain += sure;
            rest += sure ? 0 : weights[i];
        }
        if (certain >= wanted)
            break;
        level = rest / (wanted - certain);
    }
    double position = random_uniform(random) * level;
    int room = wanted - 1;
    for (int i = 0; i < count; i++) {
        if (i == heaviest)
            continue;
        position += weights[i] < level ? weights[i] : level;
        const bool chosen = weights[i] > 0 && (position >= level || weights[i] >= level);
        position -= chosen ? level : 0;
        weights[i] = chosen && room-- > 0 ? (weights[i] > level ? weights[i] : level) : 0;
    }
}
