#include "chem/elements.h"

#include "base/numbers.h"

int element_token(int element) {
    static const unsigned char tokens[LAST_ELEMENT + 1] = {
        [HYDROGEN] = 1, [BORON] = 2,     [CARBON] = 3,     [NITROGEN] = 4, [OXYGEN] = 5,
        [FLUORINE] = 6, [SILICON] = 7,   [PHOSPHORUS] = 8, [SULFUR] = 9,   [CHLORINE] = 10,
        [ARSENIC] = 11, [SELENIUM] = 12, [BROMINE] = 13,   [IODINE] = 14};
    return tokens[element];
}

float covalent_radius(int element) {
    /* In picometres, from Cordero et al., Dalton Trans. 2832 (2008); low spin where there is a choice. */
    static const unsigned short radii[] = {
        0,   31,  28,  128, 96,  84,  76,  71,  66,  57,  58,  166, 141, 121, 111, 107, 105, 102, 106, 203,
        176, 170, 160, 153, 139, 139, 132, 126, 124, 132, 122, 122, 120, 119, 120, 120, 116, 220, 195, 190,
        175, 164, 154, 147, 146, 142, 139, 145, 144, 142, 139, 139, 138, 139, 140, 244, 215, 207, 204, 203,
        201, 199, 198, 198, 196, 194, 192, 192, 189, 190, 187, 187, 175, 170, 162, 151, 144, 141, 136, 136,
        132, 145, 146, 148, 140, 150, 150, 260, 221, 215, 206, 200, 196, 190, 187, 180, 169};
    return 0.01f * (float)radii[min_int(element, COUNT_OF(radii) - 1)];
}

int valence_electrons(int element) {
    static const int noble_gases[] = {10, 18, 36, 54, 86, 118};
    for (int i = 0; i < COUNT_OF(noble_gases); i++)
        if (element <= noble_gases[i] && element > noble_gases[i] - 6)
            return 8 - (noble_gases[i] - element);
    return element <= 2 ? element : 0;
}
