#pragma once

#include "base/arena.h"
#include "base/vec3.h"

#include <stdarg.h>

#include <cmocka.h>

/* One letter per heavy atom, and bonds such as "0-1 1=2 2#3", with ":" and ";" for the single and double
 * bonds of an aromatic ring. Hydrogens are added last. */
langmol_molecule sketch(Arena *arena, const char *elements, const char *bonds);

enum { EXAMPLES = 6 };
/* Between them: chains, stereocentres, amides, double and triple bonds, and plain, aromatic and bridged
 * rings. */
langmol_molecule example(Arena *arena, int index);

/* One for the whole test program. */
Arena *test_arena(void);
const langmol_model *shipped_model(void);
/* The examples' ensembles, as the shipped model builds them. */
langmol_dataset *example_dataset(langmol_source source);
/* A fresh folder under the working one. */
const char *scratch_folder(const char *name);

float *random_floats(Random *random, size_t count);
void assert_close(const float *actual, const float *expected, size_t count, float tolerance);
#define assert_ok(call) assert_int_equal(call, LANGMOL_OK)
