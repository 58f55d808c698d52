/* Times the engine alone, with no reading or writing, on the molecules of a pack that have all their
 * hydrogens.
 *
 *   engine_speed PACK SECONDS [OPTION VALUE]...     as in: nconf 50 device cuda */
#include "base/error.h"
#include "base/system.h"
#include "gpu/gpu.h"
#include "train/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    int count;
    char **arguments;
    langmol_options options;
    langmol_dataset *data;
    langmol_model *model;
    langmol_queue *queue;
} Run;

static bool has_its_hydrogens(const langmol_molecule *molecule) {
    for (int i = 0; i < molecule->atom_count; i++)
        if (molecule->atoms[i].implicit_hydrogens)
            return false;
    return true;
}

static void time_queue(const Run *run, const langmol_molecule *molecules, size_t count) {
    const double start = clock_seconds(), end = start + strtod(run->arguments[2], NULL);
    const clock_t cpu_start = clock();
    size_t pushed = 0, popped = 0, conformers = 0, failed = 0;
    for (bool feeding = true; feeding || popped < pushed; feeding = clock_seconds() < end) {
        if (feeding && !langmol_queue_is_full(run->queue)) {
            langmol_queue_push(run->queue, &molecules[pushed++ % count], NULL);
        } else {
            langmol_ensemble ensemble;
            failed += langmol_queue_pop(run->queue, &ensemble, NULL) != LANGMOL_OK;
            conformers += (size_t)ensemble.count;
            langmol_ensemble_free(&ensemble);
            popped++;
        }
    }
    const double seconds = clock_seconds() - start, cpu = (double)(clock() - cpu_start) / CLOCKS_PER_SEC;
    printf("%zu molecules, %zu failed: %.1f molecules/s, %.0f conformers/s, %.2f ms of the host's CPU each\n",
           popped, failed, (double)popped / seconds, (double)conformers / seconds,
           1000 * cpu / (double)popped);
}

static langmol_status run_task(Arena *arena, void *context, langmol_error *error) {
    Run *run = context;
    for (int a = 3; a < run->count; a += 2)
        TRY(langmol_set_option(&run->options, run->arguments[a], run->arguments[a + 1], error));
    TRY(langmol_dataset_new(&run->data, error));
    TRY(langmol_dataset_read(run->data, run->arguments[1], error));
    langmol_molecule *molecules = NEW(arena, langmol_molecule, langmol_dataset_size(run->data));
    size_t count = 0;
    for (size_t record = 0; record < langmol_dataset_size(run->data); record++) {
        molecules[count] = dataset_molecule(arena, run->data, record);
        count += has_its_hydrogens(&molecules[count]);
    }
    if (count == 0)
        return FAIL(error, LANGMOL_BAD_FILE, "no molecule of %s has all its hydrogens", run->arguments[1]);
    TRY(langmol_model_load(&run->model, NULL, error));
    const double start = clock_seconds();
    Gpu *gpu = NULL;
    TRY(gpu_choose(&gpu, run->options.device, error));
    const double opening = clock_seconds() - start;
    TRY(langmol_queue_open(&run->queue, run->model, &run->options, error));
    time_queue(run, molecules, count);
    if (!gpu)
        return LANGMOL_OK;
    const char *name = langmol_gpu_name(error);
    if (!name)
        return error->status;
    const GpuTally tally = gpu_tally(gpu);
    printf("  %s opened in %.2f s, and did %ld jobs in %ld batches; %ld did not fit\n", name, opening,
           tally.jobs, tally.batches, tally.refused);
    return LANGMOL_OK;
}

int main(int count, char **arguments) {
    if (count < 3 || count % 2 == 0) {
        fputs("usage: engine_speed PACK SECONDS [OPTION VALUE]...\n", stderr);
        return 2;
    }
    Run run = {.count = count, .arguments = arguments, .options = langmol_default_options()};
    langmol_error error;
    const langmol_status status = arena_run_once(run_task, &run, &error);
    if (status != LANGMOL_OK)
        fprintf(stderr, "engine_speed: %s\n", error.message);
    langmol_queue_close(run.queue);
    langmol_model_free(run.model);
    langmol_dataset_free(run.data);
    return status != LANGMOL_OK;
}
