/* The part of the table that the learned energy needs. Energies are in kcal/mol. */
#pragma once

/* A force field for one molecule. Arm 2b runs along bond b from its first atom, and arm 2b + 1 back.
 * `_ends` have two rows per term, one for each end. docs/energy.md gives the formulas. */
typedef struct {
    Terms atoms;        /* charge, root of the dispersion coefficient */
    Terms bonds;        /* atoms: 2. Rest length, stiffness, anharmonicity */
    Terms angles;       /* arms: 2. Rest cosine, stiffness, anharmonicity, coupling of the two bonds */
    Terms angle_ends;   /* coupling with that end's bond */
    Terms torsions;     /* outer arms: 2, angles: 2, central bond. Harmonics: 4, their coupling with that
                         * bond: 3, and with both angles at once */
    Terms torsion_ends; /* the harmonics' coupling with that end's angle: 3, and bond: 3 */
    Terms centres;      /* arms: 3. Second and fourth power of their volume */
    Terms pairs;        /* atoms: 2. Bumps: 5, Coulomb scale, inverse cube */
    Terms facings;      /* atoms: 2, and the second's heavy atom. Four angular terms, at two ranges */
    /* What terms add to the modes of atoms, MODES numbers for each quantity. All may be empty. */
    Terms angle_modes;        /* per end: the bend, and that end's stretch */
    Terms torsion_even_modes; /* per end: the first two cosines */
    Terms torsion_odd_modes;  /* per end: the first two sines */
    Terms facing_modes;       /* nearness, to each of the heavy atoms */
} Field;

/* A bond outside rings. All that hangs from it can turn and shift as one body. */
typedef struct {
    int inner, outer; /* atoms */
    int parent;       /* the body that holds `inner`; body 0 is the root, and joint j carries body j + 1 */
    float give;       /* the turn about the bond that a torque causes, roughly, in rad^2 per kcal/mol */
} Joint;

typedef struct {
    int joint_count;
    const Joint *joints; /* parents first */
    const int *body_of;  /* per atom */
    const float *give;   /* per atom, in A^2 per kcal/mol */
} Skeleton;

typedef struct {
    int most_steps;
    float tolerance; /* a conformer is done when it expects to gain less than this */
    float ceiling;   /* or when it has no hope of getting below this */
    float tether;    /* the stiffness that holds each atom to its start; the energy includes it */
    Terms walls;     /* atoms: 2. The distance below which they are pushed apart, at a cost in energy */
} Relaxation;

enum { MODES = LANES / 2, RELAX_MEMORY = 6 };

/* In floats. */
SHARED size_t field_scratch(const Field *field) {
    return (size_t)LANES * (15 * field->bonds.count + 3 * field->angles.count + 2 * field->torsions.count +
                            (6 + 2 * MODES) * field->atoms.count);
}
SHARED size_t relax_scratch(const Field *field, const Skeleton *skeleton) {
    const size_t n = (size_t)field->atoms.count, joints = (size_t)skeleton->joint_count;
    return field_scratch(field) +
           ((5 + 2 * RELAX_MEMORY) * (n + 2 * joints) + 3 * n + 6 * (joints + 1) + joints) * 3 * LANES;
}

typedef struct {
    /* x and gradient are [atoms][3][LANES]. */
    void (*evaluate)(float energies[LANES], float *gradient, const float *x, float *scratch,
                     const Field *field);
    /* Also adds to the field's gradients that of the energies' weighted sum. */
    void (*evaluate_backward)(const float weights[LANES], float *gradient, const float *x, float *scratch,
                              const Field *field);
    /* Moves `count` conformers, [count][atoms][3], to their nearest minima. */
    void (*relax)(float *energies, float *xyz, int count, float *scratch, const Field *field,
                  const Skeleton *skeleton, const Relaxation *relaxation);
} EnergyKernels;
