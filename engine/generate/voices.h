/* Several trees for one molecule, each with its own decoder and atom order. Their errors differ, so together
 * they are surer to draw the right shape than one tree as wide as all. */
#pragma once

#include "generate/beam.h"
#include "generate/builder.h"

enum { MOST_VOICES = 6, NARROWEST_BEAM = 6 };

typedef struct {
    const Decoding *decoding;
    Candidates leaves; /* its part of the pool */
    Lineage lineage;
} Voice;

typedef struct {
    int count;
    Voice items[MOST_VOICES];
} Voices;

/* Of one tree. */
int widest_beam(const Plan *plan);
/* How many voices pay for their prompts. */
int voices_for(int conformers, const Weights *weights);
/* The first voice is the model's first decoder, with the canonical order. */
Voices voices_begin(Builder *builder, const Weights *weights, int count);
/* The voices share the width. Lineages are kept only if `traced`. `exhaustive` is as beam_search returns it.
 */
Candidates voices_draw(Builder *builder, Voices *voices, BeamSettings settings, bool traced,
                       bool *exhaustive);
