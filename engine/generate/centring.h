/* A conformer stands for all the shapes that are nearer to it than to the others, and is nearer to those once
 * it lies in their middle (docs/method.md). */
#pragma once

#include "generate/voices.h"

/* Selects from the voices' pool, whose lineages have to be kept, and turns the bonds of the wanted ones, each
 * no further than the decoder's spread there allows. A few lighter ones follow, to stand in for any that then
 * fail the checks or come too close. Molecules that are too large or too symmetric for centring to pay are
 * only selected. */
Candidates centred_picks(Builder *builder, const Voices *voices, const Candidates *pool, int wanted);
