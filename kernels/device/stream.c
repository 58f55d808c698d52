#include "device/stream.h"

#include <string.h>

enum { STAGING_BYTES = 16 << 20 };

const char *stream_open(Stream *stream, const Driver *driver, size_t scratch_bytes) {
    *stream = (Stream){.driver = driver,
                       .scratch = {driver->allocate(scratch_bytes, false), scratch_bytes},
                       .staging = driver->allocate(STAGING_BYTES, true)};
    return stream->problem = stream->scratch.start && stream->staging ? driver->queue_open(&stream->queue)
                                                                      : "out of memory";
}

void stream_close(Stream *stream) {
    if (!stream->driver)
        return;
    stream->driver->queue_close(stream->queue);
    stream->driver->release(stream->scratch.start, false);
    stream->driver->release(stream->staging, true);
    *stream = (Stream){0};
}

static bool lies_in(DeviceMemory memory, const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)memory.start < memory.size;
}

bool stream_holds(const Stream *stream, const void *pointer) {
    return lies_in(stream->scratch, pointer) || lies_in(stream->weights, pointer);
}

/* Sends the pending uploads, which come before any later work. Returns whether work can go on. */
static bool flush(Stream *stream) {
    if (stream->pending && !stream->problem)
        stream->problem = stream->driver->copy(stream->queue, stream->pending_to,
                                               stream->staging + stream->staged, stream->pending, TO_DEVICE);
    stream->staged += stream->pending;
    stream->pending = 0;
    return !stream->problem;
}

void stream_wait(Stream *stream) {
    if (flush(stream))
        stream->problem = stream->driver->wait(stream->queue);
    stream->staged = 0;
}

static size_t staging_room(const Stream *stream) {
    return STAGING_BYTES - stream->staged - stream->pending;
}

void stream_upload(Stream *stream, void *to, const void *from, size_t bytes) {
    for (size_t done = 0; done < bytes && !stream->problem;) {
        char *next = (char *)to + done;
        if (stream->pending && next != stream->pending_to + stream->pending)
            flush(stream);
        if (staging_room(stream) == 0)
            stream_wait(stream);
        if (!stream->pending)
            stream->pending_to = next;
        const size_t part = bytes - done < staging_room(stream) ? bytes - done : staging_room(stream);
        memcpy(stream->staging + stream->staged + stream->pending, (const char *)from + done, part);
        stream->pending += part;
        done += part;
    }
}

void stream_download(Stream *stream, void *to, const void *from, size_t bytes) {
    for (size_t done = 0; done < bytes && flush(stream); done += STAGING_BYTES) {
        /* This overwrites staged uploads, but only after the queue has sent them. */
        const size_t part = bytes - done < STAGING_BYTES ? bytes - done : STAGING_BYTES;
        stream->problem =
            stream->driver->copy(stream->queue, stream->staging, (const char *)from + done, part, TO_HOST);
        stream_wait(stream);
        memcpy((char *)to + done, stream->staging, part);
    }
    if (stream->problem)
        memset(to, 0, bytes);
}

void stream_zero(Stream *stream, void *memory, size_t bytes) {
    if (bytes && flush(stream))
        stream->problem = stream->driver->zero(stream->queue, memory, bytes);
}

void stream_launch(Stream *stream, Element element, const void *arguments, long rows, int columns) {
    if (rows > 0 && columns > 0 && flush(stream))
        stream->problem = stream->driver->launch(stream->queue, element, arguments, rows, columns);
}

void stream_gemm(Stream *stream, const Gemm *gemm) {
    if (gemm->m > 0 && gemm->n > 0 && gemm->k > 0 && flush(stream))
        stream->problem = stream->driver->gemm(stream->queue, gemm);
}
