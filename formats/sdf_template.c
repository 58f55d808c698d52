#include "sdf_template.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_LINES = 3, FIELD = 10, DECIMALS = 4, VERSION_COLUMN = 34, WEDGE_COLUMN = 11 };

static char *next_line(char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static int count_at(const char *field) {
    const char digits[] = {field[0], field[1], field[2], '\0'};
    return (int)strtol(digits, NULL, 10);
}

bool sdf_template_prepare(char *record, size_t *atom_lines, int atom_count) {
    char *line = record;
    for (int i = 0; i < HEADER_LINES; i++)
        line = next_line(line);
    if (strcspn(line, "\n") < VERSION_COLUMN || strncmp(line + VERSION_COLUMN, "V2000", 5) != 0 ||
        count_at(line) != atom_count)
        return false;
    const int bond_count = count_at(line + 3);
    for (int i = 0; i < atom_count; i++) {
        line = next_line(line);
        if (strcspn(line, "\n") < 3 * FIELD)
            return false;
        atom_lines[i] = (size_t)(line - record);
    }
    for (int b = 0; b < bond_count; b++) {
        line = next_line(line);
        if (strcspn(line, "\n") > WEDGE_COLUMN)
            line[WEDGE_COLUMN] = '0';
    }
    return true;
}

/* As printf's %10.4f: a float times 10^4 is exact in a double, so ties round alike. */
static void put_coordinate(char *field, float value) {
    long digits = lrint(fabs((double)value) * 1e4);
    char *at = field + FIELD;
    for (int d = 0; d < DECIMALS; d++, digits /= 10)
        *--at = (char)('0' + digits % 10);
    *--at = '.';
    do
        *--at = (char)('0' + digits % 10);
    while (digits /= 10);
    if (signbit(value))
        *--at = '-';
    while (at > field)
        *--at = ' ';
}

bool sdf_template_fill(char *record, const size_t *atom_lines, int atom_count, const float *coordinates) {
    for (int i = 0; i < 3 * atom_count; i++) {
        if (!(fabsf(coordinates[i]) < 9999))
            return false;
        put_coordinate(record + atom_lines[i / 3] + (size_t)(i % 3) * FIELD, coordinates[i]);
    }
    return true;
}
