#include "train/gpu_crew.h"

#include "base/error.h"
#include "gpu/gpu.h"

enum {
    ACTIVATIONS_PER_PARAMETER = 8, /* the room that a worker is taken to need, in floats */
    ARRAY_ALIGNMENT = 64
};
static const double MEMORY_SHARE = 0.8; /* cuBLAS takes some of the rest */
static const size_t LEAST_SCRATCH = (size_t)512 << 20;

static size_t stride_of(const GpuCrew *gpu) {
    return (gpu->floats + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
}

static float *gradient_of(const GpuCrew *gpu, int worker) {
    return gpu->arrays + (worker + 1) * stride_of(gpu);
}

langmol_status gpu_crew_open(Arena *arena, GpuCrew *gpu, const Course *course, const Crew *crew,
                             langmol_device device, langmol_error *error) {
    if (device == LANGMOL_DEVICE_AUTO && course->size >= FEWEST_PARAMETERS_FOR_GPU && langmol_gpu_name(NULL))
        device = LANGMOL_DEVICE_CUDA;
    Gpu *chosen = NULL;
    TRY(gpu_choose(&chosen, device, error));
    if (!chosen)
        return LANGMOL_OK;
    *gpu = (GpuCrew){.floats = course->size, .driver = gpu_driver(chosen)};
    const size_t room = (size_t)(MEMORY_SHARE * (double)gpu->driver->free_bytes()),
                 array = sizeof(float) * stride_of(gpu);
    const int workers = clamp_int((int)(room / (LEAST_SCRATCH + array * (ACTIVATIONS_PER_PARAMETER + 2))), 1,
                                  min_int(crew->size, MOST_GPU_WORKERS));
    const size_t arrays = array * (workers + 1);
    if (arrays >= room || !(gpu->arrays = gpu->driver->allocate(arrays, false)))
        return FAIL(error, LANGMOL_NO_MEMORY,
                    "the model does not fit in the GPU's free memory; use --device cpu");
    while (gpu->size < workers) {
        const int w = gpu->size++;
        Stream *stream = &gpu->streams[w];
        if (stream_open(stream, gpu->driver, (room - arrays) / workers))
            return FAIL(error, LANGMOL_GAVE_UP, "the GPU failed: %s", stream->problem);
        stream->weights = (DeviceMemory){(char *)gpu->arrays, arrays};
        stream_zero(stream, gradient_of(gpu, w), array);
        stream_wait(stream);
        gpu->models[w] = course->bind(arena, course, gpu->arrays, gradient_of(gpu, w));
    }
    return LANGMOL_OK;
}

void gpu_crew_close(GpuCrew *gpu) {
    for (int w = 0; w < gpu->size; w++)
        stream_close(&gpu->streams[w]);
    if (gpu->arrays)
        gpu->driver->release(gpu->arrays, false);
}

const void *gpu_crew_join(GpuCrew *gpu, int worker, Tape *tape, const void *model) {
    if (gpu->size == 0)
        return model;
    tape->stream = &gpu->streams[worker];
    tape->kernels = stream_bind(tape->stream);
    return gpu->models[worker];
}

/* Streams do not wait for each other, so this comes between their turns at the arrays that they share. */
static langmol_status wait_for_all(GpuCrew *gpu, langmol_error *error) {
    for (Stream *stream = gpu->streams; stream < gpu->streams + gpu->size; stream++) {
        stream_wait(stream);
        if (stream->problem)
            return FAIL(error, LANGMOL_GAVE_UP,
                        "the GPU failed: %s; the same command resumes from the last checkpoint",
                        stream->problem);
    }
    return LANGMOL_OK;
}

langmol_status gpu_crew_run(GpuCrew *gpu, const Crew *crew, const float *values, float *gradient,
                            int job_count, Job job, void *context, langmol_error *error) {
    if (gpu->size == 0 || job_count == 0)
        return crew_run(crew, job_count, job, context, error);
    Stream *first = &gpu->streams[0];
    const size_t bytes = sizeof(float) * gpu->floats;
    stream_upload(first, gpu->arrays, values, bytes);
    TRY(wait_for_all(gpu, error));
    if (crew_run(&(Crew){gpu->size, crew->arenas}, job_count, job, context, NULL) != LANGMOL_OK)
        return FAIL(error, LANGMOL_NO_MEMORY, "out of memory, on the GPU or the host; try fewer --threads");
    TRY(wait_for_all(gpu, error));
    if (!gradient)
        return LANGMOL_OK;
    for (int w = 1; w < gpu->size; w++)
        stream_bind(first)->add(gradient_of(gpu, 0), gradient_of(gpu, w), 1, gpu->floats);
    stream_download(first, gradient, gradient_of(gpu, 0), bytes);
    stream_zero(first, gradient_of(gpu, 0), sizeof(float) * stride_of(gpu) * gpu->size);
    return wait_for_all(gpu, error);
}
