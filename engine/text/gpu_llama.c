#include "text/gpu_llama.h"

enum { ROWS_AT_ONCE = 256 };

typedef struct {
    GpuLlama *copy;
    Stream *stream;
    const LlamaShape *shape;
    const Shards *shards;
} Upload;

static void upload_matrix(Arena *arena, Stream *stream, float *to, StoredMatrix matrix) {
    const ArenaMark mark = arena_mark(arena);
    float *wide = NEW_UNSET(arena, float, ROWS_AT_ONCE *matrix.width);
    for (int first = 0; first < matrix.rows; first += ROWS_AT_ONCE) {
        int rows[ROWS_AT_ONCE], count = 0;
        for (; count < min_int(ROWS_AT_ONCE, matrix.rows - first); count++)
            rows[count] = first + count;
        kernels_cpu()->text.look_up(wide, matrix, rows, count);
        stream_upload(stream, to + (size_t)first * matrix.width, wide, sizeof(float) * count * matrix.width);
    }
    arena_release(arena, mark);
}

static langmol_status upload_task(Arena *arena, void *context, langmol_error *error) {
    (void)error;
    const Upload *upload = context;
    GpuLlama *copy = upload->copy;
    copy->arena.unwind = arena->unwind;
    LlamaShape *shape = COPY(&copy->arena, LlamaShape, upload->shape, 1);
    const size_t turn_bytes = sizeof(float) * TEXT_CONTEXT * shape->heads.width,
                 bytes = sizeof(float) * shape->size + turn_bytes;
    copy->driver = upload->stream->driver;
    copy->memory = (DeviceMemory){copy->driver->allocate(bytes, false), bytes};
    if (!copy->memory.start)
        return LANGMOL_NO_MEMORY;
    float *values = (float *)copy->memory.start;
    StoredMatrix *matrices = NEW_UNSET(arena, StoredMatrix, shape->parameter_count);
    for (int p = 0; p < shape->parameter_count; p++) {
        const Parameter *own = &shape->parameters[p];
        upload_matrix(arena, upload->stream, values + own->offset, upload->shards->matrices[p]);
        matrices[p] = (StoredMatrix){values + own->offset, STORED_F32, own->rows, own->width};
    }
    stream_upload(upload->stream, values + shape->size, shape->heads.turns, turn_bytes);
    shape->heads.turns = values + shape->size;
    stream_wait(upload->stream); /* other streams will read it */
    copy->llama = upload->stream->problem ? NULL : llama_bind(&copy->arena, shape, matrices, NULL);
    return LANGMOL_OK;
}

const Llama *gpu_llama_join(GpuLlama *copy, Tape *tape, const LlamaShape *shape, const Shards *shards) {
    pthread_mutex_lock(&copy->lock);
    if (!copy->driver)
        arena_run(tape->arena, upload_task, &(Upload){copy, tape->stream, shape, shards}, NULL);
    const Llama *llama = copy->llama;
    tape->stream->weights = copy->memory;
    pthread_mutex_unlock(&copy->lock);
    if (!llama && !tape->stream->problem)
        tape->stream->problem = "the text model does not fit in its memory";
    return llama;
}

void gpu_llama_free(GpuLlama *copy) {
    if (copy->driver)
        copy->driver->release(copy->memory.start, false);
    arena_free(&copy->arena);
}
