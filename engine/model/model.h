/* A model folder: config.json and model.safetensors (docs/formats.md). */
#pragma once

#include "model/weights.h"

#include <jansson.h>

struct langmol_model {
    Weights weights;
    struct TextModel *text; /* or NULL; with it, the shipped weights serve but for their decoder */
    Weights shipped;        /* loaded only if this model has no energy of its own */
    const EnergyWeights *energy;
    char *folder;
};

/* The folder itself, or for NULL and "default" the shipped model's. */
const char *model_resolve(Arena *arena, const char *folder);
/* Reads a JSON object, for the caller to release. */
langmol_status json_read(json_t **json, const char *path, langmol_error *error);
/* Takes the sizes that `json` has, and leaves the rest. */
langmol_status config_override(Config *config, json_t *json, const char *path, langmol_error *error);
langmol_status config_read(Arena *arena, Config *config, const char *folder, langmol_error *error);
langmol_status weights_read(Arena *arena, const Weights *weights, const char *folder, langmol_error *error);
/* As STORED_F32 or STORED_F16. */
langmol_status model_write(Arena *arena, const Weights *weights, Precision precision, const char *folder,
                           langmol_error *error);
