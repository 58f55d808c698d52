#include "base/arena.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 }; /* a block per allocation lets the sanitizer see overruns */
#else
enum { CHUNK_BYTES = 1 << 20 };
#endif
enum { ALIGNMENT = 64 };

struct Chunk {
    Chunk *next;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

static void drop_spares(Arena *arena) {
    while (arena->spare) {
        Chunk *chunk = arena->spare;
        arena->spare = chunk->next;
        arena->held -= chunk->size;
        free(chunk);
    }
}

void arena_give_up(Arena *arena) {
    longjmp(*arena->unwind, 1);
}

static Chunk *take_chunk(Arena *arena, size_t bytes) {
    for (Chunk **link = &arena->spare; *link; link = &(*link)->next) {
        Chunk *chunk = *link;
        if (chunk->size >= bytes && CHUNK_BYTES > 0) {
            *link = chunk->next;
            return chunk;
        }
    }
    drop_spares(arena); /* none fits, and keeping them would let memory creep up */
    const size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    void *block = NULL;
    if ((arena->limit && arena->held + size > arena->limit) ||
        posix_memalign(&block, ALIGNMENT, sizeof(Chunk) + size) != 0)
        arena_give_up(arena);
    Chunk *chunk = block;
    chunk->size = size;
    arena->held += size;
    return chunk;
}

void *arena_allocate(Arena *arena, size_t bytes) {
    size_t start = (arena->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->top || start + bytes > arena->top->size) {
        Chunk *chunk = take_chunk(arena, bytes);
        chunk->next = arena->top;
        arena->top = chunk;
        start = 0;
    }
    arena->used = start + bytes;
    return arena->top->bytes + start;
}

void *arena_zeroed(Arena *arena, size_t bytes) {
    return memset(arena_allocate(arena, bytes), 0, bytes);
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
    return memcpy(arena_allocate(arena, bytes), source, bytes);
}

ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->top, arena->used, arena->device_used};
}

void arena_release(Arena *arena, ArenaMark mark) {
    while (arena->top != mark.top) {
        Chunk *chunk = arena->top;
        arena->top = chunk->next;
        chunk->next = arena->spare;
        arena->spare = chunk;
    }
    arena->used = mark.used;
    arena->device_used = mark.device_used;
}

void arena_free(Arena *arena) {
    arena_release(arena, (ArenaMark){0});
    drop_spares(arena);
}

static langmol_status run_guarded(Arena *arena, ArenaTask task, void *context, langmol_error *error) {
    if (setjmp(*arena->unwind))
        return FAIL_NO_MEMORY(error);
    return task(arena, context, error);
}

langmol_status arena_run(Arena *arena, ArenaTask task, void *context, langmol_error *error) {
    jmp_buf unwind, *outer = arena->unwind;
    arena->unwind = &unwind;
    const ArenaMark mark = arena_mark(arena);
    const langmol_status status = run_guarded(arena, task, context, error);
    arena->unwind = outer;
    arena_release(arena, mark);
    return status;
}

langmol_status arena_run_once(ArenaTask task, void *context, langmol_error *error) {
    Arena arena = {0};
    const langmol_status status = arena_run(&arena, task, context, error);
    arena_free(&arena);
    return status;
}
