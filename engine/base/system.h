/* What the engine asks of the operating system: files, the clock and cores. */
#pragma once

#include "base/arena.h"

#include <semaphore.h>

typedef struct {
    const void *data;
    size_t size;
} Bytes;

/* Valid until file_unmap. */
langmol_status file_map(Bytes *file, const char *path, langmol_error *error);
void file_unmap(Bytes file);

/* Readers see the old file or the whole new one, even after a crash. */
langmol_status file_replace(const char *path, const Bytes *parts, int count, langmol_error *error);
langmol_status folder_create(const char *path, langmol_error *error);
char *path_join(Arena *arena, const char *folder, const char *name);
/* The one that this library lies in, so that an installation can be moved. */
char *library_folder(Arena *arena);

double clock_seconds(void);
/* `wanted`, or for LANGMOL_AUTO the cores that this process may use. */
int thread_count(int wanted);
/* sem_wait, whatever signals come. */
void semaphore_take(sem_t *semaphore);
