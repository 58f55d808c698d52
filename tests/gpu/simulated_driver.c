/* The host's side. A queue keeps its work back until `wait`, the latest that a GPU may do it.
 *
 * These variables are read when the device is opened:
 *   SIMULATED_MEGABYTES  its free memory
 *   SIMULATED_FAILURE    the number of the first `wait` that fails, as all later ones do
 *   SIMULATED_FLAW       if set, products come out as zeros, and nothing says so */
#include "commands.h"
#include "elements/all.h"

#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    size_t count, capacity;
    Command *commands;
} Queue;

enum { MOST_BLOCKS = 64, MOST_TRIES = 16 };
static const char LOST[] = "the simulated device is lost";

static struct {
    pthread_mutex_t lock;
    int socket;
    long megabytes, waits_left;
    bool flawed;
    Command blocks[MOST_BLOCKS]; /* as they were allocated */
} device = {.lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1};

static long setting(const char *name, long usual) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : usual;
}

static const char *open_device(char name[DEVICE_NAME_BYTES]) {
    snprintf(name, DEVICE_NAME_BYTES, "simulator");
    device.megabytes = setting("SIMULATED_MEGABYTES", 256);
    device.waits_left = setting("SIMULATED_FAILURE", INT32_MAX);
    device.flawed = getenv("SIMULATED_FLAW");
    int ends[2];
    if (device.socket >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return device.socket >= 0 ? NULL : LOST;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    const int failed = posix_spawn(NULL, SIMULATOR, &actions, NULL, (char *[]){SIMULATOR, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    device.socket = ends[0];
    return failed ? LOST : NULL;
}

static size_t free_bytes(void) {
    return (size_t)device.megabytes << 20;
}

static bool perform(const Command *command) {
    return say(device.socket, command, sizeof *command) &&
           (command->verb != UPLOAD || say(device.socket, command->from, command->bytes)) &&
           (command->verb != DOWNLOAD || hear(device.socket, command->to, command->bytes));
}

/* Called with the lock held. */
static Command *block_at(const void *start) {
    for (Command *block = device.blocks; block < device.blocks + MOST_BLOCKS; block++)
        if (block->to == start)
            return block;
    return NULL;
}

/* As with CUDA, the device's addresses are kept free on the host, where touching them is a fault. Those that
 * the simulator has other uses for stay reserved, so that the next try gets different ones. */
static void *allocate(size_t bytes, bool pinned) {
    if (pinned)
        return malloc(bytes);
    pthread_mutex_lock(&device.lock);
    Command *block = block_at(NULL), wish = {.verb = ALLOCATE, .bytes = bytes};
    bool granted = false;
    for (int tries = 0; block && bytes <= free_bytes() && tries < MOST_TRIES && !granted; tries++) {
        wish.to = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (wish.to != MAP_FAILED && perform(&wish) && hear(device.socket, &granted, sizeof granted) &&
            granted)
            *block = wish;
    }
    pthread_mutex_unlock(&device.lock);
    return granted ? wish.to : NULL;
}

static void release(void *memory, bool pinned) {
    if (pinned || !memory) {
        free(memory);
        return;
    }
    pthread_mutex_lock(&device.lock);
    Command *block = block_at(memory);
    perform(&(Command){.verb = RELEASE, .to = memory, .bytes = block->bytes});
    munmap(memory, block->bytes);
    block->to = NULL;
    pthread_mutex_unlock(&device.lock);
}

static const char *queue_open(void **queue) {
    return (*queue = calloc(1, sizeof(Queue))) ? NULL : LOST;
}

static void queue_close(void *queue) {
    if (queue)
        free(((Queue *)queue)->commands);
    free(queue);
}

static const char *enqueue(Queue *queue, Command command) {
    if (queue->count == queue->capacity) {
        Command *grown = realloc(queue->commands, (2 * queue->capacity + 64) * sizeof command);
        if (!grown)
            return LOST;
        *queue = (Queue){queue->count, 2 * queue->capacity + 64, grown};
    }
    queue->commands[queue->count++] = command;
    return NULL;
}

static const char *copy(void *queue, void *to, const void *from, size_t bytes, Direction direction) {
    return enqueue(queue, (Command){.verb = direction == TO_DEVICE ? UPLOAD : DOWNLOAD,
                                    .to = to,
                                    .from = from,
                                    .bytes = bytes});
}

static const char *zero(void *queue, void *memory, size_t bytes) {
    return enqueue(queue, (Command){.verb = ZERO, .to = memory, .bytes = bytes});
}

#define CHECK_SIZE(name) _Static_assert(sizeof(struct name) <= MOST_ARGUMENT_BYTES, #name " fits a command");
ELEMENTS(CHECK_SIZE)

static const char *launch(void *queue, Element element, const void *arguments, long rows, int columns) {
#define NAME_SIZE(name) sizeof(struct name),
    static const size_t sizes[] = {ELEMENTS(NAME_SIZE)};
    Command command = {.verb = LAUNCH_ELEMENT, .element = element, .rows = rows, .columns = columns};
    memcpy(command.arguments, arguments, sizes[element]);
    return enqueue(queue, command);
}

static const char *gemm(void *queue, const Gemm *product) {
    Command command = {.verb = MULTIPLY};
    memcpy(command.arguments, product, sizeof *product);
    return device.flawed ? zero(queue, product->c, sizeof(float) * product->m * product->n)
                         : enqueue(queue, command);
}

static const char *wait_for(void *opened) {
    Queue *queue = opened;
    pthread_mutex_lock(&device.lock);
    bool working = --device.waits_left > 0;
    for (size_t c = 0; c < queue->count && working; c++)
        working = perform(&queue->commands[c]);
    pthread_mutex_unlock(&device.lock);
    queue->count = 0;
    return working ? NULL : LOST;
}

__attribute__((visibility("default")))
const Driver langmol_driver = {ELEMENT_COUNT, TEAM, open_device, free_bytes, allocate, release, queue_open,
                               queue_close,   copy, zero,        launch,     gemm,     wait_for};
