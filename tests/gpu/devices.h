/* The devices that tests run on: always the simulator, and CUDA where there is a GPU. */
#pragma once

#include "device/driver.h"

#include <dlfcn.h>

/* NULL if the library is not there or finds no device. */
static inline const Driver *driver_in(const char *path) {
    char name[DEVICE_NAME_BYTES];
    void *library = *path ? dlopen(path, RTLD_NOW) : NULL;
    const Driver *driver = library ? dlsym(library, "langmol_driver") : NULL;
    return driver && !driver->open(name) ? driver : NULL;
}

static inline const Driver *cuda_driver(void) {
    return dlopen("libcuda.so.1", RTLD_LAZY) ? driver_in(CUDA_DRIVER) : NULL;
}
