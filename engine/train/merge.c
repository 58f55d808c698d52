/* Makes one model of several: the first gains the others' decoders as its partners. */
#include "base/error.h"
#include "base/system.h"
#include "model/model.h"
#include "train/checkpoint.h"

#include <string.h>

typedef struct {
    const char *const *models;
    int count;
    const char *folder;
} Merging;

/* The decoders come first in the array. */
static size_t decoders_size(const Weights *weights) {
    return (size_t)(weights->refiner.features.data - weights->data);
}

static langmol_status merge_task(Arena *arena, void *context, langmol_error *error) {
    const Merging *merging = context;
    if (merging->count < 1 || !merging->folder || !*merging->folder)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "merging needs a model and a folder");
    if (checkpoint_exists(arena, merging->folder))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "%s holds a training run: choose another folder",
                    merging->folder);
    const Weights *parts[MOST_DECODERS];
    Config config = {0};
    for (int m = 0; m < merging->count; m++) {
        const char *folder = model_resolve(arena, merging->models[m]);
        Config own;
        TRY(config_read(arena, &own, folder, error));
        if (config.decoder_count + own.decoder_count > MOST_DECODERS)
            return FAIL(error, LANGMOL_BAD_ARGUMENT,
                        "a model holds at most %d decoders, and %s brings %d to the %d before it",
                        MOST_DECODERS, merging->models[m], own.decoder_count, config.decoder_count);
        TRY(weights_read(arena, parts[m] = weights_new(arena, &own), folder, error));
        if (m == 0)
            config = own;
        for (int d = 0; d < own.decoder_count && m > 0; d++)
            config.decoders[config.decoder_count++] = own.decoders[d];
    }
    const Weights *merged = weights_new(arena, &config);
    float *next = merged->data;
    for (int m = 0; m < merging->count; next += decoders_size(parts[m++]))
        memcpy(next, parts[m]->data, sizeof(float) * decoders_size(parts[m]));
    memcpy(next, parts[0]->refiner.features.data, sizeof(float) * (parts[0]->size - decoders_size(parts[0])));
    TRY(folder_create(merging->folder, error));
    return model_write(arena, merged, STORED_F16, merging->folder, error);
}

langmol_status langmol_merge(const char *const *models, int count, const char *folder, langmol_error *error) {
    return arena_run_once(merge_task, &(Merging){models, count, folder}, error);
}
