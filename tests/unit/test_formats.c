#include "support.h"

#include "sdf_template.h"
#include "smiles_marks.h"

#include <stdio.h>
#include <string.h>

static void coordinates_are_written_as_printf_would(void **state) {
    (void)state;
    char record[] =
        "t\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n    0.0000    0.0000    0.0000 C   0\nM  END\n";
    size_t line = 0;
    assert_false(sdf_template_prepare(record, &line, 2));
    assert_true(sdf_template_prepare(record, &line, 1));
    Random random = random_seeded(1, 0);
    for (int trial = 0; trial < 20000; trial++) {
        const float xyz[3] = {random_normal(&random) * 1000, random_normal(&random) * 1e-4f,
                              (float)random_below(&random, 4096) / -32};
        char expected[64];
        snprintf(expected, sizeof expected, "%10.4f%10.4f%10.4f C   0\n", xyz[0], xyz[1], xyz[2]);
        assert_true(sdf_template_fill(record, &line, 1, xyz));
        assert_memory_equal(record + line, expected, strlen(expected));
    }
    assert_false(sdf_template_fill(record, &line, 1, (float[]){0, NAN, 0}));
}

static void double_bond_marks_follow_opensmiles(void **state) {
    (void)state;
    const struct {
        const char *smiles;
        langmol_stereo_kind kind;
    } cases[] = {{"F/C=C/F", LANGMOL_TRANS},          {"F\\C=C/F", LANGMOL_CIS},
                 {"C(/F)=C/F", LANGMOL_CIS},          {"C(\\F)=C/F", LANGMOL_TRANS},
                 {"F/C=C=C=C/F", LANGMOL_TRANS},      {"C/1=C/CCCCCC1", LANGMOL_CIS},
                 {"C%12=C/CCCCCC/%12", LANGMOL_TRANS}};
    for (int c = 0; c < COUNT_OF(cases); c++) {
        langmol_stereo marks[32];
        assert_int_equal(smiles_marks(marks, cases[c].smiles), 1);
        assert_int_equal(marks[0].kind, cases[c].kind);
    }
}

static void any_text_is_scanned_within_bounds(void **state) {
    (void)state;
    static const char *const pieces[] = {"C", "Cl", "[C@]", "[P@@H]", "[", "]",  "(",   ")", "=", "=",
                                         "/", "\\", "1",    "2",      "%", "%(", "%10", ".", "@", "[C@AL"};
    Random random = random_seeded(2, 0);
    for (int trial = 0; trial < 30000; trial++) {
        const ArenaMark mark = arena_mark(test_arena());
        char text[128];
        int length = 0;
        for (int p = random_below(&random, 16); p >= 0; p--)
            length += snprintf(text + length, sizeof text - length, "%s",
                               pieces[random_below(&random, COUNT_OF(pieces))]);
        const int count = smiles_marks(NEW(test_arena(), langmol_stereo, length),
                                       COPY(test_arena(), char, text, length + 1));
        assert_in_range(count, 0, length);
        arena_release(test_arena(), mark);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(coordinates_are_written_as_printf_would),
                                       cmocka_unit_test(double_bond_marks_follow_opensmiles),
                                       cmocka_unit_test(any_text_is_scanned_within_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
