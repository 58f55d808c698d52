/* The caller's molecule, before it becomes graphs. */
#pragma once

#include "base/arena.h"

/* Whether the numbers are in range, the bonds distinct and the valences possible. */
langmol_status molecule_validate(Arena *arena, const langmol_molecule *molecule, langmol_error *error);
langmol_status molecule_require_hydrogens(const langmol_molecule *molecule, langmol_error *error);

typedef struct {
    int count;
    int *atoms;
} Fragment;

/* The connected parts of a valid molecule, in the order of their first atoms. */
Fragment *molecule_fragments(Arena *arena, const langmol_molecule *molecule, int *count);
