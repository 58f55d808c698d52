/* A file's ensembles, held in memory and found by title. */
#pragma once

#include "langmol.h"

typedef struct {
    char *title;
    size_t position; /* in the file */
    langmol_conformers conformers;
} Shelved;

typedef struct {
    size_t count, room, skipped;
    Shelved *items;           /* by title, and then as in the file */
    langmol_conformers *runs; /* the items' conformers, side by side */
} Shelf;

/* Call shelf_free whether or not it fails. */
langmol_status shelf_read(Shelf *shelf, const char *path, langmol_error *error);
void shelf_free(Shelf *shelf);
/* The runs with this title. */
const langmol_conformers *shelf_find(const Shelf *shelf, const char *title, int *count);
