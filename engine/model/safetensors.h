/* Float32 matrices in the safetensors format, with a checksum among the metadata. */
#pragma once

#include "base/system.h"
#include "model/weights.h"

#include <jansson.h>

/* `parameters` name the pieces of `data`, in order. Takes the reference to `metadata`, an object of strings.
 */
langmol_status safetensors_write(const char *path, const Parameter *parameters, int count, const float *data,
                                 json_t *metadata, langmol_error *error);
/* Fills `data`. If `metadata` is not NULL, it gets a reference to the file's. */
langmol_status safetensors_read(const char *path, const Parameter *parameters, int count, float *data,
                                json_t **metadata, langmol_error *error);
