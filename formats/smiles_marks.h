/* Every stereo mark that a SMILES string carries. Open Babel's parser drops some: at phosphines,
 * allenes, cumulenes and double bonds in small rings. */
#pragma once

#include "langmol.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SMILES_UNWRITTEN                                                                                     \
    LANGMOL_LONE_PAIR /* an implicit hydrogen or a lone pair; of two, the hydrogen is first */

/* Atoms are numbered as they appear. `marks` has room for one per character. The string must be
 * valid SMILES. Returns the number of marks, or -1 if memory runs out. */
int smiles_marks(langmol_stereo *marks, const char *smiles);

#ifdef __cplusplus
}
#endif
