#include "sdf_repeat.h"

#include "sdf_lines.h"

#include <stdbool.h>

/* Only plain decimals. Both factors are exact, so the quotient is what strtod gives. */
static bool read_field(double *value, const char *field) {
    const char *at = field, *end = field + SDF_FIELD;
    while (at < end && *at == ' ')
        at++;
    const bool negative = at < end && *at == '-';
    long digits = 0, divisor = 0;
    for (at += negative; at < end; at++) {
        if (*at >= '0' && *at <= '9') {
            digits = 10 * digits + (*at - '0');
            divisor *= 10;
        } else if (*at == '.' && !divisor) {
            divisor = 1;
        } else {
            return false;
        }
    }
    *value = (negative ? -1 : 1) * (double)digits / (double)(divisor ? divisor : 1);
    return divisor > 0;
}

/* A wedge starts at its centre, so it may also turn a bond round. */
static bool is_same_bond(const char *a, const char *b) {
    return (memcmp(a, b, 6) == 0 || (memcmp(a, b + 3, 3) == 0 && memcmp(a + 3, b, 3) == 0)) &&
           memcmp(a + 6, b + 6, 3) == 0;
}

const char *sdf_read_repeat(double *coordinates, const char *record, const char *first, int atom_count) {
    const size_t counts = sdf_counts_line(record, atom_count), known = sdf_counts_line(first, atom_count);
    if (!counts || !known || strncmp(record, first, line_after(first, 0)) != 0)
        return NULL;
    record += counts;
    first += known;
    const int bond_count = sdf_count_at(first + 3);
    for (int line = -1;; line++) {
        const size_t length = line_after(first, 0);
        const bool is_atom = line >= 0 && line < atom_count,
                   is_bond = line >= atom_count && line < atom_count + bond_count;
        const size_t varying = is_atom ? 3 * SDF_FIELD : is_bond ? SDF_WEDGE_COLUMN + 1 : 0;
        if (length <= varying || strnlen(record, length) < length ||
            (is_bond && !is_same_bond(record, first)) ||
            memcmp(record + varying, first + varying, length - varying) != 0)
            return NULL;
        for (size_t field = 0; is_atom && field < varying; field += SDF_FIELD)
            if (!read_field(coordinates++, record + field))
                return NULL;
        if (strncmp(first, "M  END", 6) == 0)
            return line >= atom_count + bond_count ? record + length : NULL;
        record += length;
        first += length;
    }
}
