/* Writes an ensemble from one V2000 record, by replacing only its coordinates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Finds where each atom's line starts, and clears the wedges, which would hold for one conformer only.
 * Returns false, with the record unchanged, if it is not V2000 with that many atoms. */
bool sdf_template_prepare(char *record, size_t *atom_lines, int atom_count);
/* Returns false if a coordinate does not fit its field. */
bool sdf_template_fill(char *record, const size_t *atom_lines, int atom_count, const float *coordinates);

#ifdef __cplusplus
}
#endif
