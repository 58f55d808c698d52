/* From a token's probabilities to a few distinct torsions. */
#pragma once

#include "base/bins.h"
#include "base/side.h"

#include <string.h>

enum { MOST_CHOICES = 12, WIDEST_WINDOW = 4 };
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

/* What is left of a token's distribution, once windows have been taken from it. */
typedef struct {
    int period, window;
    float closeness[2 * WIDEST_WINDOW + 1];
    float mass[TORSION_BINS + 2 * WIDEST_WINDOW]; /* bin b is at b + WIDEST_WINDOW, and the ends wrap round */
    float scores[TORSION_BINS];                   /* the mass near each bin */
} Remainder;

INLINED void score_bins(Remainder *left, int first, int end) {
    for (int bin = first; bin < end; bin++) {
        float score = 0;
        UNROLL(9)
        for (int tap = 0; tap <= 2 * WIDEST_WINDOW; tap++)
            score += left->closeness[tap] * left->mass[bin + tap];
        left->scores[bin] = score;
    }
}

INLINED void wrap_mass(Remainder *left) {
    for (int i = 0; i < WIDEST_WINDOW; i++) {
        left->mass[i] = left->mass[left->period + i];
        left->mass[left->period + WIDEST_WINDOW + i] = left->mass[WIDEST_WINDOW + i];
    }
}

/* Scores are not negative, so their bits rise with them, and a maximum of integers is one that vectorises.
 * The last bits make way for the bin. */
INLINED int best_bin(const Remainder *left) {
    enum { BIN_BITS = 127 };
    int32_t best = 0;
    for (int bin = 0; bin < left->period; bin++) {
        int32_t bits = 0;
        memcpy(&bits, &left->scores[bin], sizeof bits);
        best = max_int(best, (bits | BIN_BITS) - bin);
    }
    return BIN_BITS - (best & BIN_BITS);
}

/* Removes the window with the most mass near its middle. */
SHARED Choice take_window(Remainder *left) {
    const int middle = best_bin(left), period = left->period, window = left->window;
    float total = 0, moment = 0;
    for (int offset = -window; offset <= window; offset++) {
        const int at = middle + offset;
        float *mass = &left->mass[WIDEST_WINDOW + (at < 0 ? at + period : at >= period ? at - period : at)];
        total += *mass;
        moment += *mass * (float)offset;
        *mass = 0;
    }
    wrap_mass(left);
    const int first = middle - 2 * window, end = middle + 2 * window + 1;
    score_bins(left, max_int(first, 0), min_int(end, period));
    score_bins(left, first < 0 ? first + period : 0, first < 0 ? period : end - period);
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
    Remainder remainder = {period, sampling->window, {0}, {0}, {0}};
    float *mass = remainder.mass + WIDEST_WINDOW, left = 0;
    for (int first = 0; first < TORSION_BINS; first += period)
        for (int bin = 0; bin < period; bin++)
            if (side == SIDE_OPEN || side_agreement(side, cosf(bin_torsion(first + bin)),
                                                    sinf(bin_torsion(first + bin))) > SIDE_MARGIN)
                mass[bin] += probabilities[first + bin] + 1e-20f;
    for (int bin = 0; bin < period; bin++)
        left += mass[bin];
    for (int offset = -sampling->window; offset <= sampling->window; offset++)
        remainder.closeness[WIDEST_WINDOW + offset] =
            1 - square((float)offset / (float)(sampling->window + 1));
    wrap_mass(&remainder);
    score_bins(&remainder, 0, period);

    const float total = left, least = powf(max_float(sampling->min_p, LEAST_SHARE), sampling->temperature);
    int count = 0;
    while (count < MOST_CHOICES && (count == 0 || left > least * choices[0].probability * total)) {
        Choice choice = take_window(&remainder);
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
