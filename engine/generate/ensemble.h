/* One fragment's ensemble, from the model or else from the fallback. */
#pragma once

#include "chem/molecule.h"
#include "generate/candidates.h"
#include "model/weights.h"

typedef struct {
    const int *atoms;      /* the molecule's index for each of the conformers' atoms */
    Candidates conformers; /* best first */
    const float *energies; /* from any zero, or NULL */
    bool fell_back, anchored;
} FragmentEnsemble;

/* `deadline` is by clock_seconds. */
langmol_status fragment_generate(Arena *arena, FragmentEnsemble *ensemble, const langmol_model *model,
                                 const langmol_molecule *molecule, Fragment fragment,
                                 const langmol_options *options, double deadline, langmol_error *error);
