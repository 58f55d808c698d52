/* Many samples for one prompt. They are decoded in batches, and all read the prompt's one cache. */
#pragma once

#include "text/draw.h"
#include "text/text_model.h"

typedef struct {
    TextModel *model;
    const char *smiles;
    int count;
    bool unconstrained;
    Drawing drawing;
    uint64_t seed; /* with its number, decides each sample */
    int threads;   /* shared with the model's other searches */
    double deadline;
} Prompting;

typedef struct {
    const char *text; /* from the prompt on; it lacks the last tag if the model did not get there */
    float surprise;   /* -ln of the probability of its choices */
} Sample;

/* Fills `samples`, [count], from the tape's arena. Past the deadline they are cut short. */
langmol_status text_decode(Tape *tape, Sample *samples, const Prompting *prompting, langmol_error *error);
