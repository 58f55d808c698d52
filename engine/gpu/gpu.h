/* The process's GPU. Threads that each build a molecule hand it jobs, and it runs all the like ones that are
 * waiting as one batch (docs/gpu.md). */
#pragma once

#include "model/tape.h"

#include <semaphore.h>

enum {
    FEWEST_PARAMETERS_FOR_GPU = 10000000
}; /* for `auto`: a smaller model's step is mostly launches and waits */

/* NULL unless `device` is CUDA. The first such call loads the driver and checks it against the CPU. */
langmol_status gpu_choose(Gpu **gpu, langmol_device device, langmol_error *error);
/* Forgets the GPU, while nothing uses it, so that the next gpu_choose starts afresh. */
void gpu_close(void);
const Driver *gpu_driver(const Gpu *gpu);
/* False for NULL, and from the device's first error on. */
bool gpu_is_working(const Gpu *gpu);
void gpu_give_up(Gpu *gpu, const char *problem);

typedef struct {
    /* Leaves the requests' inputs as they were if the tape has failed. */
    void (*run)(Tape *tape, void *const *requests, int count);
    const void *shared; /* what the requests of a batch must have in common */
    void *request;
    size_t bytes; /* about how much of the device's memory it needs */
} GpuJob;

/* The most bytes that a job may ask for. */
size_t gpu_job_room(const Gpu *gpu);
/* Waits for the job. Returns false if it was not done, and then the caller does it on the CPU. */
bool gpu_submit(Gpu *gpu, GpuJob job);
/* Says that this thread holds one of these cores, which it then lends out while it waits for a job. */
void gpu_share_cores(sem_t *cores);

typedef struct {
    long jobs, batches, refused;
} GpuTally;

GpuTally gpu_tally(Gpu *gpu);
