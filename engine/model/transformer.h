/* The LLaMA blocks that the prompt, the decoding step, the refiner and text models share. */
#pragma once

#include "chem/graph.h"
#include "model/weights.h"

/* Keys and values of earlier steps, per block. */
typedef struct {
    Tensor memory[MOST_TEXT_BLOCKS];
    int used;
    const Sequences *sequences; /* for a text model: where the rows of x belong */
} Cache;

/* Without a cache, links name rows of x. With one they name its rows, to which those of x are added.
 * A text model always has a cache, and no links. */
Tensor stack_forward(Tape *tape, const Stack *stack, Tensor x, const AttentionLinks *links, Cache *cache);

AttentionLinks *links_new(Arena *arena, int most_queries, size_t most_links);
void links_begin_query(AttentionLinks *links);
void links_add(AttentionLinks *links, int key, int relation);

/* Links each atom to those within `reach` bonds, for graphs whose rows follow one another. */
AttentionLinks *links_of_graphs(Arena *arena, const Graph *const *graphs, int count, bool hydrogens,
                                int reach);
