#include "base/error.h"
#include "base/system.h"
#include "model/model.h"
#include "text/text_course.h"
#include "train/checkpoint.h"
#include "train/gpu_crew.h"
#include "train/optimizer.h"
#include "train/syllabus.h"

#include <string.h>

enum { MOST_THREADS = 16, REPORTS = 10 };
static const double LONGEST_REPORT_GAP = 120, FINE_TUNING_RATE = 0.1;

typedef struct {
    const void *model;
    float *gradient;
    Loss loss;
} Tally;

typedef struct {
    const langmol_training *settings;
    const langmol_dataset *data, *validation;
    json_t *config;
    FlowRecipe flow;
    Course course;
    Syllabus syllabus;
    Checkpoint state;
    Crew crew;
    GpuCrew gpu;
    Tally *tallies;
    /* What the crew is working on. */
    langmol_network network;
    RecordList validated;
    Optimizer optimizer;
    float gradient_scale;
} Trainer;

langmol_training langmol_default_training(void) {
    return (langmol_training){
        .minutes = 10, .learning_rate = LANGMOL_AUTO, .seed = 1, .threads = LANGMOL_AUTO};
}

static void add_loss(Loss *total, Loss part) {
    total->sum += part.sum;
    total->weight += part.weight;
}

static Loss collect_losses(Trainer *trainer) {
    Loss total = {0};
    for (int w = 0; w < trainer->crew.size; w++) {
        add_loss(&total, trainer->tallies[w].loss);
        trainer->tallies[w].loss = (Loss){0};
    }
    return total;
}

static void gradient_job(Arena *arena, int worker, int index, void *context) {
    Trainer *trainer = context;
    const langmol_network network = trainer->network;
    const uint64_t stream =
        hash_pair((uint64_t)trainer->state.step, (uint64_t)index * LANGMOL_NETWORKS + network);
    size_t records[MOST_PER_JOB];
    Batch batch = {trainer->data,
                   records,
                   trainer->course.lessons[network].per_job,
                   random_seeded(trainer->settings->seed, stream),
                   &trainer->flow,
                   index};
    for (int m = 0; m < batch.count; m++)
        records[m] = syllabus_draw(&trainer->syllabus, network, &batch.random);
    Tape tape = {.arena = arena,
                 .kernels = kernels_cpu(),
                 .recording = true,
                 .dropout = trainer->course.lessons[network].dropout,
                 .random = random_seeded(stream, 0)};
    const void *model = gpu_crew_join(&trainer->gpu, worker, &tape, trainer->tallies[worker].model);
    const Loss loss = trainer->course.lessons[network].loss(&tape, model, batch);
    if (!isfinite(loss.objective))
        return;
    tape_backward(&tape);
    add_loss(&trainer->tallies[worker].loss, loss);
}

static void validation_job(Arena *arena, int worker, int index, void *context) {
    Trainer *trainer = context;
    const Batch batch = {trainer->syllabus.validation_data,
                         trainer->validated.records + index,
                         1,
                         random_seeded(0, (uint64_t)index),
                         NULL,
                         index};
    if (!syllabus_suits(arena, batch.data, batch.records[0], trainer->network))
        return;
    Tape tape = {.arena = arena, .kernels = kernels_cpu()};
    const void *model = gpu_crew_join(&trainer->gpu, worker, &tape, trainer->tallies[worker].model);
    const Loss loss = trainer->course.lessons[trainer->network].loss(&tape, model, batch);
    if (isfinite(loss.objective))
        add_loss(&trainer->tallies[worker].loss, loss);
}

static void update_job(Arena *arena, int worker, int index, void *context) {
    (void)worker;
    const Trainer *trainer = context;
    const Parameter *parameter = &trainer->course.parameters[index];
    if (parameter->network != trainer->network)
        return;
    if (trainer->gradient_scale > 0)
        optimizer_update(arena, &trainer->optimizer, parameter, trainer->gradient_scale);
    for (int w = 0; w < trainer->crew.size; w++)
        memset(trainer->tallies[w].gradient + parameter->offset, 0,
               sizeof(float) * parameter->rows * parameter->width);
}

/* Sums the workers' gradients into the first. Returns the factor that clips a spike, or 0 to skip the step.
 */
