/* The tokens that constrained decoding allows: the molecule's own text, with numbers to fill in. Each part
 * is allowed only as the tokenizer would cut it, since a model has seen no other way. */
#pragma once

#include "text/bpe.h"
#include "text/esmi.h"

/* A tree of the ways to write one part. */
typedef struct Node {
    int token, column; /* the second is the token's place in the short list */
    bool ends;
    struct Node *child, *sibling;
} Node;

/* What all molecules share. */
typedef struct {
    const Node *whole, *fraction; /* the first is up to two digits and the point */
    Tokens listed;
    int fewest, most; /* tokens in a number */
} Numerals;

typedef struct {
    int part_count;
    const Node *
        *parts;       /* for each number, what leads up to it with or without a sign, and its two numerals */
    Tokens listed;    /* every token that is ever allowed */
    int fewest, most; /* tokens up to the last digit */
} Grammar;

typedef struct {
    int part;
    const Node *node;
} Cursor;

/* Returns false if the tokenizer joins digits to what stands beside them. */
bool numerals_build(Arena *arena, Numerals *numerals, const Bpe *bpe, int decimals);
Grammar grammar_build(Arena *arena, const Numerals *numerals, const Bpe *bpe, const Outline *outline);

static inline Cursor grammar_start(const Grammar *grammar) {
    return (Cursor){0, grammar->parts[0]};
}
/* Lists where each allowed token leads, and returns how many there are; 0 after the last digit.
 * `ways` has room for twice the listed tokens. */
int grammar_ways(Cursor *ways, const Grammar *grammar, Cursor cursor);
