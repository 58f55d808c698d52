/* Hydrogens, the refiner and the checks, for several molecules at once. A row is a group of LANES conformers
 * of one molecule, and a column is a lane. The elements run in the order they stand in. */
#pragma once

#include "base/groups.h"
#include "elements/bounds.h"
#include "elements/flow.h"
#include "elements/hydrogens.h"

enum { POLISH_SETS = 4 }; /* of coordinates for each group: its own, and the integrator's scratch */

typedef struct {
    int count, atoms, first_group, steps;
    Hydrogens hydrogens;
    Flow flow; /* with every contact that a group may choose; unused without steps */
    Bounds bounds;
    Vec3 *xyz;   /* [count][atoms] */
    float *sets; /* [groups][POLISH_SETS][atoms][3][LANES] */
    int *chosen; /* [groups][contacts + 1]: each group's contacts, and last their count */
} Polishing;

typedef struct {
    const Polishing *molecules;
    const int *owners; /* each row's molecule */
    Fault *faults;     /* [rows][LANES] */
} Workshop;

typedef struct {
    const Polishing *molecule;
    bool exists; /* spare lanes of the last group repeat the last conformer */
    Vec3 *xyz;
    float *x, *scratch;
    int *chosen;
} Workpiece;

SHARED Workpiece workpiece_at(const Workshop *shop, long row, int lane) {
    const Polishing *molecule = &shop->molecules[shop->owners[row]];
    const long group = row - molecule->first_group, set = 3L * LANES * molecule->atoms;
    const int conformer = (int)group * LANES + lane;
    float *x = molecule->sets + group * POLISH_SETS * set;
    return (Workpiece){molecule,
                       conformer < molecule->count,
                       molecule->xyz + (long)min_int(conformer, molecule->count - 1) * molecule->atoms,
                       x,
                       x + set,
                       molecule->chosen + group * (molecule->flow.contacts.count + 1)};
}

struct polish_hydrogens {
    Workshop shop;
};

SHARED void polish_hydrogens_at(const struct polish_hydrogens *a, long row, int lane) {
    const Workpiece own = workpiece_at(&a->shop, row, lane);
    if (own.exists)
        place_hydrogens(own.molecule->hydrogens, own.xyz);
}

struct polish_load {
    Workshop shop;
};

SHARED void polish_load_at(const struct polish_load *a, long row, int lane) {
    const Workpiece own = workpiece_at(&a->shop, row, lane);
    lane_load(own.x, lane, own.xyz, own.molecule->atoms);
}

/* Here the columns share out the group's pairs. */
struct polish_mark {
    Workshop shop;
};

SHARED void polish_mark_at(const struct polish_mark *a, long row, int column) {
    const Workpiece own = workpiece_at(&a->shop, row, 0);
    const Terms contacts = own.molecule->flow.contacts;
    for (int t = column; t < contacts.count; t += LANES)
        own.chosen[t] = pair_is_near(own.x, contacts.atoms[2 * t], contacts.atoms[2 * t + 1]);
}

/* One column, which turns the marks into a list. */
struct polish_choose {
    Workshop shop;
};

SHARED void polish_choose_at(const struct polish_choose *a, long row, int column) {
    const Workpiece own = workpiece_at(&a->shop, row, column);
    const int pairs = own.molecule->flow.contacts.count;
    int count = 0;
    for (int t = 0; t < pairs; t++)
        if (own.chosen[t])
            own.chosen[count++] = t;
    own.chosen[pairs] = count;
}

struct polish_flow {
    Workshop shop;
};

SHARED void polish_flow_at(const struct polish_flow *a, long row, int lane) {
    const Workpiece own = workpiece_at(&a->shop, row, lane);
    struct integrate group = {own.x, own.scratch, own.molecule->flow, own.molecule->steps};
    group.flow.contacts.count = own.chosen[group.flow.contacts.count];
    group.flow.contacts.chosen = own.chosen;
    if (own.exists)
        integrate_at(&group, 0, lane);
}

struct polish_check {
    Workshop shop;
};

SHARED void polish_check_at(const struct polish_check *a, long row, int lane) {
    const Workpiece own = workpiece_at(&a->shop, row, lane);
    if (!own.exists)
        return;
    const int atoms = own.molecule->atoms;
    lane_store(own.xyz, own.x, lane, atoms);
    a->shop.faults[row * LANES + lane] =
        bounds_fault(&own.molecule->bounds, own.xyz, own.scratch + lane * 3 * atoms);
}
