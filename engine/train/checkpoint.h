/* All that a run needs to carry on, in one file that is replaced atomically. */
#pragma once

#include "model/weights.h"

typedef struct {
    float *arrays; /* the weights, then the optimiser's first and second moments */
    long step;
    double seconds;
    double usual_norm[LANGMOL_NETWORKS]; /* of the gradient, for clipping */
    uint64_t data_checksum;
} Checkpoint;

bool checkpoint_exists(Arena *arena, const char *folder);
langmol_status checkpoint_write(Arena *arena, const Checkpoint *checkpoint, size_t weight_count,
                                const char *folder, langmol_error *error);
langmol_status checkpoint_read(Arena *arena, Checkpoint *checkpoint, size_t weight_count, const char *folder,
                               langmol_error *error);
