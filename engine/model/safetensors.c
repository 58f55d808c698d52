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

static size_t bytes_of(const Parameter *parameter) {
    return (size_t)parameter->rows * (size_t)parameter->width * sizeof(float);
}

langmol_status safetensors_write(const char *path, const Parameter *parameters, int count, const float *data,
                                 json_t *metadata, langmol_error *error) {
    json_t *header = json_pack("{so}", "__metadata__", metadata);
    int failed = 0;
    size_t size = 0;
    for (const Parameter *p = parameters; p < parameters + count; size += bytes_of(p++))
        failed |= json_object_set_new(header, p->name,
                                      json_pack("{ss s[ii] s[II]}", "dtype", "F32", "shape", p->rows,
                                                p->width, "data_offsets", (json_int_t)size,
                                                (json_int_t)size + (json_int_t)bytes_of(p)));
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

static langmol_status read_tensors(const char *path, json_t *header, Bytes body, const Parameter *parameters,
                                   int count, float *data, langmol_error *error) {
    const char *checksum =
        json_string_value(json_object_get(json_object_get(header, "__metadata__"), "checksum"));
    if (checksum && strcmp(checksum, checksum_of(body.data, body.size).text) != 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: its checksum is wrong", path);
    if (json_object_size(header) - (json_object_get(header, "__metadata__") != NULL) > (size_t)count)
        return FAIL(error, LANGMOL_BAD_FILE, "%s does not match its config.json: it has too many tensors",
                    path);
    for (const Parameter *p = parameters; p < parameters + count; p++) {
        const char *type = NULL;
        int rows = 0, width = 0;
        json_int_t begin = 0, end = 0;
        if (json_unpack(json_object_get(header, p->name), "{ss s[ii!] s[II!]}", "dtype", &type, "shape",
                        &rows, &width, "data_offsets", &begin, &end) != 0 ||
            strcmp(type, "F32") != 0 || rows != p->rows || width != p->width)
            return FAIL(error, LANGMOL_BAD_FILE,
                        "%s does not match its config.json: %s should be F32 [%d, %d]", path, p->name,
                        p->rows, p->width);
        if (begin < 0 || end < begin || (size_t)end > body.size || (size_t)(end - begin) != bytes_of(p))
            return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: %s lies outside the file", path, p->name);
        float *values = memcpy(data + p->offset, (const char *)body.data + begin, bytes_of(p));
        int not_finite = 0;
        for (size_t i = 0; i < bytes_of(p) / sizeof(float); i++)
            not_finite |= !(fabsf(values[i]) < INFINITY);
        if (not_finite)
            return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged: %s is not all numbers", path, p->name);
    }
    return LANGMOL_OK;
}

langmol_status safetensors_read(const char *path, const Parameter *parameters, int count, float *data,
                                json_t **metadata, langmol_error *error) {
    Bytes file;
    TRY(file_map(&file, path, error));
    const char *text = (const char *)file.data + sizeof(uint64_t);
    const uint64_t header_size = file.size > sizeof(uint64_t) ? *(const uint64_t *)file.data : UINT64_MAX;
    const bool fits = file.size > sizeof(uint64_t) && header_size <= file.size - sizeof(uint64_t);
    json_t *header = fits ? json_loadb(text, header_size, 0, NULL) : NULL;
    const langmol_status status =
        json_is_object(header)
            ? read_tensors(path, header,
                           (Bytes){text + header_size, file.size - sizeof(uint64_t) - header_size},
                           parameters, count, data, error)
            : FAIL(error, LANGMOL_BAD_FILE, "%s is damaged or not a safetensors file", path);
    if (status == LANGMOL_OK && metadata)
        *metadata = json_incref(json_object_get(header, "__metadata__"));
    json_decref(header);
    file_unmap(file);
    return status;
}
