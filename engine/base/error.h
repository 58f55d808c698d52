#pragma once

#include "langmol.h"

__attribute__((format(printf, 3, 4))) void error_set(langmol_error *error, langmol_status status,
                                                     const char *format, ...);

/* A macro, so that analysers see the status that is returned. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (status))
#define FAIL_NO_MEMORY(error) FAIL(error, LANGMOL_NO_MEMORY, "out of memory")

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const langmol_status tried = (call);                                                                 \
        if (tried != LANGMOL_OK)                                                                             \
            return tried;                                                                                    \
    } while (0)
