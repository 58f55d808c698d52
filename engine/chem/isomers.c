/* Enumerating the stereo that a molecule leaves open. */
#include "base/error.h"
#include "chem/canonical.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TRIALS = 1024 };

typedef struct {
    langmol_isomers *isomers;
    const langmol_molecule *molecule;
} Request;

/* Whether swapping two of the atom's neighbours gives the same molecule, whatever stereo is set elsewhere. */
static bool has_like_arms(const Canonical *canonical, int centre, int excluded, bool branches_can_differ) {
    const Graph *graph = canonical->graph;
    const Atom *atom = &graph->atoms[centre];
    int terminal_oxygens = 0;
    for (const Link *link = atom->links; link < atom->links + atom->degree; link++) {
        const Atom *arm = &graph->atoms[link->atom];
        terminal_oxygens += arm->element == OXYGEN && arm->heavy_degree == 1 &&
                            atom->element > FLUORINE; /* they trade protons */
        for (const Link *other = atom->links; other < link && link->atom != excluded; other++)
            if (other->atom != excluded &&
                canonical->classes[other->atom] == canonical->classes[link->atom] && link->ring == NONE &&
                (arm->heavy_degree == 1 || !branches_can_differ))
                return true;
    }
    return terminal_oxygens >= 2;
}

static int list_open(langmol_stereo *marks, const Canonical *canonical, bool branches_can_differ) {
    const Graph *graph = canonical->graph;
    int count = 0;
    for (int i = 0; i < graph->heavy_count; i++) {
        const Atom *atom = &graph->atoms[i];
        const bool loses_proton = atom->element == NITROGEN && atom->hydrogens;
        if (canonical->isomer.centres[i] || !centre_is_stable(atom) || loses_proton ||
            has_like_arms(canonical, i, NONE, branches_can_differ))
            continue;
        marks[count] = (langmol_stereo){.kind = LANGMOL_ANTICLOCKWISE, .centre = atom->input};
        for (int k = 0; k < 4; k++)
            marks[count].atoms[k] =
                k < atom->degree ? graph->atoms[atom->links[k].atom].input : LANGMOL_LONE_PAIR;
        count++;
    }
    for (int a = 0; a < graph->axis_count; a++) {
        const Axis *axis = &graph->axes[a];
        if (canonical->isomer.axes[a] || axis->atoms[0] >= graph->heavy_count ||
            axis->atoms[3] >= graph->heavy_count ||
            has_like_arms(canonical, axis->atoms[1], axis->inner[0], branches_can_differ) ||
            has_like_arms(canonical, axis->atoms[2], axis->inner[1], branches_can_differ))
            continue;
        marks[count] = (langmol_stereo){.kind = axis->twisted ? LANGMOL_TWIST_PLUS : LANGMOL_TRANS};
        for (int k = 0; k < 4; k++)
            marks[count].atoms[k] = graph->atoms[axis->atoms[k]].input;
        count++;
    }
    return count;
}

/* Like branches differ only if they hold like stereocentres, as in ribitol. */
static int list_fragment(langmol_stereo *marks, const Canonical *canonical) {
    const int count = list_open(marks, canonical, false);
    const int *index = canonical->graph->index_of_input;
    for (int a = 0; a < count; a++)
        for (int b = 0; b < a; b++)
            if (canonical->classes[index[marks[a].atoms[1]]] ==
                    canonical->classes[index[marks[b].atoms[1]]] ||
                (marks[a].kind == LANGMOL_ANTICLOCKWISE && marks[b].kind == LANGMOL_ANTICLOCKWISE &&
                 canonical->classes[index[marks[a].centre]] == canonical->classes[index[marks[b].centre]]))
                return list_open(marks, canonical, true);
    return count;
}

static langmol_stereo inverted(langmol_stereo mark) {
    if (mark.kind == LANGMOL_ANTICLOCKWISE)
        return (langmol_stereo){
            mark.kind, mark.centre, {mark.atoms[1], mark.atoms[0], mark.atoms[2], mark.atoms[3]}};
    mark.kind = mark.kind == LANGMOL_TRANS ? LANGMOL_CIS : LANGMOL_TWIST_MINUS;
    return mark;
}

static langmol_status identify(Arena *arena, uint64_t *identity, const langmol_molecule *molecule,
                               langmol_error *error) {
    const ArenaMark mark = arena_mark(arena);
    int count = 0;
    const Fragment *fragments = molecule_fragments(arena, molecule, &count);
    *identity = 0;
    for (int f = 0; f < count; f++) {
        Canonical canonical;
        TRY(canonical_build(arena, &canonical, molecule, fragments[f], error));
        *identity += canonical.identity;
    }
    arena_release(arena, mark);
    return LANGMOL_OK;
}

static langmol_status enumerate_task(Arena *arena, void *context, langmol_error *error) {
    const langmol_molecule *molecule = ((Request *)context)->molecule;
    TRY(molecule_validate(arena, molecule, error));
    int fragment_count = 0, open_count = 0;
    const Fragment *fragments = molecule_fragments(arena, molecule, &fragment_count);
    langmol_stereo *open = NEW_UNSET(arena, langmol_stereo, 2 * molecule->atom_count);
    for (int f = 0; f < fragment_count; f++) {
        Canonical canonical;
        TRY(canonical_build(arena, &canonical, molecule, fragments[f], error));
        open_count += list_fragment(open + open_count, &canonical);
    }
    const int given = molecule->stereo_count, each = given + open_count;
    const int trials = open_count < 10 ? 1 << open_count : MOST_TRIALS;
    langmol_stereo *marks = NEW_UNSET(arena, langmol_stereo, (LANGMOL_MAX_ISOMERS + 1) * each);
    uint64_t identities[LANGMOL_MAX_ISOMERS + 1];
    int count = 0;
    for (int trial = 0; trial < trials && count <= LANGMOL_MAX_ISOMERS; trial++) {
        langmol_molecule isomer = *molecule;
        langmol_stereo *own = marks + count * each;
        for (int m = 0; m < each; m++)
            own[m] = m < given                                    ? molecule->stereo[m]
                     : m - given < 10 && trial >> (m - given) & 1 ? inverted(open[m - given])
                                                                  : open[m - given];
        isomer.stereo = own;
        isomer.stereo_count = each;
        TRY(identify(arena, &identities[count], &isomer, error));
        int first = 0;
        while (identities[first] != identities[count])
            first++;
        count += first == count;
    }
    const size_t bytes = sizeof *marks * (size_t)(count * each);
    langmol_stereo *copy = malloc(bytes + 1);
    if (!copy)
        return FAIL_NO_MEMORY(error);
    *((Request *)context)->isomers =
        (langmol_isomers){min_int(count, LANGMOL_MAX_ISOMERS), each,
                          count > LANGMOL_MAX_ISOMERS || open_count > 10, memcpy(copy, marks, bytes)};
    return LANGMOL_OK;
}

langmol_status langmol_list_isomers(langmol_isomers *isomers, const langmol_molecule *molecule,
                                    langmol_error *error) {
    *isomers = (langmol_isomers){0};
    return arena_run_once(enumerate_task, &(Request){isomers, molecule}, error);
}

void langmol_isomers_free(langmol_isomers *isomers) {
    free(isomers->stereo);
    *isomers = (langmol_isomers){0};
}