static float merge_gradients(Trainer *trainer) {
    const Course *course = &trainer->course;
    double squares = 0;
    for (const Parameter *p = course->parameters; p < course->parameters + course->parameter_count; p++) {
        const size_t size = p->network == trainer->network ? (size_t)p->rows * p->width : 0;
        float *gradient = trainer->tallies[0].gradient + p->offset;
        for (int w = 1; w < trainer->crew.size; w++)
            kernels_cpu()->add(gradient, trainer->tallies[w].gradient + p->offset, 1, size);
        for (size_t i = 0; i < size; i++)
            squares += square(gradient[i]);
    }
    const double norm = sqrt(squares);
    if (!isfinite(norm) || norm == 0)
        return 0;
    double *usual = &trainer->state.usual_norm[trainer->network];
    const double clipped = *usual > 0 ? fmin(norm, 2 * *usual) : norm;
    *usual += (*usual > 0 ? 0.1 : 1) * (clipped - *usual);
    return (float)(clipped / norm);
}

static bool is_taught(const Trainer *trainer) {
    return trainer->course.lessons[trainer->network].loss && !trainer->settings->frozen[trainer->network] &&
           syllabus_covers(&trainer->syllabus, trainer->network);
}

static double share_done(const Trainer *trainer) {
    const langmol_training *settings = trainer->settings;
    return settings->steps > 0 ? (double)trainer->state.step / (double)settings->steps
                               : trainer->state.seconds / (60 * settings->minutes);
}

static langmol_status train_step(Trainer *trainer, Loss *losses, langmol_error *error) {
    const langmol_training *settings = trainer->settings;
    const double peak = settings->learning_rate > 0 ? settings->learning_rate
                        : settings->from            ? FINE_TUNING_RATE
                                                    : 1;
    const double warmth = fmin(1, (double)(trainer->state.step + 1) / trainer->course.warm_up_steps);
    trainer->optimizer.rate =
        (float)(peak * fmin(warmth, (1 - share_done(trainer)) / trainer->course.decay_share));
    trainer->optimizer.step = ++trainer->state.step;
    for (trainer->network = 0; trainer->network < LANGMOL_NETWORKS; trainer->network++) {
        if (!is_taught(trainer))
            continue;
        TRY(gpu_crew_run(&trainer->gpu, &trainer->crew, trainer->state.arrays, trainer->tallies[0].gradient,
                         trainer->course.lessons[trainer->network].jobs, gradient_job, trainer, error));
        add_loss(&losses[trainer->network], collect_losses(trainer));
        trainer->gradient_scale = merge_gradients(trainer);
        TRY(crew_run(&trainer->crew, trainer->course.parameter_count, update_job, trainer, error));
    }
    return LANGMOL_OK;
}

static double mean_of(Loss loss) {
    return loss.weight > 0 ? loss.sum / loss.weight : NAN;
}

static langmol_status report(Trainer *trainer, const Loss *losses, langmol_error *error) {
    const langmol_training *settings = trainer->settings;
    if (!settings->report)
        return LANGMOL_OK;
    const double done = share_done(trainer), seconds = trainer->state.seconds;
    langmol_progress progress = {.step = trainer->state.step,
                                 .seconds = seconds,
                                 .seconds_left = done > 0              ? fmax(0, seconds / done - seconds)
                                                 : settings->steps > 0 ? NAN
                                                                       : 60 * settings->minutes};
    for (trainer->network = 0; trainer->network < LANGMOL_NETWORKS; trainer->network++) {
        progress.training_loss[trainer->network] = mean_of(losses[trainer->network]);
        for (int source = 0; source <= LANGMOL_SOURCE_ANY; source++) {
            trainer->validated = trainer->syllabus.validation[source];
            if (is_taught(trainer))
                TRY(gpu_crew_run(&trainer->gpu, &trainer->crew, trainer->state.arrays, NULL,
                                 (int)trainer->validated.count, validation_job, trainer, error));
            progress.validation_loss[trainer->network][source] = mean_of(collect_losses(trainer));
        }
    }
    settings->report(&progress, settings->context);
    return LANGMOL_OK;
}

static langmol_status save(Arena *arena, const Trainer *trainer, langmol_error *error) {
    const ArenaMark mark = arena_mark(arena);
    const char *folder = trainer->settings->folder;
    TRY(trainer->course.save(arena, trainer->tallies[0].model, folder, error));
    TRY(checkpoint_write(arena, &trainer->state, trainer->course.size, folder, error));
    arena_release(arena, mark);
    return LANGMOL_OK;
}

