#include "train/checkpoint.h"

#include "base/error.h"
#include "model/safetensors.h"

#include <unistd.h>

enum { CHECKPOINT_VERSION = 2, ARRAYS = 3 };
static const char FILE_NAME[] = "checkpoint.safetensors";

static void lay_out(Parameter *arrays, size_t weight_count) {
    const char *names[ARRAYS] = {"weights", "first_moment", "second_moment"};
    for (int a = 0; a < ARRAYS; a++) {
        arrays[a] = (Parameter){.offset = a * weight_count, .rows = 1, .width = (int)weight_count};
        snprintf(arrays[a].name, sizeof arrays[a].name, "%s", names[a]);
    }
}

bool checkpoint_exists(Arena *arena, const char *folder) {
    return access(path_join(arena, folder, FILE_NAME), F_OK) == 0;
}

langmol_status checkpoint_write(Arena *arena, const Checkpoint *checkpoint, size_t weight_count,
                                const char *folder, langmol_error *error) {
    const char *path = path_join(arena, folder, FILE_NAME);
    Parameter arrays[ARRAYS];
    lay_out(arrays, weight_count);
    json_t *state = json_pack("{si sI sf s[fff] sI}", "format_version", CHECKPOINT_VERSION, "step",
                              (json_int_t)checkpoint->step, "seconds", checkpoint->seconds, "usual_norm",
                              checkpoint->usual_norm[0], checkpoint->usual_norm[1], checkpoint->usual_norm[2],
                              "data_checksum", (json_int_t)checkpoint->data_checksum);
    char *text = json_dumps(state, JSON_COMPACT);
    json_t *metadata = json_pack("{ss}", "state", text);
    json_decref(state);
    free(text);
    return safetensors_write(path, arrays, ARRAYS, checkpoint->arrays, metadata, error);
}

langmol_status checkpoint_read(Arena *arena, Checkpoint *checkpoint, size_t weight_count, const char *folder,
                               langmol_error *error) {
    const char *path = path_join(arena, folder, FILE_NAME);
    Parameter arrays[ARRAYS];
    lay_out(arrays, weight_count);
    json_t *metadata = NULL;
    TRY(safetensors_read(path, arrays, ARRAYS, checkpoint->arrays, &metadata, error));
    json_t *state = json_loads(json_string_value(json_object_get(metadata, "state")), 0, NULL);
    int version = 0;
    json_int_t step = 0, checksum = 0;
    const int failed = json_unpack(state, "{si sI sF s[FF] sI}", "format_version", &version, "step", &step,
                                   "seconds", &checkpoint->seconds, "usual_norm", &checkpoint->usual_norm[0],
                                   &checkpoint->usual_norm[1], "data_checksum", &checksum);
    checkpoint->usual_norm[LANGMOL_ENERGY] =
        json_number_value(json_array_get(json_object_get(state, "usual_norm"), LANGMOL_ENERGY));
    json_decref(state);
    json_decref(metadata);
    if (failed || version < 1 || version > CHECKPOINT_VERSION || step < 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is damaged, or comes from a newer langmol", path);
    checkpoint->step = step;
    checkpoint->data_checksum = (uint64_t)checksum;
    return LANGMOL_OK;
}
