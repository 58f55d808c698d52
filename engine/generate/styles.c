#include "generate/styles.h"

const Style STYLES[] = {
    [LANGMOL_BIOACTIVE] = {LANGMOL_SOURCE_BIOACTIVE, LANGMOL_SOURCE_DFT, {1, 1, 0.003f, 4}, 3},
    [LANGMOL_GAS] = {LANGMOL_SOURCE_GAS, LANGMOL_SOURCE_GAS, {1.2f, 1, 0.002f, 4}, 8},
};