static langmol_status set_up_weights(Arena *arena, Trainer *trainer, langmol_error *error) {
    const langmol_training *settings = trainer->settings;
    if (settings->config)
        TRY(json_read(&trainer->config, settings->config, error));
    TRY(flow_recipe_read(&trainer->flow, json_object_get(trainer->config, "flow"), settings->config, error));
    const bool resuming = checkpoint_exists(arena, settings->folder);
    const Origin origin = {resuming         ? settings->folder
                           : settings->from ? model_resolve(arena, settings->from)
                                            : NULL,
                           resuming, trainer->config, settings, trainer->data};
    Course *course = &trainer->course;
    TRY((text_course_applies(arena, &origin) ? text_course : compact_course)(arena, course, &origin, error));
    const size_t size = course->size;
    const uint64_t checksum = trainer->state.data_checksum =
        hash_bytes(trainer->data->records.bytes, trainer->data->records.size);
    float *values = trainer->state.arrays = NEW(arena, float, 3 * size);
    trainer->tallies = NEW(arena, Tally, trainer->crew.size);
    for (Tally *tally = trainer->tallies; tally < trainer->tallies + trainer->crew.size; tally++) {
        tally->gradient = NEW(arena, float, size);
        tally->model = course->bind(arena, course, values, tally->gradient);
    }
    trainer->optimizer = (Optimizer){.values = values,
                                     .gradient = trainer->tallies[0].gradient,
                                     .first_moment = values + size,
                                     .second_moment = values + 2 * size,
                                     .plain_rate = course->plain_rate};
    TRY(resuming ? checkpoint_read(arena, &trainer->state, size, origin.folder, error)
                 : course->initialise(arena, trainer->tallies[0].model, &origin, error));
    if (trainer->state.data_checksum != checksum)
        return FAIL(
            error, LANGMOL_BAD_ARGUMENT,
            "%s holds a run on other data: choose another folder, and use --from to start from this one",
            origin.folder);
    return LANGMOL_OK;
}

static langmol_status train_task(Arena *arena, void *context, langmol_error *error) {
    Trainer *trainer = context;
    const langmol_training *settings = trainer->settings;
    TRY(set_up_weights(arena, trainer, error));
    TRY(syllabus_build(arena, &trainer->syllabus, trainer->data, trainer->validation, error));
    bool teaches = false;
    for (trainer->network = 0; trainer->network < LANGMOL_NETWORKS; trainer->network++)
        teaches |= is_taught(trainer);
    if (!teaches)
        return FAIL(error, LANGMOL_BAD_ARGUMENT,
                    "these files cannot teach that network: the energy learns from the packs of langmol "
                    "label, and the others from all but those");
    TRY(gpu_crew_open(arena, &trainer->gpu, &trainer->course, &trainer->crew, settings->device, error));
    TRY(folder_create(settings->folder, error));
    Loss losses[LANGMOL_NETWORKS] = {0};
    for (bool stopping = false;;) {
        TRY(save(arena, trainer, error));
        TRY(report(trainer, losses, error));
        if (share_done(trainer) >= 1)
            return LANGMOL_OK;
        if (stopping)
            return FAIL(error, LANGMOL_STOPPED, "stopped at step %ld; the same command resumes",
                        trainer->state.step);
        memset(losses, 0, sizeof losses);
        const double share_due = fmin(1, share_done(trainer) + 1.0 / REPORTS),
                     seconds_due = trainer->state.seconds + LONGEST_REPORT_GAP;
        while (!stopping && share_done(trainer) < share_due && trainer->state.seconds < seconds_due) {
            const double start = clock_seconds();
            TRY(train_step(trainer, losses, error));
            trainer->state.seconds += clock_seconds() - start;
            stopping = settings->should_stop && settings->should_stop(settings->context);
        }
    }
}

langmol_status langmol_train(const langmol_training *training, const langmol_dataset *data,
                             const langmol_dataset *validation, langmol_error *error) {
    if (!training->folder || !*training->folder || !(training->minutes > 0 || training->steps > 0))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "training needs a folder, and a length in minutes or steps");
    if (data->count == 0)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "there are no molecules to train on");
    const char *problem = kernels_cpu_enable_training();
    if (problem)
        return FAIL(error, LANGMOL_BAD_FILE, "%s", problem);
    Arena arenas[MOST_THREADS] = {0};
    Trainer trainer = {.settings = training,
                       .data = data,
                       .validation = validation,
                       .crew = {min_int(thread_count(training->threads), MOST_THREADS), arenas}};
    const langmol_status status = arena_run_once(train_task, &trainer, error);
    for (int w = 0; w < MOST_THREADS; w++)
        arena_free(&arenas[w]);
    gpu_crew_close(&trainer.gpu);
    json_decref(trainer.config);
    return status;
}
