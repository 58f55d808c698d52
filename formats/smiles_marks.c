#include "smiles_marks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, MOST_ARMS = 4 };

typedef struct {
    int atom;
    int position; /* in the text */
    char bond;    /* as read from this atom outwards */
} Arm;

typedef struct {
    int position, arm_count, turns; /* `turns` counts the @ signs */
    int ring_numbers;
    bool has_hydrogen;
    Arm arms[MOST_ARMS + 1]; /* the last takes any overflow */
} Node;

typedef struct {
    int number, atom, arm;
} OpenRing;

typedef struct {
    Node *nodes;
    int *branches;
    OpenRing *rings;
    int node_count, depth, ring_count, previous;
    char bond;
} Scanner;

static char reversed(char bond) {
    return (char)(bond == '/' ? '\\' : bond == '\\' ? '/' : bond);
}

static int add_arm(Node *node, Arm arm) {
    const int at = node->arm_count < MOST_ARMS ? node->arm_count : MOST_ARMS;
    node->arms[at] = arm;
    node->arm_count++;
    return at;
}

static void scan_atom(Scanner *scanner, int position, int turns) {
    const int atom = scanner->node_count++, previous = scanner->previous;
    scanner->nodes[atom] = (Node){.position = position, .turns = turns};
    if (previous != NONE) {
        add_arm(&scanner->nodes[previous], (Arm){atom, position, scanner->bond});
        add_arm(&scanner->nodes[atom],
                (Arm){previous, scanner->nodes[previous].position, reversed(scanner->bond)});
    }
    scanner->previous = atom;
    scanner->bond = 0;
}

static void scan_ring_number(Scanner *scanner, int position, int number) {
    Node *node = &scanner->nodes[scanner->previous];
    const int arm = add_arm(node, (Arm){NONE, position, scanner->bond});
    scanner->bond = 0;
    node->ring_numbers++;
    for (OpenRing *ring = scanner->rings; ring < scanner->rings + scanner->ring_count; ring++) {
        if (ring->number != number)
            continue;
        Arm *here = &node->arms[arm], *there = &scanner->nodes[ring->atom].arms[ring->arm];
        here->atom = ring->atom;
        there->atom = scanner->previous;
        if (here->bond)
            there->bond = reversed(here->bond);
        else
            here->bond = reversed(there->bond);
        *ring = scanner->rings[--scanner->ring_count];
        return;
    }
    scanner->rings[scanner->ring_count++] = (OpenRing){number, scanner->previous, arm};
}

/* Returns the closing bracket. */
static const char *scan_bracket(Scanner *scanner, const char *at, int position) {
    const char *end = at + strcspn(at, "]"), *mark = memchr(at, '@', (size_t)(end - at));
    int turns = !mark ? 0 : mark[1] == '@' ? 2 : 1;
    if (turns == 1 && (strncmp(mark + 1, "TH", 2) == 0 || strncmp(mark + 1, "AL", 2) == 0))
        turns = mark[3] == '2' ? 2 : 1;
    else if (turns == 1 && isupper((unsigned char)mark[1]) && mark[1] != 'H')
        turns = 0; /* square planar and the like */
    scan_atom(scanner, position, turns);
    scanner->nodes[scanner->previous].has_hydrogen =
        mark && memchr(mark, 'H', (size_t)(end - mark)) && strncmp(mark + 1, "TH", 2) != 0;
    return *end ? end : end - 1;
}

static void scan(Scanner *scanner, const char *smiles) {
    for (const char *at = smiles; *at; at++) {
        const int position = (int)(at - smiles);
        if (*at == '[') {
            at = scan_bracket(scanner, at, position);
        } else if (isalpha((unsigned char)*at) || *at == '*') {
            scan_atom(scanner, position, 0);
            at += strncmp(at, "Cl", 2) == 0 || strncmp(at, "Br", 2) == 0;
        } else if (*at == '(') {
            scanner->branches[scanner->depth++] = scanner->previous;
        } else if (*at == ')') {
            scanner->previous = scanner->depth ? scanner->branches[--scanner->depth] : NONE;
        } else if (*at == '.' || *at == '>') {
            scanner->previous = NONE;
        } else if (*at != '%' && !isdigit((unsigned char)*at)) {
            scanner->bond = *at;
        } else if (scanner->previous != NONE) {
            const bool long_form = at[0] == '%' && at[1] == '(';
            const int most_digits = long_form ? 5 : *at == '%' ? 2 : 1;
            at += long_form ? 2 : *at == '%';
            int number = 0;
            for (int d = 0; d < most_digits && isdigit((unsigned char)*at); d++)
                number = 10 * number + *at++ - '0';
            at -= !(long_form && *at == ')');
            scan_ring_number(scanner, position, number);
        }
    }
}

static bool is_cumulated(const Node *node) {
    return node->arm_count == 2 && node->arms[0].bond == '=' && node->arms[1].bond == '=' &&
           node->arms[0].atom != NONE && node->arms[1].atom != NONE;
}

/* The end of a run of double bonds, with its two other arms; a missing one is unwritten. */
typedef struct {
    int atom, bonds;
    Arm arms[2];
    bool usable;
} End;

