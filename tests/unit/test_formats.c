#include "support.h"

#include "record_template.h"
#include "sdf_repeat.h"
#include "smiles_marks.h"

#include <stdio.h>
#include <string.h>

static void coordinates_are_written_as_printf_would(void **state) {
    (void)state;
    char record[] = "      1 C           0.0000    0.0000    0.0000 C.3\n";
    size_t fields = 0;
    assert_false(template_locate(&fields, record, 0, (float[]){0, 0, 1}, 1));
    assert_true(template_locate(&fields, record, 0, (float[]){0, 0, 0}, 1));
    Random random = random_seeded(1, 0);
    for (int trial = 0; trial < 20000; trial++) {
        const float xyz[3] = {random_normal(&random) * 150, random_normal(&random) * 1e-4f,
                              (float)random_below(&random, 4096) / -32};
        char expected[64];
        snprintf(expected, sizeof expected, "      1 C       %10.4f%10.4f%10.4f C.3\n", xyz[0], xyz[1],
                 xyz[2]);
        assert_true(template_holds(xyz, 3));
        template_fill(record, &fields, xyz, 1);
        assert_string_equal(record, expected);
    }
    assert_false(template_holds((float[]){0, NAN, 0}, 3));
    assert_false(template_holds((float[]){0, 0, -1000}, 3));
}

static void a_repeat_differs_only_in_coordinates_wedges_and_tags(void **state) {
    (void)state;
#define RECORD(title, x, element, bond)                                                                      \
    title "\n\n\n  2  1  0  0  0  0  0  0  0  0999 V2000\n" x                                                \
          "    0.0000    0.0000 C   0\n    1.0000    2.0000   -3.0001 " element "   0\n" bond "\nM  END\n"
    const char *first = RECORD("t", "    0.0000", "O", "  1  2  1  0");
    const char *second = RECORD("t", "  -12.3456", "O", "  2  1  1  6") "tags";
    double xyz[6];
    assert_string_equal(sdf_read_repeat(xyz, second, first, 2), "tags");
    assert_memory_equal(xyz, ((double[]){-12.3456, 0, 0, 1, 2, -3.0001}), sizeof xyz);
    assert_null(sdf_read_repeat(xyz, RECORD("tt", "    0.0000", "O", "  1  2  1  0"), first, 2));
    assert_null(sdf_read_repeat(xyz, RECORD("t", "    1.0e-3", "O", "  1  2  1  0"), first, 2));
    assert_null(sdf_read_repeat(xyz, RECORD("t", "    0.0000", "N", "  1  2  1  0"), first, 2));
    assert_null(sdf_read_repeat(xyz, RECORD("t", "    0.0000", "O", "  1  2  2  0"), first, 2));
    for (size_t length = 0; length < strlen(first); length++)
        assert_null(
            sdf_read_repeat(xyz, memcpy(NEW(test_arena(), char, length + 1), first, length), first, 2));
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
                                       cmocka_unit_test(a_repeat_differs_only_in_coordinates_wedges_and_tags),
                                       cmocka_unit_test(double_bond_marks_follow_opensmiles),
                                       cmocka_unit_test(any_text_is_scanned_within_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
