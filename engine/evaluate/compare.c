/* Brings a molecule's conformers into one atom order, and shares the molecules out among threads. */
#include "base/error.h"
#include "base/system.h"
#include "evaluate/matching.h"
#include "evaluate/nearest.h"
#include "train/crew.h"

#include <string.h>

enum { MOST_THREADS = 64 };
static const float FARTHEST = 1e6f;

static langmol_status gather_run(Arena *arena, Vec3 *xyz, const langmol_conformers *run,
                                 const Graph *skeleton, langmol_error *error) {
    const Graph *graph = NULL;
    TRY(skeleton_build(arena, &graph, run->molecule, error));
    const int *match = skeleton_match(arena, skeleton, graph);
    if (!match)
        return FAIL(error, LANGMOL_BAD_MOLECULE, "its conformers are not all of the reference's molecule");
    for (int c = 0; c < run->count; c++) {
        const Vec3 *given = (const Vec3 *)run->coordinates + (size_t)c * graph->count;
        for (int i = 0; i < graph->heavy_count; i++, xyz++) {
            *xyz = given[graph->atoms[match[i]].input];
            if (!(vec_length(*xyz) < FARTHEST))
                return FAIL(error, LANGMOL_BAD_MOLECULE, "a coordinate is out of range");
        }
    }
    return LANGMOL_OK;
}

static langmol_status gather(Arena *arena, PointSets *sets, const langmol_conformers *runs, int run_count,
                             const Graph *skeleton, langmol_error *error) {
    int total = 0;
    for (int r = 0; r < run_count; r++)
        total += runs[r].count;
    *sets = (PointSets){0, NEW_UNSET(arena, Vec3, (size_t)total * skeleton->heavy_count),
                        NEW_UNSET(arena, float, total)};
    for (int r = 0; r < run_count; sets->count += runs[r++].count) {
        const ArenaMark mark = arena_mark(arena);
        TRY(gather_run(arena, sets->xyz + (size_t)sets->count * skeleton->heavy_count, &runs[r], skeleton,
                       error));
        arena_release(arena, mark);
    }
    return LANGMOL_OK;
}

static void scatter(const langmol_conformers *runs, int run_count, const float *nearest) {
    for (int r = 0; r < run_count; nearest += runs[r++].count)
        memcpy(runs[r].nearest, nearest, sizeof(float) * (size_t)runs[r].count);
}

static bool has_conformers(const langmol_conformers *runs, int run_count) {
    for (int r = 0; r < run_count; r++)
        if (runs[r].count < 1)
            return false;
    return run_count > 0;
}

static langmol_status compare(Arena *arena, const langmol_comparison *pair, langmol_error *error) {
    if (!has_conformers(pair->reference, pair->reference_count) ||
        !has_conformers(pair->generated, pair->generated_count))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "it has no conformers");
    const Graph *skeleton = NULL;
    Symmetry symmetry;
    PointSets reference, generated;
    TRY(skeleton_build(arena, &skeleton, pair->reference->molecule, error));
    TRY(gather(arena, &reference, pair->reference, pair->reference_count, skeleton, error));
    TRY(gather(arena, &generated, pair->generated, pair->generated_count, skeleton, error));
    TRY(skeleton_symmetry(arena, &symmetry, skeleton, error));
    find_nearest(arena, reference, generated, &symmetry);
    scatter(pair->reference, pair->reference_count, reference.nearest);
    scatter(pair->generated, pair->generated_count, generated.nearest);
    return LANGMOL_OK;
}

static void compare_job(Arena *arena, int worker, int index, void *context) {
    (void)worker;
    langmol_comparison *pair = (langmol_comparison *)context + index;
    pair->outcome.status = compare(arena, pair, &pair->outcome);
}

langmol_status langmol_compare(langmol_comparison *comparisons, int count, int threads,
                               langmol_error *error) {
    Arena arenas[MOST_THREADS] = {0};
    const Crew crew = {clamp_int(min_int(thread_count(threads), count), 1, MOST_THREADS), arenas};
    const langmol_status status = crew_run(&crew, count, compare_job, comparisons, error);
    for (int w = 0; w < crew.size; w++)
        arena_free(&arenas[w]);
    return status;
}
