#include "model/safetensors.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    char text[17];
} Checksum;

static Checksum checksum_of(const void *data, size_t size) {
    Checksum checksum;
    snprintf(checksum.text, sizeof checksum.text, "%016" PRIx64, hash_bytes(data, size));
    return checksum;
}

static const char *const TYPES[] = {[STORED_F32] = "F32", [STORED_F16] = "F16", [STORED_BF16] = "BF16"};

static size_t size_of(const Parameter *parameter) {
    return (size_t)parameter->rows * (size_t)parameter->width;
}

static size_t bytes_of(const Parameter *parameter, Precision precision) {
    return size_of(parameter) * (precision == STORED_F32 ? sizeof(float) : sizeof(uint16_t));
}

static langmol_status write_file(const char *path, const Parameter *parameters, int count, const void *data,
                                 Precision precision, json_t *metadata, bool gains_are_vectors,
                                 langmol_error *error) {
    json_t *header = json_pack("{so}", "__metadata__", metadata);
    int failed = 0;
    size_t size = 0;
    for (const Parameter *p = parameters; p < parameters + count; size += bytes_of(p++, precision)) {
        json_t *shape = gains_are_vectors && p->kind == PARAMETER_GAIN ? json_pack("[i]", p->width)
                                                                       : json_pack("[ii]", p->rows, p->width);
        failed |= json_object_set_new(header, p->name,
                                      json_pack("{ss so s[II]}", "dtype", TYPES[precision], "shape", shape,
                                                "data_offsets", (json_int_t)size,
                                                (json_int_t)size + (json_int_t)bytes_of(p, precision)));
    }
    failed |= json_object_set_new(json_object_get(header, "__metadata__"), "checksum",
                                  json_string(checksum_of(data, size).text));
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text)
        return FAIL_NO_MEMORY(error);
    const size_t length = strlen(text), padding = -length % 8;
    const uint64_t header_size = length + padding;
    const Bytes parts[] = {
        {&header_size, sizeof header_size}, {text, length}, {"       ", padding}, {data, size}};
    const langmol_status status = file_replace(path, parts, COUNT_OF(parts), error);
    free(text);
    return status;
}

langmol_status safetensors_write(const char *path, const Parameter *parameters, int count, const float *data,
                                 json_t *metadata, langmol_error *error) {
    return write_file(path, parameters, count, data, STORED_F32, metadata, false, error);
}

/* The nearest; a carry out of the mantissa lands in the exponent, as it should. */
static uint16_t half_of(float value) {
    enum { LEAST_EXPONENT = -14, MANTISSA_BITS = 10, LARGEST = 0x7bff, SIGN = 0x8000 };
    const int exponent = max_int(ilogbf(value), LEAST_EXPONENT);
    const int bits = ((exponent - LEAST_EXPONENT) << MANTISSA_BITS) +
                     (int)lrintf(ldexpf(fabsf(value), MANTISSA_BITS - exponent));
    return (uint16_t)(min_int(bits, LARGEST) | (value < 0 ? SIGN : 0));
}

langmol_status safetensors_write_halves(Arena *arena, const char *path, const Parameter *parameters,
                                        int count, const float *data, langmol_error *error) {
    const size_t size = parameters[count - 1].offset + size_of(&parameters[count - 1]);
    uint16_t *halves = NEW_UNSET(arena, uint16_t, size);
    for (size_t i = 0; i < size; i++)
        halves[i] = half_of(data[i]);
    return write_file(path, parameters, count, halves, STORED_F16, json_object(), false, error);
}

langmol_status safetensors_write_for_torch(const char *path, const Parameter *parameters, int count,
                                           const float *data, langmol_error *error) {
    return write_file(path, parameters, count, data, STORED_F32, json_pack("{ss}", "format", "pt"), true,
                      error);
}

