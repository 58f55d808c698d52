/* Reads an ensemble's later records without parsing their atoms and bonds again. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* If `record` has the title and connection table of `first`, but for its coordinates and wedges, reads the
 * coordinates and returns where its tags start. Else returns NULL. */
const char *sdf_read_repeat(double *coordinates, const char *record, const char *first, int atom_count);

#ifdef __cplusplus
}
#endif
