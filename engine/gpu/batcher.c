/* There is no thread for the GPU. One that finds a line free leads a batch of the waiting jobs on it, wakes
 * their threads, and hands the line to the oldest job that is left. */
#include "gpu/batcher.h"

#include "base/system.h"

enum {
    MOST_JOBS = 512,
    JOB_OVERHEAD = 16 << 10, /* bytes of alignment and short lists */
    SPARE_SHARE = 4          /* of a line's memory, for weights and for estimates that fall short */
};

struct Ticket {
    GpuJob job;
    Ticket *next;
    sem_t woken;
    Line *line; /* if its thread has to lead */
    bool done;
};

typedef struct {
    Line *line;
    int count;
    Ticket *tickets[MOST_JOBS];
    void *requests[MOST_JOBS];
} Batch;

static _Thread_local sem_t *shared_cores;

void gpu_share_cores(sem_t *cores) {
    shared_cores = cores;
}

size_t gpu_job_room(const Gpu *gpu) {
    const size_t size = gpu->lines[0].stream.scratch.size, room = size - size / SPARE_SHARE;
    return room > JOB_OVERHEAD ? room - JOB_OVERHEAD : 0;
}

static size_t need_of(GpuJob job) {
    return job.bytes + JOB_OVERHEAD;
}

static void gather_batch(Gpu *gpu, Batch *batch, Ticket *leader) {
    size_t room = gpu_job_room(gpu) - leader->job.bytes;
    batch->tickets[batch->count++] = leader;
    for (Ticket **link = &gpu->waiting; *link && batch->count < MOST_JOBS;) {
        Ticket *ticket = *link;
        if (ticket->job.run == leader->job.run && ticket->job.shared == leader->job.shared &&
            need_of(ticket->job) <= room) {
            room -= need_of(ticket->job);
            batch->tickets[batch->count++] = ticket;
            *link = ticket->next;
        } else {
            link = &ticket->next;
        }
    }
    for (int t = 0; t < batch->count; t++)
        batch->requests[t] = batch->tickets[t]->job.request;
}

static langmol_status batch_task(Arena *arena, void *context, langmol_error *error) {
    (void)error;
    Batch *batch = context;
    Stream *stream = &batch->line->stream;
    stream->weights = (DeviceMemory){0};
    Tape tape = {.arena = arena, .kernels = stream_bind(stream), .stream = stream};
    batch->tickets[0]->job.run(&tape, batch->requests, batch->count);
    return LANGMOL_OK;
}

static void pass_on(Gpu *gpu, Line *line) {
    Ticket *oldest = gpu->waiting;
    line->busy = oldest != NULL;
    if (oldest) {
        gpu->waiting = oldest->next;
        oldest->line = line;
        sem_post(&oldest->woken);
    }
}

static void lead(Gpu *gpu, Ticket *leader) {
    Line *line = leader->line;
    Batch batch = {.line = line};
    pthread_mutex_lock(&gpu->lock);
    gather_batch(gpu, &batch, leader);
    pthread_mutex_unlock(&gpu->lock);

    const bool ran = gpu_is_working(gpu) && arena_run(&line->arena, batch_task, &batch, NULL) == LANGMOL_OK;
    if (line->stream.problem)
        gpu_give_up(gpu, line->stream.problem);
    leader->done = ran && !line->stream.problem;

    pthread_mutex_lock(&gpu->lock);
    gpu->tally.batches += leader->done;
    *(leader->done ? &gpu->tally.jobs : &gpu->tally.refused) += batch.count;
    pass_on(gpu, line);
    pthread_mutex_unlock(&gpu->lock);
    for (int t = 1; t < batch.count; t++) {
        batch.tickets[t]->done = leader->done;
        sem_post(&batch.tickets[t]->woken);
    }
}

bool gpu_submit(Gpu *gpu, GpuJob job) {
    if (!gpu_is_working(gpu) || job.bytes > gpu_job_room(gpu))
        return false;
    Ticket ticket = {.job = job};
    sem_init(&ticket.woken, 0, 0);
    pthread_mutex_lock(&gpu->lock);
    Ticket **end = &gpu->waiting;
    while (*end)
        end = &(*end)->next;
    *end = &ticket;
    /* A line is free only while nothing else waits, so this ticket gets it. */
    for (Line *line = gpu->lines; line < gpu->lines + GPU_LINES && gpu->waiting; line++)
        if (!line->busy)
            pass_on(gpu, line);
    pthread_mutex_unlock(&gpu->lock);

    if (shared_cores)
        sem_post(shared_cores);
    semaphore_take(&ticket.woken);
    if (ticket.line)
        lead(gpu, &ticket);
    if (shared_cores)
        semaphore_take(shared_cores);
    sem_destroy(&ticket.woken);
    return ticket.done;
}

GpuTally gpu_tally(Gpu *gpu) {
    pthread_mutex_lock(&gpu->lock);
    const GpuTally tally = gpu->tally;
    pthread_mutex_unlock(&gpu->lock);
    return tally;
}
