/* The LLaMA blocks that the prompt, the decoding step and the refiner share. */
#pragma once

#include "chem/graph.h"
#include "model/weights.h"

/* Keys and values of earlier steps, per block. */
typedef struct {
    Tensor memory[MOST_BLOCKS];
    int used;
} Cache;

/* Without a cache, links name rows of x. With one they name its rows, to which those of x are added. */
Tensor stack_forward(Tape *tape, const Stack *stack, Tensor x, const AttentionLinks *links, Cache *cache);

AttentionLinks *links_new(Arena *arena, int most_queries, size_t most_links);
void links_begin_query(AttentionLinks *links);
void links_add(AttentionLinks *links, int key, int relation);

/* Links each atom to those within `reach` bonds, for graphs whose rows follow one another. */
AttentionLinks *links_of_graphs(Arena *arena, const Graph *const *graphs, int count, bool hydrogens,
                                int reach);
