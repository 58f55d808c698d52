/* Writes an ensemble from one V2000 or MOL2 record, by replacing only its coordinates. In both, an atom's are
 * three fields of ten characters with four decimals. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether every one of the numbers fits its field in both formats. */
bool template_holds(const float *coordinates, size_t count);
/* Finds each atom's fields, given the coordinates that the record has and where its first atom's line starts.
 * Returns false unless they stand on one line after another. */
bool template_locate(size_t *fields, const char *record, size_t start, const float *coordinates,
                     int atom_count);
void template_fill(char *record, const size_t *fields, const float *coordinates, int atom_count);

#ifdef __cplusplus
}
#endif
