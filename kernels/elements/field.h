/* The learned force field's energy and gradient. Each lane is one conformer. Bonded terms depend only on bond
 * lengths and unit arms, so they pass their slopes to those, and the bonds pass them on to the atoms. */
#pragma once

#include "elements/lanes.h"

static const float SOFTENING = 1.5f; /* added to squared distances, as charge clouds overlap */
static const float BUMP_RANGE = 6, FACING_RANGE = 4.5f;
static const float SINE_FLOOR = 0.02f; /* fades a torsion out as one of its angles straightens */
static const float MODE_CEILING =
    20; /* of an atom's products, which would otherwise open holes in the wells */

enum { PAIR_RUN = 32 };

typedef struct __attribute__((may_alias)) {
    Points unit[2], d_unit[2];
    Lanes length, stretch, d_stretch;
} BondState;

typedef struct __attribute__((may_alias)) {
    Lanes cosine, inverse_sine, d_cosine;
} AngleState;

typedef struct __attribute__((may_alias)) {
    Lanes cosine, sine;
} TorsionState;

/* Sums over the terms around an atom. Their products in pairs are energies, which couples all those terms
 * with one another. The odd ones change their sign in a mirror. */
typedef struct __attribute__((may_alias)) {
    Lanes even[MODES], odd[MODES];
} Modes;

typedef struct {
    const Field *field;
    const Points *x;
    Points *gradient;
    BondState *bonds;
    AngleState *angles;
    TorsionState *torsions;
    Modes *modes;
    Points *axes, *d_axes; /* per atom: the sum of its arms */
    const Lanes *weights;  /* NULL unless the parameters want their gradient */
} Work;

INLINED void learn(const Work *work, Terms terms, int term, int parameter, Lanes slope) {
    if (work->weights)
        scatter_sum(terms.gradient + term * LANES + parameter, *work->weights * slope);
}

INLINED Points arm_of(const Work *work, int arm) {
    return work->bonds[arm / 2U].unit[arm % 2U];
}

INLINED void pull_arm(const Work *work, int arm, Points direction, Lanes scale) {
    Points *d_unit = &work->bonds[arm / 2U].d_unit[arm % 2U];
    *d_unit = points_along(*d_unit, direction, scale);
}

/* A Morse well to fourth order, which unlike the well itself keeps rising. Adds its slope to `d_offset`. */
INLINED Lanes well(const Work *work, Terms terms, int t, Lanes offset, Lanes *d_offset) {
    const float *p = terms.parameters + t * LANES;
    const Lanes skew = p[2] * offset, shape = offset * offset * (1 + skew * (7.f / 12 * skew - 1));
    *d_offset += p[1] * offset * (2 + skew * (7.f / 3 * skew - 3));
    learn(work, terms, t, 1, shape);
    learn(work, terms, t, 2, p[1] * offset * offset * offset * (7.f / 6 * skew - 1));
    return p[1] * shape;
}

INLINED int origin_of(const Work *work, int arm) {
    return work->field->bonds.atoms[arm];
}

/* `half` is that of the row's two which belongs to the quantity. */
INLINED void excite(Lanes *modes, Terms terms, int row, int half, Lanes quantity) {
    UNROLL(4)
    for (int m = 0; m < MODES; m++)
        modes[m] += terms.parameters[row * LANES + half * MODES + m] * quantity;
}

/* The energy's slope in such a quantity, once add_modes has run. */
INLINED Lanes mode_slope(const Work *work, const Lanes *modes, Terms terms, int row, int half,
                         Lanes quantity) {
    Lanes slope = splat(0);
    UNROLL(4)
    for (int m = 0; m < MODES; m++) {
        slope += terms.parameters[row * LANES + half * MODES + m] * modes[m ^ 1];
        learn(work, terms, row, half * MODES + m, quantity * modes[m ^ 1]);
    }
    return slope;
}

