#include "record_template.h"

#include "sdf_lines.h"

#include <math.h>
#include <stdint.h>

bool template_holds(const float *coordinates, size_t count) {
    int misfits = 0;
    for (size_t i = 0; i < count; i++)
        misfits |= !(fabsf(coordinates[i]) < 999);
    return !misfits;
}

/* As printf's %10.4f: a float times 10^4 is exact in a double, so ties round alike. Nothing here branches,
 * since signs and lengths are as good as random. */
static inline void put_coordinate(char *field, float value) {
    const uint32_t digits = (uint32_t)lrint(fabs((double)value) * 1e4), whole = digits / 10000;
    const uint32_t pairs[] = {whole % 100, digits / 100 % 100, digits % 100};
    const int length = 1 + (whole >= 10) + (whole >= 100);
    field[2] = (char)('0' + whole / 100);
    field[5] = '.';
    for (int p = 0; p < 3; p++) {
        char *at = field + (p ? 4 + 2 * p : 3);
        at[0] = (char)('0' + pairs[p] / 10);
        at[1] = (char)('0' + pairs[p] % 10);
    }
    field[0] = field[1] = ' ';
    field[length < 3 ? 2 : 1] = ' ';
    field[4 - length] = (char)(' ' + ('-' - ' ') * !!signbit(value));
}

static void put_atom(char *fields, const float *position) {
    for (size_t axis = 0; axis < 3; axis++)
        put_coordinate(fields + axis * SDF_FIELD, position[axis]);
}

bool template_locate(size_t *fields, const char *record, size_t start, const float *coordinates,
                     int atom_count) {
    for (int i = 0; i < atom_count; i++, coordinates += 3) {
        char text[3 * SDF_FIELD];
        put_atom(text, coordinates);
        const size_t end = line_after(record, start);
        const char *found = memmem(record + start, end - start, text, sizeof text);
        if (!found)
            return false;
        fields[i] = (size_t)(found - record);
        start = end;
    }
    return true;
}

void template_fill(char *record, const size_t *fields, const float *coordinates, int atom_count) {
    for (int i = 0; i < atom_count; i++, coordinates += 3)
        put_atom(record + fields[i], coordinates);
}
