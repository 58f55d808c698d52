#pragma once

#include <stdbool.h>

enum {
    HYDROGEN = 1,
    BORON = 5,
    CARBON = 6,
    NITROGEN = 7,
    OXYGEN = 8,
    FLUORINE = 9,
    SILICON = 14,
    PHOSPHORUS = 15,
    SULFUR = 16,
    CHLORINE = 17,
    ARSENIC = 33,
    SELENIUM = 34,
    BROMINE = 35,
    IODINE = 53,
    LAST_ELEMENT = 118,
    ELEMENT_TOKENS = 15
};

/* The networks' index for an element; 0 stands for those that they do not cover. */
int element_token(int element);
float covalent_radius(int element);
/* The outer electrons of a p-block element or hydrogen, else 0. */
int valence_electrons(int element);
