#include "base/system.h"

#include "base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static langmol_status file_error(const char *verb, const char *path, langmol_error *error) {
    return FAIL(error, LANGMOL_BAD_FILE, "cannot %s %s: %s", verb, path, strerror(errno));
}

static langmol_status map_descriptor(Bytes *file, int descriptor, const char *path, langmol_error *error) {
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return file_error("read", path, error);
    if (!S_ISREG(about.st_mode) || about.st_size == 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is empty or not a file", path);
    const void *data =
        mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (data == MAP_FAILED)
        return file_error("read", path, error);
    *file = (Bytes){data, (size_t)about.st_size};
    return LANGMOL_OK;
}

langmol_status file_map(Bytes *file, const char *path, langmol_error *error) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_error("read", path, error);
    const langmol_status status = map_descriptor(file, descriptor, path, error);
    close(descriptor);
    return status;
}

void file_unmap(Bytes file) {
    munmap((void *)file.data, file.size);
}

langmol_status file_replace(const char *path, const Bytes *parts, int count, langmol_error *error) {
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.partial", path);
    FILE *stream = fopen(draft, "wbe");
    if (!stream)
        return file_error("write", path, error);
    bool written = true;
    for (int i = 0; i < count && written; i++)
        written = fwrite(parts[i].data, 1, parts[i].size, stream) == parts[i].size;
    written = written && fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    written = fclose(stream) == 0 && written;
    if (written && rename(draft, path) == 0)
        return LANGMOL_OK;
    const langmol_status status = file_error("write", path, error);
    unlink(draft);
    return status;
}

langmol_status folder_create(const char *path, langmol_error *error) {
    char partial[PATH_MAX];
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return file_error("create", path, error);
    }
    return LANGMOL_OK;
}

char *path_join(Arena *arena, const char *folder, const char *name) {
    const size_t size = strlen(folder) + strlen(name) + 2;
    char *path = arena_allocate(arena, size);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

char *library_folder(Arena *arena) {
    static const char anchor = 0;
    Dl_info library;
    char *path = NEW(arena, char, PATH_MAX);
    if (!dladdr(&anchor, &library) || !realpath(library.dli_fname, path))
        path[0] = '\0';
    return dirname(path);
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int thread_count(int wanted) {
    if (wanted > 0)
        return wanted;
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void semaphore_take(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}
