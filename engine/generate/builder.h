/* The state of one fragment's search, which the model and the fallback share. */
#pragma once

#include "chem/canonical.h"
#include "generate/checks.h"
#include "generate/decoding.h"
#include "generate/selection.h"
#include "model/weights.h"

enum { LARGEST_POOL = 512 }; /* from one tree; selection compares every pair */

typedef struct {
    Tape tape;
    const langmol_options *options;
    Canonical canonical;
    const Graph *graph;
    Isomer isomer; /* the input's, with what it leaves open settled as the search goes */
    Core core;
    Symmetry symmetry;
    Selection selection;
    const Checks *checks[2]; /* the usual ones, and those that allow for strain */
    Random random;
    double deadline;
    Fault last_fault;
    Candidates kept;
    bool relaxed; /* they are minima, and their scores are energies */
} Builder;

/* `priority` is as for tokenize. */
const Decoding *builder_begin_decoding(Builder *builder, const DecoderWeights *weights,
                                       const float *priority);
bool builder_is_late(const Builder *builder);
/* Call before the first strained check, outside any arena mark. */
void builder_allow_strain(Builder *builder);
/* Moves the conformers that pass every check from `trials` to `sound`. */
void builder_check(Builder *builder, Candidates *sound, Candidates *trials, bool strained);
/* The same, given what the checks found. */
void builder_sift(Builder *builder, Candidates *sound, Candidates *trials, const Fault *faults);
/* Fixes the open stereo as the pool's best conformer has it, so that the ensemble is one isomer. */
void builder_adopt_isomer(Builder *builder, const Candidates *pool);
void builder_keep(Builder *builder, const Candidates *pool, int wanted);

/* Each fills `kept`, or leaves it empty. */
void search_with_model(Builder *builder, const Weights *weights);
void search_with_fallback(Builder *builder);
/* Replaces `kept`, which has to hold a conformer, unless no minimum passes the checks. */
void search_with_energy(Builder *builder, const Weights *weights, const EnergyWeights *energy);
/* Why the fallback found nothing. */
langmol_status explain_failure(Builder *builder, langmol_error *error);
