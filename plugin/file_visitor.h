/* How the langmol command reads chemical files through Open Babel. */
#pragma once

#include "report.h"

#ifdef __cplusplus
extern "C" {
#endif

/* LANGMOL_BAD_MOLECULE skips the ensemble; any other failure ends the visit. */
typedef langmol_status (*EnsembleVisitor)(const FileEnsemble *ensemble, void *context, langmol_error *error);

/* Visits a file's 3D ensembles: runs of records with one title and one graph. "-" is SDF on standard input.
 * The first `drawings` get a drawing. Names each unusable record on standard error and counts it in
 * `skipped`. */
langmol_status langmol_visit_file(const char *path, size_t drawings, EnsembleVisitor visit, void *context,
                                  size_t *skipped, langmol_error *error);

#ifdef __cplusplus
}
#endif
