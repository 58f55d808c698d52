/* Runs numbered jobs on several threads, each with an arena of its own. */
#pragma once

#include "base/arena.h"

typedef struct {
    int size;
    Arena *arenas;
} Crew;

typedef void (*Job)(Arena *arena, int worker, int index, void *context);

langmol_status crew_run(const Crew *crew, int job_count, Job job, void *context, langmol_error *error);
