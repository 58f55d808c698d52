/* Several trees for one molecule, each with its own decoder and atom order. Their errors differ, so together
 * they are surer to draw the right shape than one tree as wide as all. */
#pragma once

#include "generate/beam.h"
#include "generate/builder.h"

typedef struct {
    const Decoding *decoding;
    Candidates leaves; /* its part of the pool */
    Lineage lineage;
} Voice;

typedef struct {
    int count;
    Voice items[MOST_DECODERS];
} Voices;

/* The first voice is the model's first decoder, with the canonical order. */
Voices voices_begin(Builder *builder, const Weights *weights, int count);
/* The voices share the width. Lineages are kept only if `traced`. `exhaustive` is as beam_search returns it.
 */
Candidates voices_draw(Builder *builder, Voices *voices, BeamSettings settings, bool traced,
                       bool *exhaustive);
