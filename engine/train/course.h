/* What the trainer needs to know about a kind of model. */
#pragma once

#include "train/losses.h"

#include <jansson.h>

enum { MOST_PER_JOB = 8 };

typedef struct {
    Loss (*loss)(Tape *tape, const void *model, Batch batch); /* NULL where there is no such network */
    int jobs, per_job;                                        /* a step's molecules */
    float dropout;
} Lesson;

/* Where a run starts. */
typedef struct {
    const char *folder; /* a model, or NULL for random weights */
    bool resuming;      /* the checkpoint will bring the weights, so their layout must stay as it is */
    json_t *config;     /* the object in the --config file, or NULL */
    const langmol_training *settings;
    const langmol_dataset *data;
} Origin;

typedef struct Course Course;

struct Course {
    size_t size; /* of the flat array that holds every parameter */
    int parameter_count;
    const Parameter *parameters;
    Lesson lessons[LANGMOL_NETWORKS];
    const void *own;
    /* A worker's model: views of the shared values and of its own gradient. */
    const void *(*bind)(Arena *arena, const Course *course, float *values, float *gradient);
    langmol_status (*initialise)(Arena *arena, const void *model, const Origin *origin, langmol_error *error);
    langmol_status (*save)(Arena *arena, const void *model, const char *folder, langmol_error *error);
    int warm_up_steps;
    double decay_share; /* the last part of the run, over which the rate falls to zero */
    float plain_rate;   /* as in Optimizer */
};

langmol_status compact_course(Arena *arena, Course *course, const Origin *origin, langmol_error *error);
