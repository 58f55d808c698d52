/* Scratch memory that is freed all at once. Running out unwinds to arena_run, so that
 * code which keeps everything in an arena has no allocation to check and nothing to clean up. */
#pragma once

#include "langmol.h"

#include <setjmp.h>

typedef struct Chunk Chunk;

typedef struct {
    Chunk *top, *spare;
    size_t used;        /* of the top chunk */
    size_t held;        /* in all chunks */
    size_t limit;       /* on `held`, or 0 */
    size_t device_used; /* of a tape's stream, whose memory is released with the arena's */
    jmp_buf *unwind;
} Arena;

typedef struct {
    Chunk *top;
    size_t used, device_used;
} ArenaMark;

typedef langmol_status (*ArenaTask)(Arena *arena, void *context, langmol_error *error);

/* Runs a task, then releases what it allocated. */
langmol_status arena_run(Arena *arena, ArenaTask task, void *context, langmol_error *error);
/* The same with an arena that lasts for this call. */
langmol_status arena_run_once(ArenaTask task, void *context, langmol_error *error);
void arena_free(Arena *arena);

__attribute__((returns_nonnull)) void *arena_allocate(Arena *arena, size_t bytes);
__attribute__((returns_nonnull)) void *arena_zeroed(Arena *arena, size_t bytes);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *source, size_t bytes);
/* Unwinds to arena_run, as when memory runs out. */
__attribute__((noreturn)) void arena_give_up(Arena *arena);
ArenaMark arena_mark(const Arena *arena);
void arena_release(Arena *arena, ArenaMark mark);

#define NEW(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (size_t)(count)))
#define NEW_UNSET(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))
#define COPY(arena, type, source, count) ((type *)arena_copy(arena, source, sizeof(type) * (size_t)(count)))
