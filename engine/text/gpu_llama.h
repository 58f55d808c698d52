/* A text model's copy on the GPU, in float32. It is made when a job first needs it. */
#pragma once

#include "text/folder.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    Arena arena;
    const Driver *driver;
    DeviceMemory memory;
    const Llama *llama;
} GpuLlama;

/* Lets the tape's stream use the copy. Without room for it, returns NULL and fails the stream. */
const Llama *gpu_llama_join(GpuLlama *copy, Tape *tape, const LlamaShape *shape, const Shards *shards);
void gpu_llama_free(GpuLlama *copy);
