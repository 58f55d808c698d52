#include "support.h"

#include "base/system.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

langmol_molecule sketch(Arena *arena, const char *elements, const char *bonds) {
    static const char letters[] = "CNOSF";
    static const int numbers[] = {6, 7, 8, 16, 9}, valences[] = {4, 3, 2, 2, 1};
    const int heavy = (int)strlen(elements);
    langmol_atom *atoms = NEW(arena, langmol_atom, 5 * heavy);
    langmol_bond *list = NEW(arena, langmol_bond, 5 * heavy);
    int *used = NEW(arena, int, heavy), atom_count = heavy, bond_count = 0;
    for (char *at = (char *)bonds; *at; bond_count++) {
        langmol_bond *bond = &list[bond_count];
        bond->first = (int)strtol(at, &at, 10);
        const char kind = *at++;
        bond->second = (int)strtol(at, &at, 10);
        bond->order = kind == '#' ? 3 : kind == '=' || kind == ';' ? 2 : 1;
        bond->aromatic = kind == ':' || kind == ';';
        used[bond->first] += bond->order;
        used[bond->second] += bond->order;
    }
    for (int i = 0; i < heavy; i++) {
        const long kind = strchr(letters, elements[i]) - letters;
        atoms[i].element = numbers[kind];
        for (; used[i] < valences[kind]; used[i]++) {
            atoms[atom_count].element = 1;
            list[bond_count++] = (langmol_bond){i, atom_count++, 1, false};
        }
    }
    return (langmol_molecule){atom_count, bond_count, 0, 0, atoms, list, NULL, NULL};
}

langmol_molecule example(Arena *arena, int index) {
    static const char *const examples[EXAMPLES][2] = {
        {"CCCCOCN", "0-1 1-2 2-3 3-4 2-5 5-6"},
        {"CCCCCCNCOCO", "0;1 1:2 2;3 3:4 4;5 5:0 0-6 6-7 7=8 7-9 9-10"},
        {"CCCNCCCO", "0-1 1-2 2-3 3-4 4-5 5-0 3-6 0-7"},
        {"CCCCCCCF", "0-1 1-2 2-3 3-4 4-5 5-0 0-6 6-3 1-7"},
        {"CCCCCCNS", "0-1 1=2 2-3 3-4 4-5 5#6 3-7"},
        {"CCCCCCCCCCCO", "0-1 1-2 2-3 3-4 4-5 5-6 6-7 7-8 8-9 9-10 10-11 11-0"},
    };
    return sketch(arena, examples[index][0], examples[index][1]);
}

Arena *test_arena(void) {
    static Arena arena;
    return &arena;
}

const langmol_model *shipped_model(void) {
    static langmol_model *model;
    if (!model)
        assert_ok(langmol_model_load(&model, SOURCE_DIR "/share/model", NULL));
    return model;
}

langmol_dataset *example_dataset(langmol_source source) {
    langmol_dataset *dataset = NULL;
    assert_ok(langmol_dataset_new(&dataset, NULL));
    const langmol_options options = langmol_default_options();
    for (int e = 0; e < EXAMPLES; e++) {
        const langmol_molecule molecule = example(test_arena(), e);
        langmol_ensemble ensemble;
        assert_ok(langmol_generate(&ensemble, shipped_model(), &molecule, &options, NULL));
        assert_ok(
            langmol_dataset_add(dataset, &molecule, ensemble.coordinates, ensemble.count, source, NULL));

        assert_ok(langmol_dataset_add_energies(dataset, ensemble.scores, NULL));
        langmol_ensemble_free(&ensemble);
    }
    return dataset;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

const char *scratch_folder(const char *name) {
    const char *folder = path_join(test_arena(), "scratch", name);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    assert_ok(folder_create(folder, NULL));
    return folder;
}

float *random_floats(Random *random, size_t count) {
    float *values = NEW(test_arena(), float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_normal(random);
    return values;
}

void assert_close(const float *actual, const float *expected, size_t count, float tolerance) {
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance))
            fail_msg("element %zu is %g, not %g", i, actual[i], expected[i]);
}
