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

static const void *bind(Arena *arena, const Course *course, float *values, float *gradient) {
    Weights *weights = NEW_UNSET(arena, Weights, 1);
    weights_bind(weights, course->own, values, gradient);
    return weights;
}

static langmol_status initialise(Arena *arena, const void *weights, const Origin *origin,
                                 langmol_error *error) {
    weights_randomise(weights, origin->settings->seed);
    return origin->folder ? weights_read(arena, weights, origin->folder, error) : LANGMOL_OK;
}

static langmol_status save(Arena *arena, const void *weights, const char *folder, langmol_error *error) {
    return model_write(arena, weights, folder, error);
}

langmol_status compact_course(Arena *arena, Course *course, const Origin *origin, langmol_error *error) {
    Config config = config_default();
    if (origin->folder)
        TRY(config_read(arena, &config, origin->folder, error));
    else if (origin->config)
        TRY(config_override(&config, origin->config, origin->settings->config, error));
    Weights *layout = NEW_UNSET(arena, Weights, 1);
    weights_bind(layout, &config, NULL, NULL);
    *course = (Course){
        layout->size,
        layout->parameter_count,
        layout->parameters,
        {[LANGMOL_DECODER] = {teach_decoder, 14, 8, 0.15f}, [LANGMOL_REFINER] = {teach_refiner, 6, 2, 0}},
        &layout->config,
        bind,
        initialise,
        save};
    return LANGMOL_OK;
}