INLINED Lanes add_bonds(const Work *work) {
    const Terms terms = work->field->bonds;
    Lanes energy = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const Points span = points_sub(work->x[j], work->x[i]);
        const Lanes length = lanes_sqrt(points_dot(span, span) + 1e-8f);
        const Points unit = points_scale(span, 1 / length);
        BondState *bond = &work->bonds[t];
        *bond = (BondState){.unit = {unit, points_scale(unit, splat(-1))},
                            .length = length,
                            .stretch = length - terms.parameters[t * LANES]};
        work->axes[i] = points_add(work->axes[i], unit);
        work->axes[j] = points_sub(work->axes[j], unit);
        energy += well(work, terms, t, bond->stretch, &bond->d_stretch);
    }
    return energy;
}

INLINED void finish_bonds(const Work *work) {
    const Terms terms = work->field->bonds;
    for (int t = 0; t < terms.count; t++) {
        const int i = terms.atoms[2 * t], j = terms.atoms[2 * t + 1];
        const BondState *bond = &work->bonds[t];
        const Points d_unit = points_scale(points_sub(points_add(bond->d_unit[0], work->d_axes[i]),
                                                      points_add(bond->d_unit[1], work->d_axes[j])),
                                           1 / bond->length);
        const Points d_span =
            points_along(d_unit, bond->unit[0], bond->d_stretch - points_dot(d_unit, bond->unit[0]));
        work->gradient[j] = points_add(work->gradient[j], d_span);
        work->gradient[i] = points_sub(work->gradient[i], d_span);
        learn(work, terms, t, 0, -bond->d_stretch);
    }
}

INLINED Lanes bend_of(const Work *work, int angle) {
    return work->angles[angle].cosine - work->field->angles.parameters[angle * LANES];
}

INLINED Lanes add_angles(const Work *work) {
    const Terms terms = work->field->angles, ends = work->field->angle_ends;
    Lanes energy = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int *arms = terms.atoms + 2 * t;
        const Lanes cosine = points_dot(arm_of(work, arms[0]), arm_of(work, arms[1]));
        AngleState *angle = &work->angles[t];
        *angle = (AngleState){cosine, 1 / lanes_sqrt(1 + SINE_FLOOR - cosine * cosine), splat(0)};
        const Lanes bend = bend_of(work, t);
        energy += well(work, terms, t, bend, &angle->d_cosine);
        BondState *bonds[2] = {&work->bonds[arms[0] / 2U], &work->bonds[arms[1] / 2U]};
        const float across = terms.parameters[t * LANES + 3];
        energy += across * bonds[0]->stretch * bonds[1]->stretch;
        learn(work, terms, t, 3, bonds[0]->stretch * bonds[1]->stretch);
        for (int e = 0; e < 2; e++) {
            const float coupling = ends.parameters[(2 * t + e) * LANES];
            energy += coupling * bonds[e]->stretch * bend;
            angle->d_cosine += coupling * bonds[e]->stretch;
            bonds[e]->d_stretch += coupling * bend + across * bonds[1 - e]->stretch;
            learn(work, ends, 2 * t + e, 0, bonds[e]->stretch * bend);
        }
    }
    return energy;
}

INLINED void finish_angles(const Work *work) {
    const Terms terms = work->field->angles;
    for (int t = 0; t < terms.count; t++) {
        const int *arms = terms.atoms + 2 * t;
        for (int e = 0; e < 2; e++)
            pull_arm(work, arms[e], arm_of(work, arms[1 - e]), work->angles[t].d_cosine);
    }
}

INLINED int central_arm(const Work *work, const int *index) {
    return 2 * index[4] + (origin_of(work, 2 * index[4]) != origin_of(work, index[0]));
}

INLINED void measure_torsion(const Work *work, int t) {
    const Field *field = work->field;
    const int *index = field->torsions.atoms + 5 * t;
    const AngleState *first = &work->angles[index[2]], *second = &work->angles[index[3]];
    const Points near = arm_of(work, index[0]), far = arm_of(work, index[1]);
    const Lanes scale = first->inverse_sine * second->inverse_sine;
    const Lanes cosine = (points_dot(near, far) + first->cosine * second->cosine) * scale,
                sine = points_dot(points_cross(near, far), arm_of(work, central_arm(work, index))) * scale;
    work->torsions[t] = (TorsionState){cosine, sine};
    if (!field->angle_modes.count)
        return;
    UNROLL(2)
    for (int e = 0; e < 2; e++) {
        Modes *stored = &work->modes[origin_of(work, index[e])], modes = *stored;
        excite(modes.even, field->torsion_even_modes, 2 * t + e, 0, cosine);
        excite(modes.even, field->torsion_even_modes, 2 * t + e, 1, 2 * cosine * cosine - 1);
        excite(modes.odd, field->torsion_odd_modes, 2 * t + e, 0, sine);
        excite(modes.odd, field->torsion_odd_modes, 2 * t + e, 1, 2 * sine * cosine);
        *stored = modes;
    }
}

