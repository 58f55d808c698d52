/* The terms of a molecule's force field, each with textbook parameters for the network to correct. */
#pragma once

#include "chem/graph.h"
#include "model/tape.h"

typedef enum {
    TERM_BOND,
    TERM_ANGLE,
    TERM_TORSION,
    TERM_CENTRE,
    TERM_PAIR,
    TERM_FACING,
    TERM_KINDS
} TermKind;

/* Further rows of parameters, one for each description of a term. */
typedef enum {
    EXTRA_ANGLE_ENDS,
    EXTRA_TORSION_ENDS,
    EXTRA_ANGLE_MODES,
    EXTRA_TORSION_EVEN_MODES,
    EXTRA_TORSION_ODD_MODES,
    EXTRA_FACING_MODES,
    EXTRAS
} Extra;

static inline TermKind extra_kind(Extra extra) {
    return extra == EXTRA_ANGLE_ENDS || extra == EXTRA_ANGLE_MODES ? TERM_ANGLE
           : extra == EXTRA_FACING_MODES                           ? TERM_FACING
                                                                   : TERM_TORSION;
}

enum {
    BONDED_KINDS = TERM_PAIR,
    TERM_ATOMS = 4,
    BONDED_ROLES = 10, /* places that an atom can have in a term; its state differs for each */
    BONDED_RELATION_SLOTS = 9,
    UNBONDED_ROLES = 3,
    UNBONDED_RELATION_SLOTS = 2
};

/* Angles and torsions are described twice, once from each end. */
typedef struct {
    int count, descriptions;
    int *indices; /* as the kernel wants them */
    int *roles,
        *relations; /* [descriptions][TERM_ATOMS]: rows of the atoms' states and the relations' table */
    Tensor parameters;
} EnergyTerms;

void terms_list(Tape *tape, EnergyTerms lists[TERM_KINDS], const Graph *graph);
/* Charges, in roots of kcal A/mol, and the roots of dispersion coefficients. */
Tensor terms_of_atoms(Tape *tape, const Graph *graph);
