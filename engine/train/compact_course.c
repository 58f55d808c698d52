/* Training the networks that ship. */
#include "train/course.h"

#include "base/error.h"
#include "model/model.h"

static Loss teach_decoder(Tape *tape, const void *weights, Batch batch) {
    return decoder_loss(tape, weights, batch);
}

static Loss teach_refiner(Tape *tape, const void *weights, Batch batch) {
    return refiner_loss(tape, weights, batch);
}

static Loss teach_energy(Tape *tape, const void *weights, Batch batch) {
    return energy_loss(tape, weights, batch);
}

static const void *bind(Arena *arena, const Course *course, float *values, float *gradient) {
    Weights *weights = NEW_UNSET(arena, Weights, 1);
    weights_bind(weights, course->own, values, gradient);
    return weights;
}

static langmol_status initialise(Arena *arena, const void *weights, const Origin *origin,
                                 langmol_error *error) {
    weights_randomise(weights, origin->settings->seed);
    if (!origin->folder)
        return LANGMOL_OK;
    /* That model may lack the energy, which comes last. */
    Config config;
    TRY(config_read(arena, &config, origin->folder, error));
    Weights *stored = NEW_UNSET(arena, Weights, 1);
    weights_bind(stored, &config, ((const Weights *)weights)->data, NULL);
    return weights_read(arena, stored, origin->folder, error);
}

static langmol_status save(Arena *arena, const void *weights, const char *folder, langmol_error *error) {
    return model_write(arena, weights, STORED_F32, folder, error);
}

/* Minima alone would teach an energy that is flat. */
static bool can_teach_energy(const Origin *origin) {
    bool found = false;
    for (size_t record = 0; record < origin->data->count; record++)
        found |= dataset_label_kind(origin->data, record) == LABELS_GRADIENTS;
    return found && !origin->settings->frozen[LANGMOL_ENERGY];
}

langmol_status compact_course(Arena *arena, Course *course, const Origin *origin, langmol_error *error) {
    Config fresh = config_default();
    if (origin->config)
        TRY(config_override(&fresh, origin->config, origin->settings->config, error));
    Config config = fresh;
    config.energy_width = config.energy_blocks = config.energy_modes = 0;
    if (origin->folder)
        TRY(config_read(arena, &config, origin->folder, error));
    const bool labelled = can_teach_energy(origin);
    if (labelled && !config.energy_blocks && !origin->resuming) {
        config.energy_width = fresh.energy_width;
        config.energy_blocks = fresh.energy_blocks;
        config.energy_modes = fresh.energy_modes;
    }
    Weights *layout = NEW_UNSET(arena, Weights, 1);
    weights_bind(layout, &config, NULL, NULL);
    *course =
        (Course){layout->size,
                 layout->parameter_count,
                 layout->parameters,
                 {[LANGMOL_DECODER] = {teach_decoder, 14 * config.decoder_count, 8, 0.15f},
                  [LANGMOL_REFINER] = {teach_refiner, 6, 2, 0},
                  [LANGMOL_ENERGY] = {labelled && config.energy_blocks ? teach_energy : NULL, 10, 3, 0}},
                 &layout->config,
                 bind,
                 initialise,
                 save,
                 .warm_up_steps = 60,
                 .decay_share = 0.6};
    return LANGMOL_OK;
}
