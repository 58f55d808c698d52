#include "generate/core.h"

#include "base/error.h"

static const float LARGEST_RMSD = 0.095f; /* 0.1, less the rounding of written coordinates */

static bool is_connected(Arena *arena, const Core *core, const Graph *graph, int start) {
    bool *seen = NEW(arena, bool, graph->count);
    int *queue = NEW_UNSET(arena, int, graph->count), tail = 1;
    seen[queue[0] = start] = true;
    for (int head = 0; head < tail; head++) {
        const Atom *atom = &graph->atoms[queue[head]];
        for (const Link *link = atom->links; link < atom->links + atom->heavy_degree; link++)
            if (core->holds[link->atom] && !seen[link->atom])
                seen[queue[tail++] = link->atom] = true;
    }
    return tail == core->count;
}

static langmol_status settle_centre(Isomer *isomer, const Core *core, const Graph *graph, int centre,
                                    langmol_error *error) {
    const Atom *atom = &graph->atoms[centre];
    int arms[MAX_DEGREE], count = 0;
    for (int k = 0; k < atom->heavy_degree; k++)
        if (core->holds[atom->links[k].atom])
            arms[count++] = atom->links[k].atom;
    if (count < 3 || !centre_is_stable(atom))
        return LANGMOL_OK;
    const bool open = !isomer->centres[centre];
    if (open)
        isomer->centres[centre] = SIDE_PLUS;
    if (dihedral_agreement(centre_side(isomer, graph, centre, arms[0], arms[1], arms[2]), core->xyz,
                           (int[]){arms[1], arms[0], centre, arms[2]}) > 0)
        return LANGMOL_OK;
    if (!open)
        return FAIL(error, LANGMOL_IMPOSSIBLE_STEREO, "the core has the other handedness at atom %d",
                    atom->input + 1);
    isomer->centres[centre] = SIDE_MINUS;
    return LANGMOL_OK;
}

langmol_status core_build(Arena *arena, Core *core, Isomer *isomer, const Graph *graph,
                          const langmol_molecule *molecule, langmol_error *error) {
    *core = (Core){0};
    if (molecule->anchor_count == 0 || graph->index_of_input[molecule->anchors[0].atom] == NONE)
        return LANGMOL_OK;
    *core = (Core){molecule->anchor_count, NEW(arena, bool, graph->count), NEW(arena, Vec3, graph->count)};
    int atom = NONE;
    for (const langmol_anchor *anchor = molecule->anchors; anchor < molecule->anchors + core->count;
         anchor++) {
        atom = graph->index_of_input[anchor->atom];
        if (atom == NONE || atom >= graph->heavy_count)
            break;
        core->holds[atom] = true;
        core->xyz[atom] = (Vec3){anchor->position[0], anchor->position[1], anchor->position[2]};
    }
    if (atom == NONE || core->count < 3 || !is_connected(arena, core, graph, atom))
        return FAIL(error, LANGMOL_BAD_MOLECULE, "a core is three or more heavy atoms, bonded together");
    if (!graph_is_modelled(graph))
        return FAIL(error, LANGMOL_GAVE_UP,
                    "a core cannot be held in chemistry that the model does not cover");
    for (int i = 0; i < graph->heavy_count; i++)
        if (core->holds[i])
            TRY(settle_centre(isomer, core, graph, i, error));
    return LANGMOL_OK;
}

bool core_is_kept(const Core *core, const Graph *graph, const Vec3 *xyz) {
    float squares = 0;
    for (int i = 0; i < graph->heavy_count && core->count; i++)
        squares += core->holds[i] ? distance_squared(xyz[i], core->xyz[i]) : 0;
    return squares <= square(LARGEST_RMSD) * (float)core->count;
}
