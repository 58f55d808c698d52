/* What the library offers the plugin for lines of embedded SMILES. It is not installed. */
#pragma once

#include "langmol.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
    const char *prompt; /* the SMILES between the first pair of tags */
    const char *smiles; /* the conformer's: without positions, and without brackets that are only spelling */
    const char *title;
    int atom_count;
    const double *positions; /* [atom_count][3] */
} langmol_esmi;

/* Each calls `take` once if it succeeds, with what lasts until that returns. `take` must not throw. */
langmol_status langmol_esmi_read(const char *line, void (*take)(const langmol_esmi *esmi, void *context),
                                 void *context, langmol_error *error);
/* The stereo is that of the coordinates, [atom_count][3]. */
langmol_status langmol_esmi_write(const langmol_molecule *molecule, const double *coordinates,
                                  void (*take)(const char *line, void *context), void *context,
                                  langmol_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
