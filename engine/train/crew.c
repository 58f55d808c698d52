#include "train/crew.h"

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const Crew *crew;
    int job_count;
    Job job;
    void *context;
    atomic_int next_worker, next_job;
    atomic_bool failed;
} Shift;

typedef struct {
    Shift *shift;
    int worker;
} Worker;

static langmol_status take_jobs(Arena *arena, void *context, langmol_error *error) {
    (void)error;
    const Worker *worker = context;
    Shift *shift = worker->shift;
    const ArenaMark mark = arena_mark(arena);
    for (int index; (index = shift->next_job++) < shift->job_count;) {
        shift->job(arena, worker->worker, index, shift->context);
        arena_release(arena, mark);
    }
    return LANGMOL_OK;
}

/* Each worker starts the next. If one cannot start, the others do its share. */
static void *work(void *context) {
    Shift *shift = context;
    Worker worker = {shift, shift->next_worker++};
    pthread_t next;
    const bool started =
        worker.worker + 1 < shift->crew->size && pthread_create(&next, NULL, work, shift) == 0;
    if (arena_run(&shift->crew->arenas[worker.worker], take_jobs, &worker, NULL) != LANGMOL_OK)
        shift->failed = true;
    if (started)
        pthread_join(next, NULL);
    return NULL;
}

langmol_status crew_run(const Crew *crew, int job_count, Job job, void *context, langmol_error *error) {
    Shift shift = {.crew = crew, .job_count = job_count, .job = job, .context = context};
    work(&shift);
    return shift.failed ? FAIL_NO_MEMORY(error) : LANGMOL_OK;
}
