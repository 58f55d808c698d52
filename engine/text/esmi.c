#include "text/esmi.h"

#include "base/error.h"
#include "text/smiles.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 20 };
static const double LARGEST_COORDINATE = 1e9;
static const char BLANKS[] = " \t\r\n";

static size_t bare_atom_length(const char *text) {
    if (!strncmp(text, "Cl", 2) || !strncmp(text, "Br", 2))
        return 2;
    return *text && strchr("BCNOFPSIbcnops*", *text);
}

/* The length of the atom that `text` starts with, or 0. */
static size_t atom_length(const char *text) {
    if (*text != '[')
        return bare_atom_length(text);
    const size_t inside = strcspn(text + 1, "[]<>/ \t");
    return text[1 + inside] == ']' ? inside + 2 : 0;
}

/* ---- Writing ---- */

Outline esmi_outline(Arena *arena, const char *smiles, bool bracketed) {
    const size_t length = strlen(smiles);
    Outline outline = {NEW_UNSET(arena, char, length + sizeof(SMILES_OPEN SMILES_CLOSE CONFORMER_OPEN)), 0,
                       NEW_UNSET(arena, char *, length + 1)};
    sprintf(outline.prompt, SMILES_OPEN "%s" SMILES_CLOSE CONFORMER_OPEN, smiles);
    char *out = outline.pieces[0] = NEW_UNSET(arena, char, 6 * length + sizeof CONFORMER_CLOSE);
    while (*smiles) {
        const int atom = (int)atom_length(smiles);
        if (atom == 0) {
            *out++ = *smiles++;
            continue;
        }
        out += sprintf(out, bracketed && *smiles != '[' ? "[%.*s]<" : "%.*s<", atom, smiles) + 1;
        outline.pieces[++outline.atom_count] = out;
        *out++ = '>';
        smiles += atom;
    }
    memcpy(out, CONFORMER_CLOSE, sizeof CONFORMER_CLOSE);
    return outline;
}

/* By way of whole numbers, which have no negative zero and no locale. */
static char *put_number(char *out, double value, int decimals) {
    const long long one = llround(pow(10, decimals)), units = llround(value * (double)one);
    return out + sprintf(out, "%s%lld.%0*lld", units < 0 ? "-" : "", llabs(units) / one, decimals,
                         llabs(units) % one);
}

char *esmi_fill(Arena *arena, const Outline *outline, const double *positions, int decimals) {
    size_t size = strlen(outline->prompt) + 1;
    for (int i = 0; i <= outline->atom_count; i++)
        size += strlen(outline->pieces[i]) + 3 * (size_t)LONGEST_NUMBER;
    char *text = NEW_UNSET(arena, char, size), *out = stpcpy(text, outline->prompt);
    for (int n = 0; n < 3 * outline->atom_count; n++)
        out = put_number(stpcpy(out, n % 3 ? "," : outline->pieces[n / 3]), positions[n], decimals);
    stpcpy(out, outline->pieces[outline->atom_count]);
    return text;
}

typedef struct {
    const langmol_molecule *molecule;
    const double *coordinates;
    void (*take)(const char *line, void *context);
    void *context;
} Writing;

/* Adds a fragment's positions, in the order of its SMILES. */
static const char *spell_fragment(Arena *arena, const Writing *writing, Fragment fragment,
                                  double **positions) {
    const Graph *graph = graph_build(arena, writing->molecule, fragment);
    Vec3 *xyz = NEW_UNSET(arena, Vec3, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const double *at = writing->coordinates + 3 * graph->atoms[i].input;
        xyz[i] = (Vec3){(float)at[0], (float)at[1], (float)at[2]};
    }
    const Isomer isomer = isomer_measure(arena, graph, xyz);
    const Smiles smiles = smiles_spell(arena, graph, &isomer);
    for (int i = 0; i < smiles.count; i++, *positions += 3)
        memcpy(*positions, writing->coordinates + 3 * graph->atoms[smiles.atoms[i]].input,
               3 * sizeof(double));
    return smiles.text;
}

static langmol_status write_task(Arena *arena, void *context, langmol_error *error) {
    const Writing *writing = context;
    const langmol_molecule *molecule = writing->molecule;
    TRY(molecule_validate(arena, molecule, error));
    for (int n = 0; n < 3 * molecule->atom_count; n++)
        if (!(fabs(writing->coordinates[n]) < LARGEST_COORDINATE))
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d has an impossible position", n / 3 + 1);
    int count = 0;
    const Fragment *fragments = molecule_fragments(arena, molecule, &count);
    double *positions = NEW_UNSET(arena, double, 3 * molecule->atom_count), *next = positions;
    const char **parts = NEW_UNSET(arena, const char *, count);
    size_t size = 1;
    for (int f = 0; f < count; f++)
        size += strlen(parts[f] = spell_fragment(arena, writing, fragments[f], &next)) + 1;
    char *smiles = NEW(arena, char, size), *out = smiles;
    for (int f = 0; f < count; f++)
        out += sprintf(out, f ? ".%s" : "%s", parts[f]);
    const Outline outline = esmi_outline(arena, smiles, false);
    writing->take(esmi_fill(arena, &outline, positions, ESMI_DECIMALS), writing->context);
    return LANGMOL_OK;
}

langmol_status langmol_esmi_write(const langmol_molecule *molecule, const double *coordinates,
                                  void (*take)(const char *line, void *context), void *context,
                                  langmol_error *error) {
    return arena_run_once(write_task, &(Writing){molecule, coordinates, take, context}, error);
}

/* ---- Reading ---- */

