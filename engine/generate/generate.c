/* A whole molecule: its fragments are built one by one and set apart. */
#include "generate/generate.h"

#include "base/error.h"
#include "base/system.h"
#include "generate/ensemble.h"
#include "generate/fallback.h"
#include "generate/styles.h"
#include "model/model.h"

#include <stdlib.h>

enum { FRAGMENTS_PER_ROW = 12 };
static const float FRAGMENT_GAP = 3.5f;

typedef struct {
    langmol_ensemble *ensemble;
    const langmol_model *model;
    const langmol_molecule *molecule;
    const langmol_options *options;
} Request;

typedef struct {
    Vec3 low, high;
} Box;

static Box box_around(const Vec3 *xyz, int count) {
    Box box = {xyz[0], xyz[0]};
    for (int i = 1; i < count; i++) {
        box.low = (Vec3){min_float(box.low.x, xyz[i].x), min_float(box.low.y, xyz[i].y),
                         min_float(box.low.z, xyz[i].z)};
        box.high = (Vec3){max_float(box.high.x, xyz[i].x), max_float(box.high.y, xyz[i].y),
                          max_float(box.high.z, xyz[i].z)};
    }
    return box;
}

/* The first fragment is centred, or stays with its core. The others follow along x, in rows along y.
 * Those with fewer conformers repeat their last. */
static float assemble(Vec3 *out, const FragmentEnsemble *parts, int count, int rank) {
    float score = 0, row_start = 0, next_row = -INFINITY;
    Vec3 corner = {0};
    for (int f = 0; f < count; f++) {
        const Candidates *own = &parts[f].conformers;
        const int index = min_int(rank, own->count - 1);
        const Vec3 *xyz = candidate_xyz(own, index);
        const Box box = box_around(xyz, own->atoms);
        const Vec3 size = vec_sub(box.high, box.low);
        if (f == 0) {
            corner = parts[f].anchored ? box.low : vec_scale(size, -0.5f);
            row_start = corner.x;
        } else if (f % FRAGMENTS_PER_ROW == 0) {
            corner = (Vec3){row_start, next_row, corner.z};
        }
        for (int i = 0; i < own->atoms; i++)
            out[parts[f].atoms[i]] = vec_add(xyz[i], vec_sub(corner, box.low));
        corner.x += size.x + FRAGMENT_GAP;
        next_row = max_float(next_row, corner.y + size.y + FRAGMENT_GAP);
        score += own->scores[index];
    }
    return score;
}

/* Returns false if a fragment has none. */
static bool sum_energies(float *energies, int conformers, const FragmentEnsemble *parts, int count) {
    float lowest = INFINITY;
    for (int c = 0; c < conformers; c++) {
        energies[c] = 0;
        for (const FragmentEnsemble *part = parts; part < parts + count; part++)
            energies[c] += part->energies ? part->energies[min_int(c, part->conformers.count - 1)] : NAN;
        if (!isfinite(energies[c]))
            return false;
        lowest = min_float(lowest, energies[c]);
    }
    for (int c = 0; c < conformers; c++)
        energies[c] -= lowest;
    return true;
}

static langmol_status generate_task(Arena *arena, void *context, langmol_error *error) {
    const Request *request = context;
    const langmol_molecule *molecule = request->molecule;
    const double deadline =
        request->options->timeout > 0 ? clock_seconds() + request->options->timeout : INFINITY;
    TRY(options_validate(request->options, error));
    TRY(molecule_validate(arena, molecule, error));
    TRY(molecule_require_hydrogens(molecule, error));

    int count = 0;
    const Fragment *fragments = molecule_fragments(arena, molecule, &count);
    FragmentEnsemble *parts = NEW(arena, FragmentEnsemble, count);
    langmol_ensemble result = {.count = 1, .atom_count = molecule->atom_count, .method = "model"};
    for (int f = 0; f < count; f++) {
        TRY(fragment_generate(arena, &parts[f], request->model, molecule, fragments[f], request->options,
                              deadline, error));
        result.count = max_int(result.count, parts[f].conformers.count);
        result.method = parts[f].fell_back ? FALLBACK_NAME : result.method;
        if (parts[f].anchored) {
            const FragmentEnsemble first = parts[0];
            parts[0] = parts[f];
            parts[f] = first;
        }
    }
    const size_t size = 3 * (size_t)molecule->atom_count;
    result.coordinates = malloc(sizeof(float) * (size + 2) * (size_t)result.count);
    if (!result.coordinates)
        return FAIL_NO_MEMORY(error);
    result.scores = result.coordinates + size * result.count;
    for (int c = 0; c < result.count; c++)
        result.scores[c] = assemble((Vec3 *)(result.coordinates + size * c), parts, count, c);
    const bool has_energies =
        request->options->energies || style_search(request->options) == LANGMOL_SEARCH_ENERGY;
    if (has_energies && sum_energies(result.scores + result.count, result.count, parts, count))
        result.energies = result.scores + result.count;
    *request->ensemble = result;
    return LANGMOL_OK;
}

langmol_status generate_in(Arena *arena, langmol_ensemble *ensemble, const langmol_model *model,
                           const langmol_molecule *molecule, const langmol_options *options,
                           langmol_error *error) {
    *ensemble = (langmol_ensemble){0};
    return arena_run(arena, generate_task, &(Request){ensemble, model, molecule, options}, error);
}

langmol_status langmol_generate(langmol_ensemble *ensemble, const langmol_model *model,
                                const langmol_molecule *molecule, const langmol_options *options,
                                langmol_error *error) {
    Arena arena = {0};
    const langmol_status status = generate_in(&arena, ensemble, model, molecule, options, error);
    arena_free(&arena);
    return status;
}

void langmol_ensemble_free(langmol_ensemble *ensemble) {
    free(ensemble->coordinates);
    *ensemble = (langmol_ensemble){0};
}
