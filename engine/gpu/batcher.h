/* What the files of the GPU share. */
#pragma once

#include "gpu/gpu.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    GPU_LINES = 4
}; /* batches under way at once, so that copies and the host's part overlap the kernels */

typedef struct {
    Stream stream;
    Arena arena;
    bool busy;
} Line;

typedef struct Ticket Ticket;

struct Gpu {
    const Driver *driver;
    char name[DEVICE_NAME_BYTES];
    const char *_Atomic problem;
    pthread_mutex_t lock; /* of the rest */
    Line lines[GPU_LINES];
    Ticket *waiting; /* oldest first */
    GpuTally tally;
};

/* Decodes, polishes and compares a small molecule's conformers here and there. */
langmol_status gpu_self_check(Gpu *gpu, langmol_error *error);
