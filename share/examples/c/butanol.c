/* Prints (R)-butan-2-ol's conformers as XYZ.
 *   cc butanol.c $(pkg-config --cflags --libs langmol) */
#include <langmol.h>

#include <stdio.h>

enum { HEAVY = 5, ATOMS = 15 };

int main(void) {
    langmol_atom atoms[ATOMS] = {
        {.element = 6}, {.element = 6}, {.element = 8}, {.element = 6}, {.element = 6}};
    langmol_bond bonds[ATOMS - 1] = {{0, 1, 1, false}, {1, 2, 1, false}, {1, 3, 1, false}, {3, 4, 1, false}};
    const int carriers[ATOMS - HEAVY] = {1, 0, 0, 0, 2, 3, 3, 4, 4, 4};
    for (int h = HEAVY; h < ATOMS; h++) {
        atoms[h].element = 1;
        bonds[h - 1] = (langmol_bond){carriers[h - HEAVY], h, 1, false};
    }
    /* Seen from the hydrogen: oxygen, ethyl and methyl run anticlockwise. */
    const langmol_stereo centre = {LANGMOL_ANTICLOCKWISE, 1, {5, 2, 3, 0}};
    const langmol_molecule molecule = {.atom_count = ATOMS,
                                       .bond_count = ATOMS - 1,
                                       .stereo_count = 1,
                                       .atoms = atoms,
                                       .bonds = bonds,
                                       .stereo = &centre};

    langmol_options options = langmol_default_options();
    options.conformers = 3;
    langmol_model *model = NULL;
    langmol_ensemble ensemble = {0};
    langmol_error error;
    const bool built = langmol_model_load(&model, NULL, &error) == LANGMOL_OK &&
                       langmol_generate(&ensemble, model, &molecule, &options, &error) == LANGMOL_OK;
    if (!built)
        fprintf(stderr, "%s\n", error.message);
    const float *at = ensemble.coordinates;
    for (int c = 0; c < ensemble.count; c++) {
        printf("%d\nscore %.3f\n", ATOMS, ensemble.scores[c]);
        for (int i = 0; i < ATOMS; i++, at += 3)
            printf("%c %.4f %.4f %.4f\n",
                   i >= HEAVY              ? 'H'
                   : atoms[i].element == 8 ? 'O'
                                           : 'C',
                   at[0], at[1], at[2]);
    }
    langmol_ensemble_free(&ensemble);
    langmol_model_free(model);
    return !built;
}
