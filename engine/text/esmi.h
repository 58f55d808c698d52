/* Embedded SMILES (docs/text-models.md): a prompt, then the same SMILES with a position after each atom. */
#pragma once

#include "base/arena.h"
#include "text/esmi_line.h"

#define SMILES_OPEN "[SMILES]"
#define SMILES_CLOSE "[/SMILES]"
#define CONFORMER_OPEN "[CONFORMER]"
#define CONFORMER_CLOSE "[/CONFORMER]"

enum { ESMI_DECIMALS = 4 };

/* The text round a conformer's positions: piece i comes before atom i's, and the last ends the sample. */
typedef struct {
    char *prompt;
    int atom_count;
    char **pieces;
} Outline;

/* `bracketed` puts every atom of the conformer in brackets. */
Outline esmi_outline(Arena *arena, const char *smiles, bool bracketed);
/* `positions` is [atom_count][3], each under a billion in size. */
char *esmi_fill(Arena *arena, const Outline *outline, const double *positions, int decimals);
langmol_status esmi_parse(Arena *arena, langmol_esmi *esmi, const char *line, langmol_error *error);