/* The slopes in the torsion's cosine and sine that come from the modes. */
INLINED TorsionState torsion_mode_slopes(const Work *work, int t) {
    const Field *field = work->field;
    const Lanes cosine = work->torsions[t].cosine, sine = work->torsions[t].sine;
    TorsionState slopes = {splat(0), splat(0)};
    if (!field->angle_modes.count)
        return slopes;
    UNROLL(2)
    for (int e = 0; e < 2; e++) {
        const int row = 2 * t + e;
        const Modes *modes = &work->modes[origin_of(work, field->torsions.atoms[5 * t + e])];
        const Lanes even = mode_slope(work, modes->even, field->torsion_even_modes, row, 1,
                                      2 * cosine * cosine - 1),
                    odd = mode_slope(work, modes->odd, field->torsion_odd_modes, row, 1, 2 * sine * cosine);
        slopes.cosine += mode_slope(work, modes->even, field->torsion_even_modes, row, 0, cosine) +
                         4 * cosine * even + 2 * sine * odd;
        slopes.sine +=
            mode_slope(work, modes->odd, field->torsion_odd_modes, row, 0, sine) + 2 * cosine * odd;
    }
    return slopes;
}

INLINED Lanes add_torsion(const Work *work, int t) {
    const Terms terms = work->field->torsions, ends = work->field->torsion_ends;
    const int *index = terms.atoms + 5 * t;
    const float *p = terms.parameters + t * LANES;
    AngleState *angles[2] = {&work->angles[index[2]], &work->angles[index[3]]};
    BondState *central = &work->bonds[index[4]];
    const Points arms[2] = {arm_of(work, index[0]), arm_of(work, index[1])};
    const Lanes scale = angles[0]->inverse_sine * angles[1]->inverse_sine;
    const Lanes c = work->torsions[t].cosine;
    const Lanes twice = 2 * c * c - 1, harmonics[4] = {c, twice, c * (2 * twice - 1), 2 * twice * twice - 1};
    const Lanes bends[2] = {bend_of(work, index[2]), bend_of(work, index[3])};

    Lanes heights[3], d_bends[2] = {p[7] * c * bends[1], p[7] * c * bends[0]};
    for (int n = 0; n < 3; n++) {
        heights[n] = p[n] + p[4 + n] * central->stretch;
        learn(work, terms, t, n, harmonics[n]);
        learn(work, terms, t, 4 + n, harmonics[n] * central->stretch);
    }
    central->d_stretch += p[4] * harmonics[0] + p[5] * harmonics[1] + p[6] * harmonics[2];
    heights[0] += p[7] * bends[0] * bends[1];
    learn(work, terms, t, 3, harmonics[3]);
    learn(work, terms, t, 7, c * bends[0] * bends[1]);
    UNROLL(2)
    for (int e = 0; e < 2; e++) {
        const float *own = ends.parameters + (2 * t + e) * LANES;
        BondState *outer = &work->bonds[index[e] / 2U];
        for (int n = 0; n < 3; n++) {
            heights[n] += own[n] * bends[e] + own[3 + n] * outer->stretch;
            d_bends[e] += own[n] * harmonics[n];
            learn(work, ends, 2 * t + e, n, harmonics[n] * bends[e]);
            learn(work, ends, 2 * t + e, 3 + n, harmonics[n] * outer->stretch);
        }
        outer->d_stretch += own[3] * harmonics[0] + own[4] * harmonics[1] + own[5] * harmonics[2];
    }
    const TorsionState slopes = torsion_mode_slopes(work, t);
    const Lanes d_c =
        slopes.cosine + heights[0] + 4 * c * (heights[1] + 4 * p[3] * twice) + heights[2] * (6 * twice + 3);
    const Lanes d_scale = d_c * c + slopes.sine * work->torsions[t].sine;
    const int axis = central_arm(work, index);
    const Points turn = points_scale(arm_of(work, axis), slopes.sine * scale);
    pull_arm(work, axis, points_cross(arms[0], arms[1]), slopes.sine * scale);
    UNROLL(2)
    for (int e = 0; e < 2; e++) {
        const Points sideways = e ? points_cross(turn, arms[0]) : points_cross(arms[1], turn);
        pull_arm(work, index[e], points_along(sideways, arms[1 - e], d_c * scale), splat(1));
        angles[e]->d_cosine +=
            d_bends[e] + d_c * scale * angles[1 - e]->cosine +
            d_scale * angles[e]->cosine * angles[e]->inverse_sine * angles[e]->inverse_sine;
        learn(work, work->field->angles, index[2 + e], 0, -d_bends[e]);
    }
    return heights[0] * harmonics[0] + heights[1] * harmonics[1] + heights[2] * harmonics[2] +
           p[3] * harmonics[3];
}

