/* How the langmol command reads chemical files through Open Babel. */
#pragma once

#include "langmol.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds a file's ensembles: runs of records with one title and one graph. "-" is SDF on standard input.
 * Names each unusable record on standard error and counts it in `skipped`. */
langmol_status langmol_read_ensembles(langmol_dataset *dataset, const char *path, langmol_source source,
                                      size_t *skipped, langmol_error *error);

#ifdef __cplusplus
}
#endif
