/* For chemistry that the networks do not cover: random starts, pulled into textbook bond lengths,
 * angles, planes and stereo. A fourth dimension lets atoms pass each other, and is then squeezed out. */
#pragma once

#include "chem/stereo.h"

#define FALLBACK_NAME "distance-geometry"

/* Returns the remaining strain. The result still has to be checked. */
float fallback_embed(Arena *arena, Vec3 *xyz, const Graph *graph, const Isomer *isomer, Random *random);