INLINED Lanes add_centres(const Work *work) {
    const Terms terms = work->field->centres;
    Lanes energy = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int *index = terms.atoms + 3 * t;
        const float *p = terms.parameters + t * LANES;
        const Points a = arm_of(work, index[0]), b = arm_of(work, index[1]), c = arm_of(work, index[2]);
        const Points normals[3] = {points_cross(b, c), points_cross(c, a), points_cross(a, b)};
        const Lanes volume = points_dot(a, normals[0]), squared = volume * volume;
        energy += squared * (p[0] + p[1] * squared);
        for (int k = 0; k < 3; k++)
            pull_arm(work, index[k], normals[k], volume * (2 * p[0] + 4 * p[1] * squared));
        learn(work, terms, t, 0, squared);
        learn(work, terms, t, 1, squared * squared);
    }
    return energy;
}

/* Each adds its part of a pair's energy, and returns twice its slope in the squared distance. */
INLINED Lanes add_long_range(const Work *work, Lanes *energy, int t, int i, Lanes inverse) {
    const Terms terms = work->field->pairs, atoms = work->field->atoms;
    const int j = terms.atoms[2 * t + 1];
    const float *p = terms.parameters + t * LANES, *first = atoms.parameters + i * LANES,
                *second = atoms.parameters + j * LANES;
    const Lanes inverse2 = inverse * inverse, inverse3 = inverse * inverse2;
    const Lanes coulomb = first[0] * second[0] * p[5] * inverse, cubic = p[6] * inverse3;
    const Lanes dispersion = first[1] * second[1] * inverse3 * inverse3;
    *energy += coulomb + cubic - dispersion;
    learn(work, terms, t, 5, first[0] * second[0] * inverse);
    learn(work, terms, t, 6, inverse3);
    learn(work, atoms, i, 0, second[0] * p[5] * inverse);
    learn(work, atoms, j, 0, first[0] * p[5] * inverse);
    learn(work, atoms, i, 1, -second[1] * inverse3 * inverse3);
    learn(work, atoms, j, 1, -first[1] * inverse3 * inverse3);
    return (6 * dispersion - (3 * cubic + coulomb)) * inverse2;
}

/* Powers of one parabola are bumps of five widths, at a product each. */
INLINED Lanes add_bumps(const Work *work, Lanes *energy, int t, Lanes near) {
    const Terms terms = work->field->pairs;
    const float *p = terms.parameters + t * LANES;
    Lanes bump = near, sum = splat(0), slope = splat(0);
    for (int k = 0; k < 5; k++) {
        bump *= bump;
        sum += p[k] * bump;
        slope += p[k] * (float)(2 << k) * bump;
        learn(work, terms, t, k, bump);
    }
    *energy += sum;
    return slope * (-2 / (BUMP_RANGE * BUMP_RANGE) / (near + 1e-6f));
}

/* A few pairs of one atom, in short passes: as one chain, a pair's arithmetic leaves the processor waiting.
 */
