/* The device's side. It has its own address space, so a host pointer that reaches it, or one of its own that
 * the host reads, is as wrong as with a GPU. Fresh memory holds NaNs. Alternate elements run as two halves,
 * last first, so that none can count on another's result; under ThreadSanitizer each half is a thread. */
#include "commands.h"
#include "elements/all.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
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
    Half halves[2] = {{command, 0}, {command, 1}};
#ifdef __SANITIZE_THREAD__
    pthread_t other;
    if (pthread_create(&other, NULL, run_half, &halves[1]) != 0)
        return false;
    run_half(&halves[0]);
    return pthread_join(other, NULL) == 0;
#else
    run_half(&halves[0]);
    run_half(&halves[1]);
    return true;
#endif
}

/* Most of a test's time goes here. */
__attribute__((no_sanitize("address", "undefined", "thread"))) static void
add_column(float *c, const float *a, long step, float scale, int count) {
    if (step == 1)
        for (long i = 0; i < count; i++)
            c[i] += a[i] * scale;
    else
        for (long i = 0; i < count; i++)
            c[i] += a[i * step] * scale;
}

/* As BLAS defines it, with its rules for strides. */
static bool multiply(const Command *command) {
    Gemm g;
    memcpy(&g, command->arguments, sizeof g);
    for (long j = 0; j < g.n; j++) {
        float *c = g.c + j * g.c_stride;
        for (long i = 0; i < g.m; i++)
            c[i] = g.beta == 0 ? 0 : g.beta * c[i];
        for (long l = 0; l < g.k; l++)
            add_column(c, g.a + (g.transpose_a ? l : l * g.a_stride), g.transpose_a ? g.a_stride : 1,
                       g.b[g.transpose_b ? l * g.b_stride + j : j * g.b_stride + l], g.m);
    }
    return g.c_stride >= g.m && g.a_stride >= (g.transpose_a ? g.k : g.m) &&
           g.b_stride >= (g.transpose_b ? g.n : g.k);
}

static bool map_memory(void *start, size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    return mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == start && memset(start, 0xff, bytes);
}

static bool obey(const Command *command) {
    switch (command->verb) {
    case ALLOCATE:
        return say(STDIN_FILENO, &(bool){map_memory(command->to, command->bytes)}, sizeof(bool));
    case RELEASE:
        return munmap(command->to, command->bytes) == 0;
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
    return 0;
}
