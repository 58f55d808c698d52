/* Which molecules each network trains on and how often, and which are kept for validation. */
#pragma once

#include "train/dataset.h"

typedef struct {
    size_t count;
    size_t *records;
} RecordList;

typedef struct {
    const langmol_dataset *data, *validation_data;
    RecordList training, validation[LANGMOL_SOURCE_ANY + 1];
    double *cumulative[LANGMOL_NETWORKS]; /* weights of the training records */
} Syllabus;

langmol_status syllabus_build(Arena *arena, Syllabus *syllabus, const langmol_dataset *data,
                              const langmol_dataset *validation, langmol_error *error);
size_t syllabus_draw(const Syllabus *syllabus, langmol_network network, Random *random);
bool syllabus_suits(Arena *arena, const langmol_dataset *data, size_t record, langmol_network network);

static inline bool syllabus_covers(const Syllabus *syllabus, langmol_network network) {
    return syllabus->cumulative[network][syllabus->training.count - 1] > 0;
}
