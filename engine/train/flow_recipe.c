#include "train/flow_recipe.h"

#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

const FlowRecipe SHIPPED_FLOW = {.least_sigma = 0.03f,
                                 .most_sigma = 0.22f,
                                 .most_atom_sigma = 0.35f,
                                 .unevenness = 0.5f,
                                 .path_noise = 0.03f,
                                 .earliest = -0.2f,
                                 .latest = 0.9f,
                                 .position_weight = 0.03f,
                                 .bond_weight = 4,
                                 .angle_weight = 2,
                                 .contact_weight = 0.3f};

#define FIELD(name) #name, offsetof(FlowRecipe, name)

static const struct {
    const char *name;
    size_t offset;
    double least, most;
} NUMBERS[] = {
    {FIELD(least_sigma), 0, 10},  {FIELD(most_sigma), 0, 10},       {FIELD(most_atom_sigma), 0, 10},
    {FIELD(unevenness), 0, 2},    {FIELD(path_noise), 0, 10},       {FIELD(earliest), -1, 1},
    {FIELD(latest), 0, 1},        {FIELD(velocity_weight), 0, 100}, {FIELD(position_weight), 0, 100},
    {FIELD(bond_weight), 0, 100}, {FIELD(angle_weight), 0, 100},    {FIELD(contact_weight), 0, 100},
};

static langmol_status set_field(FlowRecipe *recipe, const char *name, const json_t *value, const char *path,
                                langmol_error *error) {
    if (strcmp(name, "align") == 0) {
        recipe->align = json_is_true(value);
        return json_is_boolean(value)
                   ? LANGMOL_OK
                   : FAIL(error, LANGMOL_BAD_FILE, "%s: flow.align should be true or false", path);
    }
    for (int n = 0; n < COUNT_OF(NUMBERS); n++) {
        if (strcmp(name, NUMBERS[n].name) != 0)
            continue;
        const double number = json_number_value(value);
        if (!json_is_number(value) || number < NUMBERS[n].least || number > NUMBERS[n].most)
            return FAIL(error, LANGMOL_BAD_FILE, "%s: flow.%s should be a number from %g to %g", path, name,
                        NUMBERS[n].least, NUMBERS[n].most);
        *(float *)((char *)recipe + NUMBERS[n].offset) = (float)number;
        return LANGMOL_OK;
    }
    return FAIL(error, LANGMOL_BAD_FILE, "%s: there is no setting flow.%s", path, name);
}

langmol_status flow_recipe_read(FlowRecipe *recipe, json_t *json, const char *path, langmol_error *error) {
    *recipe = SHIPPED_FLOW;
    if (json && !json_is_object(json))
        return FAIL(error, LANGMOL_BAD_FILE, "%s: flow should be an object", path);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        TRY(set_field(recipe, json_object_iter_key(at), json_object_iter_value(at), path, error));
    if (recipe->least_sigma > recipe->most_sigma || recipe->earliest > recipe->latest)
        return FAIL(error, LANGMOL_BAD_FILE, "%s: a range in flow ends before it starts", path);
    return LANGMOL_OK;
}
