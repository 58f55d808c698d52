#include "generate/builder.h"

#include "base/system.h"
#include "generate/styles.h"

const Decoding *builder_begin_decoding(Builder *builder, const DecoderWeights *weights,
                                       const float *priority) {
    const Plan plan =
        tokenize(builder->tape.arena, builder->graph, &builder->isomer, priority, builder->core.holds);
    return decoding_begin(&builder->tape, weights, plan, &builder->isomer, &builder->core,
                          builder->canonical.classes, STYLES[builder->options->style].decoder_source);
}

bool builder_is_late(const Builder *builder) {
    return clock_seconds() > builder->deadline;
}

void builder_allow_strain(Builder *builder) {
    if (!builder->checks[true])
        builder->checks[true] = checks_prepare(builder->tape.arena, builder->graph, true);
}

void builder_sift(Builder *builder, Candidates *sound, Candidates *trials, const Fault *faults) {
    const Candidates all = *trials;
    trials->count = 0;
    for (int c = 0; c < all.count; c++) {
        const Fault fault =
            core_is_kept(&builder->core, builder->graph, candidate_xyz(&all, c)) ? faults[c] : FAULT_CORE;
        candidates_append(fault == FAULT_NONE ? sound : trials, &all, c);
        builder->last_fault = fault == FAULT_NONE ? builder->last_fault : fault;
    }
}

void builder_check(Builder *builder, Candidates *sound, Candidates *trials, bool strained) {
    Fault *faults = NEW_UNSET(builder->tape.arena, Fault, trials->count);
    for (int c = 0; c < trials->count; c++)
        faults[c] = checks_apply(builder->checks[strained], &builder->isomer, candidate_xyz(trials, c));
    builder_sift(builder, sound, trials, faults);
}

void builder_adopt_isomer(Builder *builder, const Candidates *pool) {
    const Isomer found =
        isomer_measure(builder->tape.arena, builder->graph, candidate_xyz(pool, candidates_best(pool)));
    isomer_fill(&builder->isomer, &found, builder->graph);
}

void builder_keep(Builder *builder, const Candidates *pool, int wanted) {
    Candidates samples;
    if (style_search(builder->options) == LANGMOL_SEARCH_PLAIN) {
        samples = candidates_new(builder->tape.arena, wanted, pool->atoms);
        select_independent(builder->options->prune == 0 ? &builder->kept : &samples, pool, wanted,
                           &builder->random);
        pool = &samples;
    }
    select_conformers(&builder->tape, &builder->kept, pool, wanted, &builder->symmetry, &builder->selection,
                      &builder->random);
}
