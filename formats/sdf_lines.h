/* The layout of a V2000 record. */
#pragma once

#include <stdlib.h>
#include <string.h>

enum { SDF_HEADER_LINES = 3, SDF_FIELD = 10, SDF_VERSION_COLUMN = 34, SDF_WEDGE_COLUMN = 11 };

/* Where the next line starts, or the text ends. */
static inline size_t line_after(const char *text, size_t at) {
    at += strcspn(text + at, "\n");
    return text[at] ? at + 1 : at;
}

static inline int sdf_count_at(const char *field) {
    const char digits[] = {field[0], field[1], field[2], '\0'};
    return (int)strtol(digits, NULL, 10);
}

/* Where the counts line starts, or 0 if the record is not V2000 with that many atoms. */
static inline size_t sdf_counts_line(const char *record, int atom_count) {
    size_t at = 0;
    for (int i = 0; i < SDF_HEADER_LINES; i++)
        at = line_after(record, at);
    return line_after(record, at) - at > SDF_VERSION_COLUMN &&
                   strncmp(record + at + SDF_VERSION_COLUMN, "V2000", 5) == 0 &&
                   sdf_count_at(record + at) == atom_count
               ? at
               : 0;
}
