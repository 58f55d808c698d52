#include "text/grammar.h"

#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

enum { WHOLES = 100, NUMERAL_CHARACTERS = 3 * WHOLES + 10000 * ESMI_DECIMALS };

typedef struct {
    Arena *arena;
    const Bpe *bpe;
    Tokens *listed;
    int fewest, most; /* tokens in the texts added to the latest tree */
} Grower;

static Node *tree_new(Grower *grower) {
    grower->fewest = INT32_MAX;
    grower->most = 0;
    return NEW(grower->arena, Node, 1);
}

static int column_of(Tokens *listed, int token) {
    int column = listed->count - 1;
    while (column >= 0 && listed->ids[column] != token)
        column--;
    if (column < 0)
        listed->ids[column = listed->count++] = token;
    return column;
}

static void tree_add(Grower *grower, Node *node, const char *text) {
    const Tokens tokens = bpe_encode(grower->arena, grower->bpe, text, false);
    for (const int *token = tokens.ids; token < tokens.ids + tokens.count; token++) {
        Node *child = node->child;
        while (child && child->token != *token)
            child = child->sibling;
        if (!child) {
            const Node fresh = {*token, column_of(grower->listed, *token), false, NULL, node->child};
            child = node->child = COPY(grower->arena, Node, &fresh, 1);
        }
        node = child;
    }
    node->ends = true;
    grower->fewest = min_int(grower->fewest, tokens.count);
    grower->most = max_int(grower->most, tokens.count);
}

static bool cuts_at_digits(Arena *arena, const Bpe *bpe) {
    static const char *const parts[] = {"C<", "0.",  "1000", ",-",    "1.", "2345",
                                        ",",  "10.", "0000", ">1c<-", "2."};
    char text[64], *end = text;
    for (int p = 0; p < COUNT_OF(parts); p++)
        end = stpcpy(end, parts[p]);
    Tokens rest = bpe_encode(arena, bpe, text, false);
    for (int p = 0; p < COUNT_OF(parts); p++) {
        const Tokens own = bpe_encode(arena, bpe, parts[p], false);
        if (own.count > rest.count || memcmp(own.ids, rest.ids, sizeof(int) * own.count) != 0)
            return false;
        rest = (Tokens){rest.count - own.count, rest.ids + own.count};
    }
    return true;
}

bool numerals_build(Arena *arena, Numerals *numerals, const Bpe *bpe, int decimals) {
    *numerals = (Numerals){.listed = {0, NEW_UNSET(arena, int, NUMERAL_CHARACTERS)}};
    Grower grower = {.arena = arena, .bpe = bpe, .listed = &numerals->listed};
    char text[16];
    for (int fractional = 0; fractional < 2; fractional++) {
        Node *tree = tree_new(&grower);
        for (int value = 0, end = fractional ? (int)lrint(pow(10, decimals)) : WHOLES; value < end; value++) {
            snprintf(text, sizeof text, fractional ? "%0*d" : "%0*d.", fractional ? decimals : 1, value);
            tree_add(&grower, tree, text);
        }
        *(fractional ? &numerals->fraction : &numerals->whole) = tree;
        numerals->fewest += grower.fewest;
        numerals->most += grower.most;
    }
    return cuts_at_digits(arena, bpe);
}

Grammar grammar_build(Arena *arena, const Numerals *numerals, const Bpe *bpe, const Outline *outline) {
    const int numbers = 3 * outline->atom_count;
    size_t room = (size_t)numerals->listed.count + 3;
    for (int i = 0; i < outline->atom_count; i++)
        room += 2 * strlen(outline->pieces[i]) + 1;
    Grammar grammar = {3 * numbers,
                       NEW_UNSET(arena, const Node *, 3 * numbers),
                       {numerals->listed.count, NEW_UNSET(arena, int, room)},
                       numbers * numerals->fewest,
                       numbers * numerals->most};
    memcpy(grammar.listed.ids, numerals->listed.ids, sizeof(int) * numerals->listed.count);
    Grower grower = {.arena = arena, .bpe = bpe, .listed = &grammar.listed};
    for (int n = 0; n < numbers; n++) {
        const char *lead = n % 3 ? "," : outline->pieces[n / 3];
        char *negative = NEW_UNSET(arena, char, strlen(lead) + 2);
        sprintf(negative, "%s-", lead);
        Node *tree = tree_new(&grower);
        tree_add(&grower, tree, lead);
        tree_add(&grower, tree, negative);
        grammar.fewest += grower.fewest;
        grammar.most += grower.most;
        grammar.parts[3 * n] = tree;
        grammar.parts[3 * n + 1] = numerals->whole;
        grammar.parts[3 * n + 2] = numerals->fraction;
    }
    return grammar;
}

int grammar_ways(Cursor *ways, const Grammar *grammar, Cursor cursor) {
    int count = 0;
    for (const Node *next = cursor.node->child; next; next = next->sibling)
        ways[count++] = (Cursor){cursor.part, next};
    if (cursor.node->ends && cursor.part + 1 < grammar->part_count)
        for (const Node *next = grammar->parts[cursor.part + 1]->child; next; next = next->sibling)
            ways[count++] = (Cursor){cursor.part + 1, next};
    return count;
}
