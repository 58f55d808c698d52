/* The crew's work on a GPU. Each worker has a stream and a gradient there; the optimiser stays on the host.
 * Without a GPU these do what the plain crew does. */
#pragma once

#include "train/course.h"
#include "train/crew.h"

enum { MOST_GPU_WORKERS = 8 };

typedef struct {
    int size; /* 0 without a GPU */
    size_t floats;
    const Driver *driver;
    float *arrays; /* on the device: the values, then each worker's gradient */
    Stream streams[MOST_GPU_WORKERS];
    const void *models[MOST_GPU_WORKERS];
} GpuCrew;

/* `gpu` starts zeroed, and has to be closed whatever happens. */
langmol_status gpu_crew_open(Arena *arena, GpuCrew *gpu, const Course *course, const Crew *crew,
                             langmol_device device, langmol_error *error);
void gpu_crew_close(GpuCrew *gpu);

/* Moves a job's tape to the worker's stream, and returns the model to use in place of the host's. */
const void *gpu_crew_join(GpuCrew *gpu, int worker, Tape *tape, const void *model);
/* crew_run for jobs that join, with these values. The sum of their gradients replaces `gradient`, unless that
 * is NULL. */
langmol_status gpu_crew_run(GpuCrew *gpu, const Crew *crew, const float *values, float *gradient,
                            int job_count, Job job, void *context, langmol_error *error);
