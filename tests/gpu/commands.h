/* What the simulated driver says to the simulator. Only ALLOCATE and DOWNLOAD get an answer. */
#pragma once

#include "device/driver.h"

#include <sys/socket.h>

typedef enum { ALLOCATE, RELEASE, UPLOAD, DOWNLOAD, ZERO, LAUNCH_ELEMENT, MULTIPLY } Verb;

enum { MOST_ARGUMENT_BYTES = 512 };

typedef struct {
    Verb verb;
    void *to;
    const void *from;
    size_t bytes;
    Element element;
    long rows;
    int columns;
    _Alignas(16) char arguments[MOST_ARGUMENT_BYTES]; /* an element's struct, or a Gemm */
} Command;

/* Sockets block, and neither side takes signals while it talks, so these move everything or fail. */
static inline bool say(int socket, const void *data, size_t bytes) {
    return send(socket, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static inline bool hear(int socket, void *data, size_t bytes) {
    return recv(socket, data, bytes, MSG_WAITALL) == (ssize_t)bytes;
}
