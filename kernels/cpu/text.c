#include "cpu/simd.h"

void IN_VARIANT(fill_text)(Kernels *table) {
    table->text = (TextKernels){0};
}
