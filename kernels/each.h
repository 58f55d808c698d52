/* How a table's entry runs its elements: in a loop for a vector table, and as a launch for a device. The
 * arguments after the sizes fill the element's struct. */
#pragma once

#include "elements/lanes.h"

#ifdef VARIANT
#define EACH(name, rows, columns, ...)                                                                       \
    do {                                                                                                     \
        const struct name arguments = {__VA_ARGS__};                                                         \
        for (long each_row = 0; each_row < (long)(rows); each_row++)                                         \
            for (int each_column = 0; each_column < (columns); each_column += LANES)                         \
                name##_at(&arguments, each_row, each_column);                                                \
    } while (0)
#define EACH_TEAM(name, rows, ...) EACH(name, rows, TEAM, __VA_ARGS__)
#else
#include "device/stream.h"

#define IN_VARIANT(name) name##_device
#define EACH(name, rows, columns, ...)                                                                       \
    stream_launch(stream_bound(), ELEMENT_##name, &(struct name){__VA_ARGS__}, (long)(rows), columns)
#define EACH_TEAM(name, rows, ...) EACH(name, rows, stream_bound()->driver->team, __VA_ARGS__)
#endif
