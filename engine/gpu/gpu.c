/* Loading the driver, once, and remembering how that went. */
#include "gpu/batcher.h"

#include "base/error.h"
#include "base/system.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { LINES_SHARE = 3 }; /* the lines take at most this part of the free memory */
static const size_t MOST_LINE_BYTES = (size_t)4 << 30;

static struct {
    pthread_mutex_t lock;
    bool tried;
    langmol_error outcome;
    Gpu gpu;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static langmol_status unusable(const char *reason, langmol_error *error) {
    return FAIL(error, LANGMOL_BAD_ARGUMENT, "--device cuda: no usable GPU: %s", reason);
}

/* The CUDA library brings in cuBLAS, which is slow to load, so NVIDIA's driver is looked for first. */
static langmol_status load_task(Arena *arena, void *context, langmol_error *error) {
    Gpu *gpu = context;
    const char *path = secure_getenv("LANGMOL_DRIVER");
    if (!path || !*path) {
        if (!dlopen("libcuda.so.1", RTLD_LAZY))
            return unusable("NVIDIA's driver is not installed", error);
        path = path_join(arena, library_folder(arena), "liblangmol-cuda.so");
        if (access(path, F_OK) != 0)
            return unusable("this langmol was built without the CUDA toolkit", error);
    }
    void *library = dlopen(path, RTLD_NOW);
    if (!library || !(gpu->driver = dlsym(library, "langmol_driver")))
        return unusable(dlerror(), error);
    if (gpu->driver->element_count != ELEMENT_COUNT)
        return unusable("the CUDA library belongs to another build of langmol", error);
    return LANGMOL_OK;
}

static langmol_status open_gpu(Gpu *gpu, langmol_error *error) {
    *gpu = (Gpu){.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_run_once(load_task, gpu, error));
    const char *problem = gpu->driver->open(gpu->name);
    const size_t share = problem ? 0 : gpu->driver->free_bytes() / LINES_SHARE / GPU_LINES;
    for (Line *line = gpu->lines; line < gpu->lines + GPU_LINES && !problem; line++)
        problem = stream_open(&line->stream, gpu->driver, share < MOST_LINE_BYTES ? share : MOST_LINE_BYTES);
    if (problem)
        return unusable(problem, error);
    langmol_error check;
    if (gpu_self_check(gpu, &check) != LANGMOL_OK)
        return unusable(gpu->problem ? gpu->problem : check.message, error);
    gpu->tally = (GpuTally){0};
    return LANGMOL_OK;
}

static void close_lines(Gpu *gpu) {
    for (Line *line = gpu->lines; line < gpu->lines + GPU_LINES; line++) {
        stream_close(&line->stream);
        arena_free(&line->arena);
    }
}

langmol_status gpu_choose(Gpu **gpu, langmol_device device, langmol_error *error) {
    *gpu = NULL;
    if (device != LANGMOL_DEVICE_CUDA)
        return LANGMOL_OK;
    pthread_mutex_lock(&process.lock);
    if (!process.tried && (process.outcome.status = open_gpu(&process.gpu, &process.outcome)) != LANGMOL_OK)
        close_lines(&process.gpu);
    process.tried = true;
    pthread_mutex_unlock(&process.lock);
    if (process.outcome.status == LANGMOL_OK)
        *gpu = &process.gpu;
    else if (error)
        *error = process.outcome;
    return process.outcome.status;
}

void gpu_close(void) {
    close_lines(&process.gpu);
    process.tried = false;
}

const Driver *gpu_driver(const Gpu *gpu) {
    return gpu->driver;
}

bool gpu_is_working(const Gpu *gpu) {
    return gpu && !gpu->problem;
}

void gpu_give_up(Gpu *gpu, const char *problem) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&gpu->problem, &none, problem);
}

const char *langmol_gpu_name(langmol_error *error) {
    Gpu *gpu = NULL;
    if (gpu_choose(&gpu, LANGMOL_DEVICE_CUDA, error) != LANGMOL_OK)
        return NULL;
    if (gpu_is_working(gpu))
        return gpu->name;
    error_set(error, LANGMOL_GAVE_UP, "the GPU failed (%s), and the CPU took over", gpu->problem);
    return NULL;
}
