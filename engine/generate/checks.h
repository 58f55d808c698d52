/* What every conformer has to pass before it is written (docs/method.md lists the limits). */
#pragma once

#include "chem/stereo.h"
#include "elements/bounds.h"

typedef struct Checks Checks;

/* `strained` widens the limits to those of cages and crowded molecules, for when nothing passes the usual
 * ones. */
Checks *checks_prepare(Arena *arena, const Graph *graph, bool strained);
Fault checks_apply(const Checks *checks, const Isomer *isomer, const Vec3 *xyz);
/* checks_apply in two parts, of which a device can do the first: bounds_fault, and then the stereo. */
Bounds checks_bounds(const Checks *checks);
Fault checks_conclude(const Checks *checks, const Isomer *isomer, const Vec3 *xyz, Fault of_bounds);
const char *fault_name(Fault fault);

/* The least distance that is allowed between atoms four or more bonds apart. */
float closest_approach(const Graph *graph, int a, int b);
