/* Placing the hydrogens that other atoms decide. */
#pragma once

#include "base/side.h"

/* The hydrogens of one atom, and the placed atoms that they are set against. */
typedef struct {
    int centre, placed_count, count;
    int placed[4], hydrogens[4];
    float length;
    int reference; /* with one placed neighbour: the atom that torsions are taken from; negative if none */
    Vec3 local[3]; /* and the hydrogens' positions in that frame */
    bool flat;
    Side side; /* of a centre that isotopes make stereogenic: (placed 0, first hydrogen) to the last */
} HydrogenGroup;

/* In the order of placing. */
typedef struct {
    int count;
    const HydrogenGroup *groups;
} Hydrogens;

SHARED void place_group(const HydrogenGroup *group, Vec3 *xyz) {
    const Vec3 centre = xyz[group->centre];
    const int *hydrogens = group->hydrogens;
    Vec3 arms[3] = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    for (int p = 0; p < group->placed_count; p++)
        arms[p] = vec_toward(centre, xyz[group->placed[p]]);
    const Vec3 away = vec_unit(vec_scale(vec_add(arms[0], vec_add(arms[1], arms[2])), -1));
    if (group->placed_count == 0) {
        xyz[hydrogens[0]] = vec_add(centre, (Vec3){group->length, 0, 0});
    } else if (group->placed_count == 1) {
        const Frame frame = frame_at(centre, xyz[group->placed[0]],
                                     xyz[group->reference < 0 ? group->centre : group->reference]);
        for (int h = 0; h < group->count; h++)
            xyz[hydrogens[h]] = frame_global(&frame, group->local[h]);
    } else if (group->placed_count == 2) {
        const Vec3 normal = vec_unit(vec_cross(arms[0], arms[1]));
        for (int h = 0; h < group->count; h++)
            xyz[hydrogens[h]] = vec_along(centre,
                                          vec_unit(vec_along(away, normal,
                                                             group->flat ? 0
                                                             : h         ? -1.37f
                                                                         : 1.37f)),
                                          group->length);
    } else {
        const Vec3 normal = vec_unit(vec_cross(vec_sub(arms[1], arms[0]), vec_sub(arms[2], arms[0])));
        xyz[hydrogens[0]] =
            vec_along(centre, normal, vec_dot(normal, away) > 0 ? group->length : -group->length);
    }
    const int twist[4] = {hydrogens[0], group->placed[0], group->centre, hydrogens[1]};
    if (group->side && dihedral_agreement(group->side, xyz, twist) < 0) {
        const Vec3 first = xyz[hydrogens[0]];
        xyz[hydrogens[0]] = xyz[hydrogens[1]];
        xyz[hydrogens[1]] = first;
    }
}

SHARED void place_hydrogens(Hydrogens hydrogens, Vec3 *xyz) {
    for (int g = 0; g < hydrogens.count; g++)
        place_group(&hydrogens.groups[g], xyz);
}