INLINED void add_pair_run(const Work *work, Lanes *energy, int i, int first, int count) {
    const int *atoms = work->field->pairs.atoms + 2 * first;
    const Points at = work->x[i];
    Lanes near[PAIR_RUN], slopes[PAIR_RUN];
    for (int k = 0; k < count; k++) {
        const Points span = points_sub(at, work->x[atoms[2 * k + 1]]);
        const Lanes squared = points_dot(span, span);
        near[k] = lanes_relu(1 - squared * (1 / (BUMP_RANGE * BUMP_RANGE)));
        slopes[k] = 1 / lanes_sqrt(squared + SOFTENING);
    }
    for (int k = 0; k < count; k++)
        slopes[k] = add_long_range(work, energy, first + k, i, slopes[k]);
    for (int k = 0; k < count; k++)
        slopes[k] += add_bumps(work, energy, first + k, near[k]);
    Points own = work->gradient[i];
    for (int k = 0; k < count; k++) {
        const int j = atoms[2 * k + 1];
        const Points pull = points_scale(points_sub(at, work->x[j]), slopes[k]);
        own = points_add(own, pull);
        work->gradient[j] = points_sub(work->gradient[j], pull);
    }
    work->gradient[i] = own;
}

INLINED Lanes add_pairs(const Work *work) {
    const Terms terms = work->field->pairs;
    Lanes energy = splat(0);
    for (int t = 0, count = 0; t < terms.count; t += count) {
        for (count = 1; count < PAIR_RUN && t + count < terms.count &&
                        terms.atoms[2 * (t + count)] == terms.atoms[2 * t];)
            count++;
        add_pair_run(work, &energy, terms.atoms[2 * t], t, count);
    }
    return energy;
}

INLINED Lanes facing_nearness(Lanes squared) {
    return lanes_relu(1 - squared * (1 / (FACING_RANGE * FACING_RANGE)));
}

/* Hydrogen, halogen and chalcogen bonds: they depend on the side from which each atom is approached. */
INLINED Lanes add_facings(const Work *work) {
    const Terms terms = work->field->facings;
    Lanes energy = splat(0);
    for (int t = 0; t < terms.count; t++) {
        const int i = terms.atoms[3 * t], j = terms.atoms[3 * t + 1];
        const Points span = points_sub(work->x[j], work->x[i]);
        const Lanes squared = points_dot(span, span), near = facing_nearness(squared);
        if (lanes_sum(near) == 0)
            continue;
        const float *p = terms.parameters + t * LANES;
        const Lanes inverse = 1 / lanes_sqrt(squared + 1e-4f);
        const Lanes a = points_dot(work->axes[i], span) * inverse,
                    b = -points_dot(work->axes[j], span) * inverse;
        const Lanes wide = near * near, sixth = wide * wide * wide, narrow = sixth * wide,
                    shapes[4] = {a, a * a, b, a * b};
        Lanes heights[4], d_near = splat(0);
        for (int k = 0; k < 4; k++) {
            heights[k] = p[k] * wide + p[4 + k] * narrow;
            energy += heights[k] * shapes[k];
            d_near += (2 * p[k] + 8 * p[4 + k] * sixth) * shapes[k];
            learn(work, terms, t, k, wide * shapes[k]);
            learn(work, terms, t, 4 + k, narrow * shapes[k]);
        }
        for (int e = 0; e < 2 && work->field->angle_modes.count; e++)
            d_near += 4 * wide *
                      mode_slope(work, work->modes[terms.atoms[3 * t + 2 * e]].even,
                                 work->field->facing_modes, t, e, wide * wide);
        const Lanes d_a = (heights[0] + 2 * heights[1] * a + heights[3] * b) * inverse,
                    d_b = (heights[2] + heights[3] * a) * inverse;
        work->d_axes[i] = points_along(work->d_axes[i], span, d_a);
        work->d_axes[j] = points_along(work->d_axes[j], span, -d_b);
        const Lanes radial =
            -(d_a * a + d_b * b) * inverse - 2 / (FACING_RANGE * FACING_RANGE) * near * d_near;
        const Points d_span =
            points_along(points_along(points_scale(span, radial), work->axes[i], d_a), work->axes[j], -d_b);
        work->gradient[j] = points_add(work->gradient[j], d_span);
        work->gradient[i] = points_sub(work->gradient[i], d_span);
    }
    return energy;
}

