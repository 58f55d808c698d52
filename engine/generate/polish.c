#include "generate/polish.h"

#include "elements/polish.h"
#include "gpu/gpu.h"

#include <string.h>

enum {
    FEWEST_FOR_DEVICE = 2 * LANES + 1, /* the few that flow again are done here sooner than a batch is */
    MOST_ATOMS_FOR_DEVICE = 256        /* which is sent every pair */
};

typedef struct {
    const Polish *polish;
    const Candidates *pool;
    Flow flow;
    Fault *faults; /* of the bounds alone */
} Request;

static Bounds send_bounds(Tape *tape, Bounds bounds) {
    Limits *const lists[] = {&bounds.lengths,      &bounds.angles,         &bounds.amide_contacts,
                             &bounds.flat_centres, &bounds.flat_dihedrals, NULL};
    for (int l = 0; lists[l]; l++)
        lists[l]->items = SEND(tape, Limit, lists[l]->items, lists[l]->count);
    bounds.closest = SEND(tape, float, bounds.closest, bounds.atom_count *(bounds.atom_count - 1) / 2);
    return bounds;
}

static size_t pool_atoms(const Candidates *pool) {
    return (size_t)pool->count * (size_t)pool->atoms;
}

static Polishing make_room(Tape *tape, const Request *request, int first_group, Vec3 *xyz) {
    const Candidates *pool = request->pool;
    const size_t groups = (size_t)group_count(pool->count);
    stream_upload(tape->stream, xyz, pool->xyz, sizeof(Vec3) * pool_atoms(pool));
    return (Polishing){.count = pool->count,
                       .atoms = pool->atoms,
                       .first_group = first_group,
                       .steps = request->polish->steps,
                       .xyz = xyz,
                       .sets = ROOM(tape, float, groups *POLISH_SETS * 3 * LANES * pool->atoms),
                       .chosen = ROOM(tape, int, groups *(request->flow.contacts.count + 1))};
}

static void send_lists(Tape *tape, Polishing *molecule, const Request *request) {
    const Hydrogens hydrogens = request->polish->hydrogens;
    molecule->hydrogens =
        (Hydrogens){hydrogens.count, SEND(tape, HydrogenGroup, hydrogens.groups, hydrogens.count)};
    molecule->flow = tape_place_flow(tape, &request->flow, molecule->steps);
    molecule->bounds = send_bounds(tape, checks_bounds(request->polish->checks));
}

static void polish_batch(Tape *tape, void *const *requests, int count) {
    size_t atoms = 0;
    int rows = 0;
    for (int r = 0; r < count; r++) {
        const Candidates *pool = ((const Request *)requests[r])->pool;
        atoms += pool_atoms(pool);
        rows += group_count(pool->count);
    }
    Vec3 *xyz = ROOM(tape, Vec3, atoms), *next = xyz;
    Polishing *molecules = NEW_UNSET(tape->arena, Polishing, count);
    int *owners = NEW_UNSET(tape->arena, int, rows);
    for (int r = 0, row = 0; r < count; r++) {
        const Request *request = requests[r];
        molecules[r] = make_room(tape, request, row, next);
        next += pool_atoms(request->pool);
        for (int g = 0; g < group_count(request->pool->count); g++)
            owners[row++] = r;
    }
    for (int r = 0; r < count; r++)
        send_lists(tape, &molecules[r], requests[r]);
    const Workshop shop = {SEND(tape, Polishing, molecules, count), SEND(tape, int, owners, rows),
                           ROOM(tape, Fault, rows * LANES)};
    LAUNCH(tape, polish_hydrogens, &(struct polish_hydrogens){shop}, rows, LANES);
    LAUNCH(tape, polish_load, &(struct polish_load){shop}, rows, LANES);
    LAUNCH(tape, polish_mark, &(struct polish_mark){shop}, rows, LANES);
    LAUNCH(tape, polish_choose, &(struct polish_choose){shop}, rows, 1);
    LAUNCH(tape, polish_flow, &(struct polish_flow){shop}, rows, LANES);
    LAUNCH(tape, polish_check, &(struct polish_check){shop}, rows, LANES);

    const Fault *faults = RECEIVE(tape, Fault, shop.faults, rows * LANES);
    const Vec3 *moved = RECEIVE(tape, Vec3, xyz, atoms);
    for (int r = 0; r < count && !tape_has_failed(tape); r++) {
        const Request *request = requests[r];
        memcpy(request->faults, faults + molecules[r].first_group * LANES,
               sizeof(Fault) * (size_t)request->pool->count);
        memcpy(request->pool->xyz, moved, sizeof(Vec3) * pool_atoms(request->pool));
        moved += pool_atoms(request->pool);
    }
}

static bool polish_on_device(Tape *tape, const Polish *polish, const Candidates *pool, Fault *faults) {
    if (!gpu_is_working(tape->gpu) || pool->count < FEWEST_FOR_DEVICE || pool->atoms > MOST_ATOMS_FOR_DEVICE)
        return false;
    const ArenaMark mark = arena_mark(tape->arena);
    Request request = {polish, pool, {0}, faults};
    if (polish->steps > 0)
        request.flow = refiner_flow(tape, polish->weights, polish->refinee, polish->steps);
    /* Each lane's coordinates and its share of the chosen contacts; each pair's terms; each atom's lists. */
    const size_t atoms = (size_t)pool->atoms, pairs = atoms * atoms / 2;
    const size_t numbers =
        (size_t)group_count(pool->count) * (LANES * 3 * (POLISH_SETS + 1) * atoms + pairs) + 12 * pairs +
        256 * atoms + (size_t)polish->steps * LANES * LAYER_PARAMETERS * request.flow.layers;
    const bool done = gpu_submit(tape->gpu, (GpuJob){polish_batch, NULL, &request, sizeof(float) * numbers});
    arena_release(tape->arena, mark);
    return done;
}

const Fault *polish_pool(Tape *tape, const Polish *polish, const Candidates *pool) {
    Fault *faults = NEW_UNSET(tape->arena, Fault, pool->count);
    if (polish_on_device(tape, polish, pool, faults)) {
        for (int c = 0; c < pool->count; c++)
            faults[c] = checks_conclude(polish->checks, polish->isomer, candidate_xyz(pool, c), faults[c]);
        return faults;
    }
    for (int c = 0; c < pool->count; c++)
        place_hydrogens(polish->hydrogens, candidate_xyz(pool, c));
    refiner_integrate(tape, polish->weights, polish->refinee, pool->xyz, pool->count, polish->steps);
    for (int c = 0; c < pool->count; c++)
        faults[c] = checks_apply(polish->checks, polish->isomer, candidate_xyz(pool, c));
    return faults;
}
