/* One thread's line of work on a device, with memory of its own. After a failure, which stays in `problem`,
 * nothing more is done and downloads give zeros, so callers need only look once, at the end. */
#pragma once

#include "device/driver.h"
#include "kernels.h"

typedef struct {
    char *start;
    size_t size;
} DeviceMemory;

typedef struct {
    const Driver *driver;
    void *queue;
    const char *problem;
    DeviceMemory scratch;
    DeviceMemory weights; /* which the caller owns, and streams may share */
    /* Uploads pass through pinned memory, and neighbours are sent together. */
    char *staging, *pending_to;
    size_t staged, pending;
} Stream;

/* Returns NULL or what is wrong. Either way the stream has to be closed. */
const char *stream_open(Stream *stream, const Driver *driver, size_t scratch_bytes);
void stream_close(Stream *stream);
bool stream_holds(const Stream *stream, const void *pointer);

/* `from` may be reused at once. */
void stream_upload(Stream *stream, void *to, const void *from, size_t bytes);
/* Waits for all the work so far. */
void stream_download(Stream *stream, void *to, const void *from, size_t bytes);
void stream_zero(Stream *stream, void *memory, size_t bytes);
void stream_launch(Stream *stream, Element element, const void *arguments, long rows, int columns);
void stream_gemm(Stream *stream, const Gemm *gemm);
void stream_wait(Stream *stream);

/* The device's table. On this thread it then works on this stream. Its arrays are device memory, and the
 * structs that list them are the host's. */
const Kernels *stream_bind(Stream *stream);
Stream *stream_bound(void);
void fill_entries_device(Kernels *table);
void fill_text_device(Kernels *table);
