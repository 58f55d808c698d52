#include "cpu/simd.h"

void IN_VARIANT(fill_energy)(Kernels *table) {
    table->energy = (EnergyKernels){0};
}