static char *trimmed_copy(Arena *arena, const char *begin, const char *end) {
    begin += strspn(begin, BLANKS);
    while (end > begin && strchr(BLANKS, end[-1]))
        end--;
    const size_t length = end > begin ? (size_t)(end - begin) : 0;
    return memcpy(NEW(arena, char, length + 1), begin, length);
}

/* Takes what lies between two tags. */
static langmol_status take_part(Arena *arena, const char **part, const char **text, const char *open,
                                const char *close, langmol_error *error) {
    const char *start = *text + strspn(*text, BLANKS);
    if (strncmp(start, open, strlen(open)) != 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is missing", open);
    const char *end = strstr(start, close);
    if (!end)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is missing", close);
    *part = trimmed_copy(arena, start + strlen(open), end);
    *text = end + strlen(close);
    return **part ? LANGMOL_OK : FAIL(error, LANGMOL_BAD_FILE, "there is nothing after %s", open);
}

/* A plain decimal, whatever the locale, and then `after`. Returns where they end, or NULL. */
static const char *take_number(double *number, const char *text, char after) {
    text += strspn(text, BLANKS);
    double digits = 0, scale = *text == '-' ? -1 : 1;
    bool any = false, point = false;
    for (text += *text == '-' || *text == '+'; isdigit((unsigned char)*text) || (*text == '.' && !point);
         text++) {
        any |= *text != '.';
        digits = *text == '.' ? digits : 10 * digits + (*text - '0');
        scale *= point ? 10 : 1;
        point |= *text == '.';
    }
    text += strspn(text, BLANKS);
    *number = digits / scale;
    return any && *text == after && fabs(*number) < LARGEST_COORDINATE ? text + 1 : NULL;
}

static char *without_brackets(Arena *arena, const char *smiles) {
    char *plain = NEW(arena, char, strlen(smiles) + 1);
    for (char *out = plain; *smiles;) {
        const size_t bare = *smiles == '[' ? bare_atom_length(smiles + 1) : 0;
        const bool opens = bare && smiles[1 + bare] == ']';
        out = mempcpy(out, smiles + opens, opens ? bare : 1);
        smiles += opens ? bare + 2 : 1;
    }
    return plain;
}

static langmol_status parse_conformer(Arena *arena, langmol_esmi *esmi, const char *text,
                                      langmol_error *error) {
    char *smiles = NEW(arena, char, strlen(text) + 1), *out = smiles;
    double *positions = NEW_UNSET(arena, double, 3 * (strlen(text) / sizeof "<0,0,0>" + 1));
    bool all_bracketed = true;
    for (; *text; text += strspn(text, BLANKS)) {
        const size_t length = atom_length(text);
        if (length == 0 && !strchr("0123456789%()=#$:/\\.-", *text))
            return FAIL(error, LANGMOL_BAD_FILE,
                        "the conformer has \"%.12s\" where atom %d or a bond should be", text,
                        esmi->atom_count + 1);
        if (length == 0) {
            *out++ = *text++;
            continue;
        }
        if (esmi->atom_count == LANGMOL_MAX_ATOMS)
            return FAIL(error, LANGMOL_BAD_FILE, "it is past the limit of %d atoms", LANGMOL_MAX_ATOMS);
        all_bracketed &= *text == '[';
        out = mempcpy(out, text, length);
        const char *rest = text[length] == '<' ? text + length + 1 : NULL;
        for (int axis = 0; axis < 3 && rest; axis++)
            rest = take_number(&positions[3 * esmi->atom_count + axis], rest, axis < 2 ? ',' : '>');
        esmi->atom_count++;
        if (!rest)
            return FAIL(error, LANGMOL_BAD_FILE, "atom %d needs <x,y,z> in decimals, at \"%.32s\"",
                        esmi->atom_count, text);
        text = rest;
    }
    /* [C] is plain carbon in the bracketed spelling, unless the prompt has a radical there. */
    const char *plain = all_bracketed ? without_brackets(arena, smiles) : smiles;
    esmi->smiles =
        all_bracketed && !strcmp(plain, without_brackets(arena, esmi->prompt)) ? esmi->prompt : plain;
    esmi->positions = positions;
    return LANGMOL_OK;
}

langmol_status esmi_parse(Arena *arena, langmol_esmi *esmi, const char *line, langmol_error *error) {
    const char *conformer = NULL;
    *esmi = (langmol_esmi){0};
    TRY(take_part(arena, &esmi->prompt, &line, SMILES_OPEN, SMILES_CLOSE, error));
    TRY(take_part(arena, &conformer, &line, CONFORMER_OPEN, CONFORMER_CLOSE, error));
    if (strstr(line, CONFORMER_CLOSE))
        return FAIL(error, LANGMOL_BAD_FILE, "it holds more than one sample");
    esmi->title = trimmed_copy(arena, line, line + strlen(line));
    return parse_conformer(arena, esmi, conformer, error);
}

typedef struct {
    const char *line;
    void (*take)(const langmol_esmi *esmi, void *context);
    void *context;
} Reading;

static langmol_status read_task(Arena *arena, void *context, langmol_error *error) {
    const Reading *reading = context;
    langmol_esmi esmi;
    TRY(esmi_parse(arena, &esmi, reading->line, error));
    reading->take(&esmi, reading->context);
    return LANGMOL_OK;
}

langmol_status langmol_esmi_read(const char *line, void (*take)(const langmol_esmi *esmi, void *context),
                                 void *context, langmol_error *error) {
    return arena_run_once(read_task, &(Reading){line, take, context}, error);
}
