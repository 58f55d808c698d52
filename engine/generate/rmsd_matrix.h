#pragma once

#include "chem/symmetry.h"
#include "model/tape.h"

/* The RMSD between every two of `count` conformers, whose symmetry_points are `lanes`,
 * [groups][points][3][LANES]. Rows are groups * LANES wide. */
Tensor rmsd_matrix(Tape *tape, const float *lanes, int count, const Symmetry *symmetry);
