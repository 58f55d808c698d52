/* Matrices in the safetensors format. Those that langmol writes are float32, with a checksum. */
#pragma once

#include "base/system.h"
#include "model/weights.h"

#include <jansson.h>

/* `parameters` name the pieces of `data`, in order. Takes the reference to `metadata`, an object of strings.
 */
langmol_status safetensors_write(const char *path, const Parameter *parameters, int count, const float *data,
                                 json_t *metadata, langmol_error *error);
/* The same as PyTorch expects it, with gains as vectors. */
langmol_status safetensors_write_for_torch(const char *path, const Parameter *parameters, int count,
                                           const float *data, langmol_error *error);
langmol_status safetensors_write_halves(Arena *arena, const char *path, const Parameter *parameters,
                                        int count, const float *data, langmol_error *error);
/* Fills `data`. If `metadata` is not NULL, it gets a reference to the file's. */
langmol_status safetensors_read(const char *path, const Parameter *parameters, int count, float *data,
                                json_t **metadata, langmol_error *error);

/* A mapped file, whose tensors are used where they lie. */
typedef struct {
    const char *path;
    Bytes file, body;
    json_t *header;
} Safetensors;

/* Close it even if this fails. */
langmol_status safetensors_open(Safetensors *opened, const char *path, langmol_error *error);
void safetensors_close(Safetensors *file);
langmol_status safetensors_find(StoredMatrix *matrix, const Safetensors *file, const Parameter *parameter,
                                langmol_error *error);
