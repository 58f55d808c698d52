/* Where a tape's arrays lie, and their way to a device and back. */
#include "model/tape_record.h"

#include <string.h>

enum { ROOM_ALIGNMENT = 256, UPLOAD_ALIGNMENT = 16 };

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

static char *take_device_memory(Tape *tape, size_t bytes, size_t alignment) {
    const size_t start = round_up(tape->arena->device_used, alignment);
    if (start + bytes >= tape->stream->scratch.size)
        arena_give_up(tape->arena);
    tape->arena->device_used = start + bytes;
    return tape->stream->scratch.start + start;
}

static bool is_in_place(const Tape *tape, const void *array) {
    return !tape->stream || !array || stream_holds(tape->stream, array);
}

void *tape_room(Tape *tape, size_t bytes) {
    return tape->stream ? take_device_memory(tape, bytes, ROOM_ALIGNMENT)
                        : arena_allocate(tape->arena, bytes);
}

void *tape_cleared(Tape *tape, size_t bytes) {
    void *room = tape_room(tape, bytes);
    if (!tape->stream)
        return memset(room, 0, bytes);
    stream_zero(tape->stream, room, bytes);
    return room;
}

void *tape_send(Tape *tape, const void *array, size_t bytes) {
    if (is_in_place(tape, array))
        return (void *)array;
    /* The padding is sent too, so that arrays which follow one another travel as one. */
    static const char padding[UPLOAD_ALIGNMENT] = {0};
    const size_t padded = round_up(bytes, UPLOAD_ALIGNMENT);
    char *room = take_device_memory(tape, padded, UPLOAD_ALIGNMENT);
    stream_upload(tape->stream, room, array, bytes);
    stream_upload(tape->stream, room + bytes, padding, padded - bytes);
    return room;
}

void *tape_receive(Tape *tape, const void *array, size_t bytes) {
    if (!tape->stream)
        return (void *)array;
    void *copy = arena_allocate(tape->arena, bytes);
    stream_download(tape->stream, copy, array, bytes);
    return copy;
}

void tape_launch(Tape *tape, Element element, const void *arguments, long rows, int columns) {
    if (tape->stream)
        stream_launch(tape->stream, element, arguments, rows, columns);
    else
        elements_run(element, arguments, rows, columns);
}

static size_t bytes_of(Tensor tensor) {
    return sizeof(float) * tensor_size(tensor);
}

static void place_backward(const Kernels *kernels, const Operation *op) {
    (void)kernels;
    stream_download(stream_bound(), op->saved, op->out.gradient, bytes_of(op->out));
    kernels_cpu()->add(op->a.gradient, op->saved, 1, tensor_size(op->a));
}

Tensor tape_place(Tape *tape, Tensor tensor) {
    if (is_in_place(tape, tensor.data))
        return tensor;
    Tensor placed = {tape_send(tape, tensor.data, bytes_of(tensor)), NULL, tensor.rows, tensor.width};
    if (tape->recording && tensor.gradient) {
        placed.gradient = tape_cleared(tape, bytes_of(tensor));
        tape_record(tape, (Operation){.backward = place_backward,
                                      .out = placed,
                                      .a = tensor,
                                      .saved = arena_allocate(tape->arena, bytes_of(tensor))});
    }
    return placed;
}

/* The gradient moves, because after an operation in place, place_backward adds it to the same tensor. */
static void put_back_backward(const Kernels *kernels, const Operation *op) {
    stream_upload(stream_bound(), op->saved, op->out.gradient, bytes_of(op->out));
    kernels->add(op->a.gradient, op->saved, 1, tensor_size(op->a));
    memset(op->out.gradient, 0, bytes_of(op->out));
}

void tape_put_back(Tape *tape, Tensor tensor, Tensor placed) {
    if (placed.data == tensor.data)
        return;
    stream_download(tape->stream, tensor.data, placed.data, bytes_of(tensor));
    if (tape->recording && placed.gradient)
        tape_record(tape, (Operation){.backward = put_back_backward,
                                      .out = tensor,
                                      .a = placed,
                                      .saved = tape_room(tape, bytes_of(tensor))});
}

Tensor tape_fetch(Tape *tape, Tensor tensor) {
    if (!tape->stream || !stream_holds(tape->stream, tensor.data))
        return tensor;
    const Tensor fetched = tape_zeros(tape, tensor.rows, tensor.width);
    tape_put_back(tape, fetched, tensor);
    return fetched;
}
