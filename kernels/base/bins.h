/* The values that a torsion token can take. */
#pragma once

#include "base/numbers.h"

enum { TORSION_BINS = 72 };

SHARED float bin_torsion(int bin) {
    return (float)bin * (2 * PI / TORSION_BINS);
}
