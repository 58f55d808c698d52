#include "model/transformer.h"

#include "model/features.h"

Tensor stack_forward(Tape *tape, const Stack *stack, Tensor x, const AttentionLinks *links, Cache *cache) {
    for (int b = 0; b < stack->count; b++) {
        const Block *block = &stack->blocks[b];
        const ArenaMark mark = arena_mark(tape->arena);
        const Tensor normed = tape_rmsnorm(tape, x, block->attention_norm, 1e-6f);
        if (cache)
            tape->kernels->linear(tensor_row(cache->memory[b], cache->used), normed.data, block->memory.data,
                                  x.rows, x.width, 2 * x.width, false);
        const Tensor memory = cache ? cache->memory[b] : tape_linear(tape, normed, block->memory);
        const Tensor query = tape_linear(tape, normed, block->query);
        x = tape_residual(tape, x, tape_attention(tape, query, memory, block->bias, links), block->output);
        const Tensor raised = tape_linear(tape, tape_rmsnorm(tape, x, block->feed_norm, 1e-6f), block->up);
        x = tape_residual(tape, x, tape_swiglu(tape, raised), block->down);
        if (!tape->recording)
            arena_release(tape->arena, mark);
    }
    if (cache)
        cache->used += x.rows;
    return tape_rmsnorm(tape, x, stack->norm, 1e-6f);
}

AttentionLinks *links_new(Arena *arena, int most_queries, size_t most_links) {
    const AttentionLinks links = {0, NEW(arena, int, most_queries + 1), NEW_UNSET(arena, int, most_links),
                                  NEW_UNSET(arena, int, most_links)};
    return COPY(arena, AttentionLinks, &links, 1);
}

void links_begin_query(AttentionLinks *links) {
    links->start[links->queries + 1] = links->start[links->queries];
    links->queries++;
}

void links_add(AttentionLinks *links, int key, int relation) {
    const int at = links->start[links->queries]++;
    links->key[at] = key;
    links->relation[at] = relation;
}

static int row_count(const Graph *graph, bool hydrogens) {
    return hydrogens ? graph->count : graph->heavy_count;
}

AttentionLinks *links_of_graphs(Arena *arena, const Graph *const *graphs, int count, bool hydrogens,
                                int reach) {
    int rows = 0;
    size_t pairs = 0;
    for (int g = 0; g < count; g++) {
        const int n = row_count(graphs[g], hydrogens);
        rows += n;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                pairs += graph_hops(graphs[g], i, j) <= reach;
    }
    AttentionLinks *links = links_new(arena, rows, pairs);
    for (int g = 0; g < count; g++) {
        const int n = row_count(graphs[g], hydrogens), first = links->queries;
        for (int i = 0; i < n; i++) {
            links_begin_query(links);
            for (int j = 0; j < n; j++)
                if (graph_hops(graphs[g], i, j) <= reach)
                    links_add(links, first + j, relation_of(graphs[g], i, j));
        }
    }
    return links;
}