langmol_status safetensors_open(Safetensors *opened, const char *path, langmol_error *error) {
    Bytes file;
    *opened = (Safetensors){.path = path};
    TRY(file_map(&file, path, error));
    opened->file = file;
    const char *text = (const char *)file.data + sizeof(uint64_t);
    const uint64_t header_size = file.size > sizeof(uint64_t) ? *(const uint64_t *)file.data : UINT64_MAX;
    const bool fits = file.size > sizeof(uint64_t) && header_size <= file.size - sizeof(uint64_t);
    opened->header = fits ? json_loadb(text, header_size, 0, NULL) : NULL;
    if (!json_is_object(opened->header))
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged or not a safetensors file", path);
    const Bytes body = opened->body = (Bytes){text + header_size, file.size - sizeof(uint64_t) - header_size};
    const char *checksum =
        json_string_value(json_object_get(json_object_get(opened->header, "__metadata__"), "checksum"));
    if (checksum && strcmp(checksum, checksum_of(body.data, body.size).text) != 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: its checksum is wrong", path);
    return LANGMOL_OK;
}

void safetensors_close(Safetensors *file) {
    json_decref(file->header);
    if (file->file.data)
        file_unmap(file->file);
    *file = (Safetensors){0};
}

langmol_status safetensors_find(StoredMatrix *matrix, const Safetensors *file, const Parameter *parameter,
                                langmol_error *error) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0, end = 0, rows = 1, width = 0;
    if (json_unpack(json_object_get(file->header, parameter->name), "{ss so s[II!]}", "dtype", &type, "shape",
                    &shape, "data_offsets", &begin, &end) != 0 ||
        (json_array_size(shape) == 1 ? json_unpack(shape, "[I]", &width)
                                     : json_unpack(shape, "[II!]", &rows, &width)) != 0 ||
        rows != parameter->rows || width != parameter->width)
        return FAIL(error, LANGMOL_BAD_FILE, "%s does not match its config.json: it should have %s, [%d, %d]",
                    file->path, parameter->name, parameter->rows, parameter->width);
    int precision = 0;
    while (precision < COUNT_OF(TYPES) && strcmp(type, TYPES[precision]) != 0)
        precision++;
    if (precision == COUNT_OF(TYPES))
        return FAIL(error, LANGMOL_BAD_FILE, "%s: %s is %s, and langmol reads F32, F16 and BF16", file->path,
                    parameter->name, type);
    if (begin < 0 || end < begin || (size_t)end > file->body.size ||
        (size_t)(end - begin) != bytes_of(parameter, (Precision)precision))
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: %s lies outside the file", file->path,
                    parameter->name);
    *matrix = (StoredMatrix){(const char *)file->body.data + begin, (Precision)precision, parameter->rows,
                             parameter->width};
    return LANGMOL_OK;
}

static langmol_status read_tensors(const Safetensors *file, const Parameter *parameters, int count,
                                   float *data, langmol_error *error) {
    if (json_object_size(file->header) - (json_object_get(file->header, "__metadata__") != NULL) >
        (size_t)count)
        return FAIL(error, LANGMOL_BAD_FILE, "%s does not match its config.json: it has too many tensors",
                    file->path);
    for (const Parameter *p = parameters; p < parameters + count; p++) {
        StoredMatrix matrix;
        TRY(safetensors_find(&matrix, file, p, error));
        if (matrix.precision != STORED_F32 && size_of(p) % LANES)
            return FAIL(error, LANGMOL_BAD_FILE, "%s does not match its config.json: %s should be F32",
                        file->path, p->name);
        float *values = data + p->offset;
        kernels_cpu()->text.look_up(values, (StoredMatrix){matrix.data, matrix.precision, 1, (int)size_of(p)},
                                    (int[]){0}, 1);
        int not_finite = 0;
        for (size_t i = 0; i < size_of(p); i++)
            not_finite |= !(fabsf(values[i]) < INFINITY);
        if (not_finite)
            return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: %s is not all numbers", file->path, p->name);
    }
    return LANGMOL_OK;
}

langmol_status safetensors_read(const char *path, const Parameter *parameters, int count, float *data,
                                json_t **metadata, langmol_error *error) {
    Safetensors file;
    langmol_status status = safetensors_open(&file, path, error);
    if (status == LANGMOL_OK)
        status = read_tensors(&file, parameters, count, data, error);
    if (status == LANGMOL_OK && metadata)
        *metadata = json_incref(json_object_get(file.header, "__metadata__"));
    safetensors_close(&file);
    return status;
}
