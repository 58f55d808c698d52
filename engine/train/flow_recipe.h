/* How the refiner's training paths are drawn and scored: "flow" in a training configuration. */
#pragma once

#include "langmol.h"

#include <jansson.h>

typedef struct {
    float least_sigma, most_sigma; /* of x0 - x1 */
    float most_atom_sigma;
    float unevenness;       /* the spread of ln(sigma) across atoms */
    float path_noise;       /* s(t) = path_noise * sqrt(t (1 - t)) */
    float earliest, latest; /* t is uniform between these, and 0 where that is negative */
    float velocity_weight;  /* of the squared error of the velocity */
    float position_weight, bond_weight, angle_weight, contact_weight; /* of the absolute errors of x1 */
    bool align;                                                       /* superpose x0 on x1 */
} FlowRecipe;

extern const FlowRecipe SHIPPED_FLOW;

/* The shipped recipe, with what `json` changes. `json` may be NULL. */
langmol_status flow_recipe_read(FlowRecipe *recipe, json_t *json, const char *path, langmol_error *error);
