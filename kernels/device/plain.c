#include "device/driver.h"
#include "elements/all.h"

#define DEFINE_LOOP(name)                                                                                    \
    static void name##_loop(const void *arguments, long rows, int columns) {                                 \
        for (long row = 0; row < rows; row++)                                                                \
            for (int column = 0; column < columns; column++)                                                 \
                name##_at(arguments, row, column);                                                           \
    }
ELEMENTS(DEFINE_LOOP)

void elements_run(Element element, const void *arguments, long rows, int columns) {
#define NAME_LOOP(name) name##_loop,
    static void (*const loops[])(const void *, long, int) = {ELEMENTS(NAME_LOOP)};
    loops[element](arguments, rows, columns);
}
