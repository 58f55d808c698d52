/* An element is the work for one row and column of an operation: `NAME_at`, with its arguments in
 * `struct NAME`. Those that are written in Lanes do LANES columns at once in the vector tables, and one on a
 * device, where all the elements of a launch run at the same time. So an element reads nothing that another
 * writes, and adds to what they share only through scatter and scatter_sum.
 *
 * A TEAM shares a row. Its members take every TEAMth column, and all must reach each team_sum and team_max.
 */
#pragma once

#ifdef VARIANT
#include "cpu/simd.h"
#else
#include "device/one_lane.h"
#endif