static End follow(const Node *nodes, int from, int next) {
    End end = {.atom = next, .bonds = 1};
    for (const int start = from; is_cumulated(&nodes[end.atom]) && end.atom != start; end.bonds++) {
        const int further = nodes[end.atom].arms[nodes[end.atom].arms[0].atom == from].atom;
        from = end.atom;
        end.atom = further;
    }
    const Node *node = &nodes[end.atom];
    end.arms[0] = end.arms[1] = (Arm){SMILES_UNWRITTEN, node->position, 0};
    end.usable = node->arm_count <= 3 && !is_cumulated(node);
    for (int k = 0, count = 0; end.usable && k < node->arm_count && count < 2; k++)
        if (node->arms[k].atom != from)
            end.arms[count++] = node->arms[k];
    return end;
}

static bool mark_centre(langmol_stereo *mark, const Node *nodes, int atom) {
    const Node *node = &nodes[atom];
    const int gaps = MOST_ARMS - node->arm_count;
    if (gaps < 0 || gaps > 1 + node->has_hydrogen)
        return false;
    /* A hydrogen comes straight after the atom that precedes the centre. Toolkits disagree on a lone pair;
     * as in RDKit it comes second, or third beside one ring number if there is no double bond. */
    bool after_ring = node->ring_numbers == 1;
    for (int k = 0; k < node->arm_count; k++)
        after_ring &= node->arms[k].bond != '=';
    const int first_gap = node->has_hydrogen ? node->arms[0].position < node->position : 1 + after_ring;
    *mark = (langmol_stereo){.kind = LANGMOL_ANTICLOCKWISE, .centre = atom};
    for (int k = 0; k < 4; k++)
        mark->atoms[k] = k < first_gap           ? node->arms[k].atom
                         : k >= first_gap + gaps ? node->arms[k - gaps].atom
                                                 : SMILES_UNWRITTEN;
    if (node->turns == 2) {
        const int pair = gaps == 2 && first_gap == 0 ? 2 : 0,
                  other = gaps == 2 ? 3 : 1; /* gaps keep their order */
        const int swapped = mark->atoms[pair];
        mark->atoms[pair] = mark->atoms[other];
        mark->atoms[other] = swapped;
    }
    return true;
}

/* The four substituents count as those of one stretched centre, in the order in which they are written. */
static bool mark_allene(langmol_stereo *mark, const Node *nodes, int atom) {
    const End left = follow(nodes, atom, nodes[atom].arms[0].atom),
              right = follow(nodes, atom, nodes[atom].arms[1].atom);
    const Arm arms[4] = {left.arms[0], left.arms[1], right.arms[0], right.arms[1]};
    bool plus = nodes[atom].turns == 1;
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < i; j++)
            plus ^= arms[j].position > arms[i].position;
    *mark = (langmol_stereo){plus ? LANGMOL_TWIST_PLUS : LANGMOL_TWIST_MINUS,
                             atom,
                             {arms[0].atom, left.atom, right.atom, arms[2].atom}};
    return left.usable && right.usable && (left.bonds + right.bonds) % 2 == 0 &&
           arms[0].atom != SMILES_UNWRITTEN && arms[2].atom != SMILES_UNWRITTEN;
}

static const Arm *slanted_arm(const End *end) {
    for (int k = 0; k < 2 && end->usable; k++)
        if (end->arms[k].bond == '/' || end->arms[k].bond == '\\')
            return &end->arms[k];
    return NULL;
}

static bool mark_double_bond(langmol_stereo *mark, const Node *nodes, int atom, int next) {
    const End near = follow(nodes, next, atom), far = follow(nodes, atom, next);
    const Arm *first = slanted_arm(&near), *second = slanted_arm(&far);
    if (!first || !second || near.atom != atom || far.atom < atom || far.bonds % 2 == 0)
        return false;
    *mark = (langmol_stereo){first->bond == second->bond ? LANGMOL_CIS : LANGMOL_TRANS,
                             atom,
                             {first->atom, atom, far.atom, second->atom}};
    return true;
}

int smiles_marks(langmol_stereo *marks, const char *smiles) {
    if (!strpbrk(smiles, "@/\\"))
        return 0;
    const size_t length = strlen(smiles);
    Scanner scanner = {.nodes = calloc(length, sizeof(Node)),
                       .branches = calloc(length, sizeof(int)),
                       .rings = calloc(length, sizeof(OpenRing)),
                       .previous = NONE};
    int count = scanner.nodes && scanner.branches && scanner.rings ? 0 : -1;
    if (count == 0)
        scan(&scanner, smiles);
    for (int atom = 0; atom < scanner.node_count; atom++) {
        const Node *node = &scanner.nodes[atom];
        if (node->turns)
            count += (is_cumulated(node) ? mark_allene : mark_centre)(&marks[count], scanner.nodes, atom);
        for (int k = 0; k < node->arm_count && node->arm_count <= 3; k++)
            if (node->arms[k].bond == '=' && node->arms[k].atom != NONE)
                count += mark_double_bond(&marks[count], scanner.nodes, atom, node->arms[k].atom);
    }
    free(scanner.nodes);
    free(scanner.branches);
    free(scanner.rings);
    return count;
}
