/* The device's side. It has its own address space, so a host pointer that reaches it, or one of its own that
 * the host reads, is as wrong as with a GPU. Fresh memory holds NaNs. Two threads run alternate elements,
 * last first, so that none can count on another's result and ThreadSanitizer sees their races. */
#include "commands.h"
#include "elements/all.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Command *command;
    int parity;
} Half;

#define DEFINE_CALL(name)                                                                                    \
    static void call_##name(const void *arguments, long row, int column) {                                   \
        name##_at(arguments, row, column);                                                                   \
    }
ELEMENTS(DEFINE_CALL)

static void *run_half(void *context) {
#define NAME_CALL(name) call_##name,
    static void (*const calls[])(const void *, long, int) = {ELEMENTS(NAME_CALL)};
    const Half *half = context;
    const Command *command = half->command;
    for (long row = command->rows - 1; row >= 0; row--)
        for (int column = command->columns - 1; column >= 0; column--)
            if ((row + column) % 2 == half->parity)
                calls[command->element](command->arguments, row, column);
    return NULL;
}

static bool launch(const Command *command) {
    pthread_t other;
    if (pthread_create(&other, NULL, run_half, &(Half){command, 1}) != 0)
        return false;
    run_half(&(Half){command, 0});
    return pthread_join(other, NULL) == 0;
}

/* As BLAS defines it, with its rules for strides. */
static bool multiply(const Command *command) {
    Gemm g;
    memcpy(&g, command->arguments, sizeof g);
    for (long j = 0; j < g.n; j++) {
        float *c = g.c + j * g.c_stride;
        for (long i = 0; i < g.m; i++)
            c[i] = g.beta == 0 ? 0 : g.beta * c[i];
        for (long l = 0; l < g.k; l++) {
            const float b = g.b[g.transpose_b ? l * g.b_stride + j : j * g.b_stride + l];
            for (long i = 0; i < g.m; i++)
                c[i] += g.a[g.transpose_a ? i * g.a_stride + l : l * g.a_stride + i] * b;
        }
    }
    return g.c_stride >= g.m && g.a_stride >= (g.transpose_a ? g.k : g.m) &&
           g.b_stride >= (g.transpose_b ? g.n : g.k);
}

static bool obey(const Command *command) {
    switch (command->verb) {
    case ALLOCATE: {
        void *memory = malloc(command->bytes);
        if (memory)
            memset(memory, 0xff, command->bytes);
        return say(STDIN_FILENO, &memory,
                   sizeof memory); // NOLINT(clang-analyzer-unix.Malloc): RELEASE frees it
    }
    case RELEASE:
        free(command->to);
        return true;
    case UPLOAD:
        return hear(STDIN_FILENO, command->to, command->bytes);
    case DOWNLOAD:
        return say(STDIN_FILENO, command->from, command->bytes);
    case ZERO:
        return memset(command->to, 0, command->bytes);
    case LAUNCH_ELEMENT:
        return launch(command);
    default:
        return multiply(command);
    }
}

int main(void) {
    for (Command command; hear(STDIN_FILENO, &command, sizeof command) && obey(&command);)
        continue;
    _exit(0); /* the host may keep its memory to the end, which is no leak */
}
