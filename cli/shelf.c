#include "shelf.h"

#include "file_visitor.h"

#include <stdlib.h>
#include <string.h>

static langmol_status no_memory(langmol_error *error) {
    *error = (langmol_error){LANGMOL_NO_MEMORY, "out of memory"};
    return error->status;
}

static void *append(char **end, const void *source, size_t bytes) {
    void *start = *end;
    if (bytes)
        *end = mempcpy(start, source, bytes);
    return start;
}

/* One allocation holds an item, with its molecule first. */
static langmol_status shelve(const FileEnsemble *ensemble, void *context, langmol_error *error) {
    Shelf *shelf = context;
    if (shelf->count == shelf->room) {
        Shelved *items = reallocarray(shelf->items, 2 * shelf->room + 64, sizeof *items);
        if (!items)
            return no_memory(error);
        shelf->items = items;
        shelf->room = 2 * shelf->room + 64;
    }
    const langmol_molecule *given = ensemble->molecule;
    const size_t atoms = sizeof(langmol_atom) * given->atom_count,
                 bonds = sizeof(langmol_bond) * given->bond_count,
                 results = sizeof(float) * ensemble->conformers,
                 coordinates = results * 3 * given->atom_count, title = strlen(ensemble->title) + 1;
    langmol_molecule *molecule = calloc(1, sizeof *molecule + atoms + bonds + coordinates + title + results);
    if (!molecule)
        return no_memory(error);
    float *nearest = (float *)(molecule + 1);
    char *end = (char *)nearest + results;
    *molecule = (langmol_molecule){.atom_count = given->atom_count, .bond_count = given->bond_count};
    molecule->atoms = append(&end, given->atoms, atoms);
    molecule->bonds = append(&end, given->bonds, bonds);
    const langmol_conformers conformers = {molecule, ensemble->conformers,
                                           append(&end, ensemble->coordinates, coordinates), nearest};
    shelf->items[shelf->count] = (Shelved){append(&end, ensemble->title, title), shelf->count, conformers};
    shelf->count++;
    return LANGMOL_OK;
}

static int by_title(const void *first, const void *second) {
    const Shelved *a = first, *b = second;
    const int order = strcmp(a->title, b->title);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

langmol_status shelf_read(Shelf *shelf, const char *path, langmol_error *error) {
    *shelf = (Shelf){0};
    const langmol_status status = langmol_visit_file(path, 0, shelve, shelf, &shelf->skipped, error);
    if (status != LANGMOL_OK || shelf->count == 0)
        return status;
    qsort(shelf->items, shelf->count, sizeof *shelf->items, by_title);
    if (!(shelf->runs = calloc(shelf->count, sizeof *shelf->runs)))
        return no_memory(error);
    for (size_t i = 0; i < shelf->count; i++)
        shelf->runs[i] = shelf->items[i].conformers;
    return LANGMOL_OK;
}

void shelf_free(Shelf *shelf) {
    for (size_t i = 0; i < shelf->count; i++)
        free((void *)shelf->items[i].conformers.molecule);
    free(shelf->items);
    free(shelf->runs);
}

const langmol_conformers *shelf_find(const Shelf *shelf, const char *title, int *count) {
    size_t first = 0;
    for (size_t end = shelf->count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (strcmp(shelf->items[middle].title, title) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < shelf->count && strcmp(shelf->items[first + *count].title, title) == 0)
        ++*count;
    return *count ? shelf->runs + first : NULL;
}
