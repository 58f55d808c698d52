#include "generate/styles.h"

enum { USUAL_ENSEMBLE = 50 };

const Style STYLES[] = {
    [LANGMOL_BIOACTIVE] =
        {LANGMOL_SOURCE_BIOACTIVE, LANGMOL_SOURCE_DFT, {1, 1, 0.003f, 4}, 3, LANGMOL_SEARCH_TREE, true},
    [LANGMOL_GAS] =
        {LANGMOL_SOURCE_GAS, LANGMOL_SOURCE_GAS, {1.2f, 1, 0.002f, 4}, 8, LANGMOL_SEARCH_ENERGY, false},
};

Sampling style_sampling(const langmol_options *options) {
    const Sampling *usual = &STYLES[options->style].sampling;
    /* A broad style's larger ensembles have room for rarer torsions. */
    const float rarity =
        STYLES[options->style].broad ? min_float(1, (float)USUAL_ENSEMBLE / (float)options->conformers) : 1;
    return (Sampling){option_or(options->temperature, usual->temperature),
                      option_or(options->top_p, usual->top_p),
                      option_or(options->min_p, usual->min_p * rarity), usual->window};
}

langmol_search style_search(const langmol_options *options) {
    return options->search == LANGMOL_SEARCH_AUTO ? STYLES[options->style].search : options->search;
}
