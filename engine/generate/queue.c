/* A ring of molecules: the caller fills it, workers take the oldest that is waiting, and the caller empties
 * it in order. With a GPU there are many more workers than cores, since most wait for it at any time. */
#include "generate/generate.h"

#include "base/error.h"
#include "base/system.h"
#include "gpu/gpu.h"
#include "model/model.h"
#include "text/text_model.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SLOTS_PER_THREAD = 8,       /* so that one slow molecule leaves the other threads something to do */
    MOST_IDLE_BYTES = 48 << 20, /* of scratch memory that a thread keeps after a large molecule */
    GPU_WORKERS_PER_THREAD = 32,
    FEWEST_GPU_WORKERS = 64,
    MOST_GPU_WORKERS = 512,
    SLOTS_PER_GPU_WORKER = 2,
    /* Opening a GPU costs about what these conformers do. With few for each molecule it has little to do. */
    CONFORMERS_BEFORE_GPU = 50000,
    FEWEST_CONFORMERS_FOR_GPU = 10
};

typedef struct {
    const langmol_molecule *molecule;
    langmol_device device;
    langmol_ensemble ensemble;
    langmol_error error;
    bool done;
} Slot;

struct langmol_queue {
    const langmol_model *model;
    langmol_options options;
    pthread_mutex_t lock;
    pthread_cond_t work_waiting, oldest_done;
    sem_t cores;
    size_t pushed, started, popped;
    size_t capacity, slot_count; /* the first grows to the second when the GPU is taken */
    langmol_device device;       /* of the next molecule; AUTO while that is undecided */
    bool closing;
    Arena arena; /* for when there are no workers */
    int most_workers, gpu_workers, worker_count;
    pthread_t *workers;
    Slot slots[];
};

/* Called with the lock held, which it lets go while it works. */
static void build_next(langmol_queue *queue, Arena *arena) {
    const size_t ticket = queue->started++;
    Slot *slot = &queue->slots[ticket % queue->slot_count];
    pthread_mutex_unlock(&queue->lock);
    langmol_options options = queue->options;
    options.device = slot->device;
    semaphore_take(&queue->cores);
    gpu_share_cores(&queue->cores);
    slot->error.status =
        generate_in(arena, &slot->ensemble, queue->model, slot->molecule, &options, &slot->error);
    gpu_share_cores(NULL);
    sem_post(&queue->cores);
    if (arena->held > MOST_IDLE_BYTES)
        arena_free(arena);
    pthread_mutex_lock(&queue->lock);
    slot->done = true;
    if (ticket == queue->popped)
        pthread_cond_signal(&queue->oldest_done);
}

static void *work(void *context) {
    langmol_queue *queue = context;
    Arena arena = {0};
    pthread_mutex_lock(&queue->lock);
    while (!queue->closing) {
        if (queue->started < queue->pushed)
            build_next(queue, &arena);
        else
            pthread_cond_wait(&queue->work_waiting, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    arena_free(&arena);
    return NULL;
}

static void take_gpu(langmol_queue *queue) {
    queue->device = LANGMOL_DEVICE_CUDA;
    queue->most_workers = queue->gpu_workers;
    queue->capacity = queue->slot_count;
}

/* Counting work, not time, makes the switch fall on the same molecule in every run. */
static void consider_gpu(langmol_queue *queue) {
    const int conformers = queue->options.conformers;
    const bool pays =
        queue->model->text
            ? queue->model->text->description.shape.size >= FEWEST_PARAMETERS_FOR_GPU
            : conformers >= FEWEST_CONFORMERS_FOR_GPU && queue->pushed * conformers >= CONFORMERS_BEFORE_GPU;
    if (!pays)
        return;
    queue->device = LANGMOL_DEVICE_CPU;
    if (langmol_gpu_name(NULL))
        take_gpu(queue);
}

langmol_status langmol_queue_open(langmol_queue **opened, const langmol_model *model,
                                  const langmol_options *options, langmol_error *error) {
    *opened = NULL;
    TRY(options_validate(options, error));
    Gpu *gpu = NULL;
    TRY(gpu_choose(&gpu, options->device, error));
    const int threads = thread_count(options->threads);
    const int gpu_workers =
        max_int(threads, clamp_int(threads * GPU_WORKERS_PER_THREAD, FEWEST_GPU_WORKERS, MOST_GPU_WORKERS));
    const size_t slot_count = (size_t)max_int(threads * SLOTS_PER_THREAD, gpu_workers * SLOTS_PER_GPU_WORKER);
    langmol_queue *queue =
        calloc(1, sizeof *queue + slot_count * sizeof(Slot) + (size_t)gpu_workers * sizeof(pthread_t));
    if (!queue)
        return FAIL_NO_MEMORY(error);
    *queue = (langmol_queue){.model = model,
                             .options = *options,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .work_waiting = PTHREAD_COND_INITIALIZER,
                             .oldest_done = PTHREAD_COND_INITIALIZER,
                             .capacity = threads == 1 ? 1 : (size_t)threads * SLOTS_PER_THREAD,
                             .slot_count = slot_count,
                             .device = options->device,
                             .most_workers = threads == 1 ? 0 : threads,
                             .gpu_workers = gpu_workers,
                             .workers = (pthread_t *)(queue->slots + slot_count)};
    sem_init(&queue->cores, 0, (unsigned)threads);
    if (gpu)
        take_gpu(queue);
    *opened = queue;
    return LANGMOL_OK;
}

bool langmol_queue_is_full(const langmol_queue *queue) {
    return queue->pushed - queue->popped == queue->capacity;
}

langmol_status langmol_queue_push(langmol_queue *queue, const langmol_molecule *molecule,
                                  langmol_error *error) {
    if (langmol_queue_is_full(queue))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "the queue is full");
    if (queue->device == LANGMOL_DEVICE_AUTO)
        consider_gpu(queue);
    pthread_mutex_lock(&queue->lock);
    queue->slots[queue->pushed++ % queue->slot_count] = (Slot){.molecule = molecule, .device = queue->device};
    pthread_cond_signal(&queue->work_waiting);
    pthread_mutex_unlock(&queue->lock);
    if (queue->worker_count < queue->most_workers &&
        pthread_create(&queue->workers[queue->worker_count], NULL, work, queue) == 0)
        queue->worker_count++;
    return LANGMOL_OK;
}

langmol_status langmol_queue_pop(langmol_queue *queue, langmol_ensemble *ensemble, langmol_error *error) {
    *ensemble = (langmol_ensemble){0};
    if (queue->popped == queue->pushed)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "the queue is empty");
    const Slot *slot = &queue->slots[queue->popped % queue->slot_count];
    pthread_mutex_lock(&queue->lock);
    while (!slot->done) {
        if (queue->worker_count == 0)
            build_next(queue, &queue->arena);
        else
            pthread_cond_wait(&queue->oldest_done, &queue->lock);
    }
    queue->popped++;
    pthread_mutex_unlock(&queue->lock);
    *ensemble = slot->ensemble;
    if (error && slot->error.status != LANGMOL_OK)
        *error = slot->error;
    return slot->error.status;
}

void langmol_queue_close(langmol_queue *queue) {
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    pthread_cond_broadcast(&queue->work_waiting);
    pthread_mutex_unlock(&queue->lock);
    for (int w = 0; w < queue->worker_count; w++)
        pthread_join(queue->workers[w], NULL);
    for (; queue->popped < queue->pushed; queue->popped++)
        langmol_ensemble_free(&queue->slots[queue->popped % queue->slot_count].ensemble);
    arena_free(&queue->arena);
    sem_destroy(&queue->cores);
    free(queue);
}
