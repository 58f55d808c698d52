#include "model/transformer.h"

#include "model/features.h"
#include "model/text_tape.h"

static Tensor normalise(Tape *tape, const Stack *stack, Tensor x, Tensor gain) {
    return tape_rmsnorm(tape, x, gain, stack->heads ? stack->epsilon : 1e-6f);
}

static Tensor attend_by_links(Tape *tape, const Block *block, Tensor x, const AttentionLinks *links,
                              const Cache *cache, int b) {
    if (cache)
        tape->kernels->linear(tensor_row(cache->memory[b], cache->used), x.data, block->memory.data, x.rows,
                              x.width, 2 * x.width, false);
    const Tensor memory = cache ? cache->memory[b] : tape_linear(tape, x, block->memory);
    return tape_attention(tape, tape_linear(tape, x, block->query), memory, block->bias, links);
}

static Tensor attend_in_order(Tape *tape, const Stack *stack, Tensor x, const Cache *cache, int b) {
    const Projections *text = stack->blocks[b].text;
    const Tensor query = tape_project(tape, x, &text->query), memory = tape_project(tape, x, &text->memory);
    return tape_causal_attention(tape, query, memory, cache->memory[b], stack->heads, cache->sequences);
}

Tensor stack_forward(Tape *tape, const Stack *stack, Tensor x, const AttentionLinks *links, Cache *cache) {
    for (int b = 0; b < stack->count; b++) {
        const Block *block = &stack->blocks[b];
        const Projections *text = block->text;
        const ArenaMark mark = arena_mark(tape->arena);
        Tensor branch = normalise(tape, stack, x, block->attention_norm);
        branch = text ? attend_in_order(tape, stack, branch, cache, b)
                      : attend_by_links(tape, block, branch, links, cache, b);
        x = text ? tape_projected_residual(tape, x, branch, &text->output)
                 : tape_residual(tape, x, branch, block->output);
        branch = normalise(tape, stack, x, block->feed_norm);
        branch = tape_swiglu(tape, text ? tape_project(tape, branch, &text->up)
                                        : tape_linear(tape, branch, block->up));
        x = text ? tape_projected_residual(tape, x, branch, &text->down)
                 : tape_residual(tape, x, branch, block->down);
        if (!tape->recording)
            arena_release(tape->arena, mark);
    }
    if (cache)
        cache->used += x.rows;
    return normalise(tape, stack, x, stack->norm);
}

AttentionLinks *links_new(Arena *arena, int most_queries, size_t most_links) {
    const AttentionLinks links = {0, NEW(arena, int, most_queries + 1), NEW_UNSET(arena, int, most_links),
                                  NEW_UNSET(arena, int, most_links), 0};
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
