/* The learned energy's entries. */
#include "elements/relax.h"

static void evaluate(float energies[LANES], float *gradient, const float *x, float *scratch,
                     const Field *field) {
    AT(energies) = field_energy((Points *)gradient, (const Points *)x, scratch, field);
}

static void evaluate_backward(const float weights[LANES], float *gradient, const float *x, float *scratch,
                              const Field *field) {
    const Lanes own = READ(weights);
    add_terms((Points *)gradient, (const Points *)x, scratch, field, &own);
}

void IN_VARIANT(fill_energy)(Kernels *table) {
    table->energy = (EnergyKernels){evaluate, evaluate_backward, relax};
}