/* The torsions have had their turn. */
INLINED void excite_modes(const Work *work) {
    const Field *field = work->field;
    for (int row = 0; row < field->angle_modes.count; row++) {
        const int arm = field->angles.atoms[row];
        Lanes *modes = work->modes[origin_of(work, arm)].even;
        excite(modes, field->angle_modes, row, 0, bend_of(work, row / 2));
        excite(modes, field->angle_modes, row, 1, work->bonds[arm / 2U].stretch);
    }
    for (int t = 0; t < field->facing_modes.count; t++) {
        const int *atoms = field->facings.atoms + 3 * t;
        const Points span = points_sub(work->x[atoms[1]], work->x[atoms[0]]);
        const Lanes near = facing_nearness(points_dot(span, span)), wide = near * near;
        for (int e = 0; e < 2; e++)
            excite(work->modes[atoms[2 * e]].even, field->facing_modes, t, e, wide * wide);
    }
}

/* Leaves in each mode the energy's slope in the other of its pair. */
INLINED Lanes add_modes(const Work *work) {
    const Field *field = work->field;
    Lanes energy = splat(0);
    for (Modes *modes = work->modes; modes < work->modes + field->atoms.count; modes++) {
        Lanes products = splat(0);
        for (int m = 0; m < MODES; m += 2)
            products += modes->even[m] * modes->even[m + 1] + modes->odd[m] * modes->odd[m + 1];
        const Lanes damping = 1 / lanes_sqrt(1 + products * products * (1 / (MODE_CEILING * MODE_CEILING)));
        energy += products * damping;
        for (int m = 0; m < MODES; m++) {
            modes->even[m] *= damping * damping * damping;
            modes->odd[m] *= damping * damping * damping;
        }
    }
    for (int row = 0; row < field->angle_modes.count; row++) {
        const int arm = field->angles.atoms[row];
        const Lanes *modes = work->modes[origin_of(work, arm)].even;
        BondState *bond = &work->bonds[arm / 2U];
        work->angles[row / 2].d_cosine +=
            mode_slope(work, modes, field->angle_modes, row, 0, bend_of(work, row / 2));
        bond->d_stretch += mode_slope(work, modes, field->angle_modes, row, 1, bond->stretch);
    }
    return energy;
}

INLINED Lanes add_terms(Points *gradient, const Points *x, float *scratch, const Field *field,
                        const Lanes *weights) {
    const size_t n = (size_t)field->atoms.count;
    BondState *bonds = (BondState *)scratch;
    AngleState *angles = (AngleState *)(bonds + field->bonds.count);
    TorsionState *torsions = (TorsionState *)(angles + field->angles.count);
    Modes *modes = (Modes *)(torsions + field->torsions.count);
    Points *axes = (Points *)(modes + n);
    const Field own = *field; /* so that stores through the scratch cannot seem to change it */
    const Work work = {&own, x, gradient, bonds, angles, torsions, modes, axes, axes + n, weights};
    for (size_t i = 0; i < n; i++) {
        gradient[i] = axes[i] = axes[n + i] = (Points){0};
        modes[i] = (Modes){0};
    }
    Lanes energy = add_bonds(&work);
    energy += add_angles(&work);
    for (int t = 0; t < own.torsions.count; t++)
        measure_torsion(&work, t);
    excite_modes(&work);
    energy += add_modes(&work);
    for (int t = 0; t < own.angles.count; t++)
        learn(&work, own.angles, t, 0, -angles[t].d_cosine);
    for (int t = 0; t < own.torsions.count; t++)
        energy += add_torsion(&work, t);
    energy += add_centres(&work) + add_pairs(&work) + add_facings(&work);
    finish_angles(&work);
    finish_bonds(&work);
    return energy;
}

SHARED Lanes field_energy(Points *gradient, const Points *x, float *scratch, const Field *field) {
    return add_terms(gradient, x, scratch, field, NULL);
}
