/* What each --style asks of the networks. The figures were chosen on the validation sets. */
#pragma once

#include "elements/sampler.h"
#include "langmol.h"

typedef struct {
    langmol_source decoder_source, refiner_source;
    Sampling sampling;
    int drawn_per_kept;
    langmol_search search;
    bool broad; /* its shapes are spread out and not minima, so they get several voices, and centring */
} Style;

extern const Style STYLES[];

static inline float option_or(double chosen, float usual) {
    return chosen == LANGMOL_AUTO ? usual : (float)chosen;
}

/* The style's, with what the options change. */
Sampling style_sampling(const langmol_options *options);
langmol_search style_search(const langmol_options *options);
