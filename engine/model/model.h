/* A model folder: config.json and model.safetensors (docs/formats.md). */
#pragma once

#include "model/weights.h"

struct langmol_model {
    Weights weights;
    char *folder;
};

/* The folder itself, or for NULL and "default" the shipped model's. */
const char *model_resolve(Arena *arena, const char *folder);
langmol_status config_read(Arena *arena, Config *config, const char *folder, langmol_error *error);
langmol_status weights_read(Arena *arena, const Weights *weights, const char *folder, langmol_error *error);
langmol_status model_write(Arena *arena, const Weights *weights, const char *folder, langmol_error *error);
