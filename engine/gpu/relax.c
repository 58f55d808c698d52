#include "gpu/relax.h"

#include "elements/relax_pools.h"
#include "gpu/gpu.h"

#include <string.h>

enum { FEWEST_FOR_DEVICE = 2 * LANES + 1 };

typedef struct {
    float *energies;
    Vec3 *xyz;
    int count;
    RelaxPool pool; /* with the host's lists */
} Request;

/* A field's lists, each with the indices that one of its terms has. */
static const struct {
    size_t offset;
    int indices;
} LISTS[] = {{offsetof(Field, atoms), 0},
             {offsetof(Field, bonds), 2},
             {offsetof(Field, angles), 2},
             {offsetof(Field, angle_ends), 0},
             {offsetof(Field, torsions), 5},
             {offsetof(Field, torsion_ends), 0},
             {offsetof(Field, centres), 3},
             {offsetof(Field, pairs), 2},
             {offsetof(Field, facings), 3},
             {offsetof(Field, angle_modes), 0},
             {offsetof(Field, torsion_even_modes), 0},
             {offsetof(Field, torsion_odd_modes), 0},
             {offsetof(Field, facing_modes), 0}};
_Static_assert(sizeof(Field) == sizeof LISTS / sizeof *LISTS * sizeof(Terms), "every list is sent");

static Terms *list_of(Field *field, int list) {
    return (Terms *)((char *)field + LISTS[list].offset);
}

static void send_lists(Tape *tape, RelaxPool *pool) {
    for (int l = 0; l < COUNT_OF(LISTS); l++)
        *list_of(&pool->field, l) = tape_place_terms(tape, *list_of(&pool->field, l), LISTS[l].indices);
    pool->relaxation.walls = tape_place_terms(tape, pool->relaxation.walls, 2);
    Skeleton *skeleton = &pool->skeleton;
    skeleton->joints = SEND(tape, Joint, skeleton->joints, skeleton->joint_count);
    skeleton->body_of = SEND(tape, int, skeleton->body_of, pool->field.atoms.count);
    skeleton->give = SEND(tape, float, skeleton->give, pool->field.atoms.count);
}

static size_t atoms_of(const Request *request) {
    return (size_t)request->count * (size_t)request->pool.field.atoms.count;
}

static size_t scratch_of(const Request *request) {
    return relax_scratch(&request->pool.field, &request->pool.skeleton) / LANES * (size_t)request->count;
}

static void relax_batch(Tape *tape, void *const *requests, int count) {
    size_t atoms = 0;
    int rows = 0;
    for (int r = 0; r < count; r++) {
        atoms += atoms_of(requests[r]);
        rows += ((const Request *)requests[r])->count;
    }
    Vec3 *xyz = ROOM(tape, Vec3, atoms), *next = xyz;
    RelaxPool *pools = NEW_UNSET(tape->arena, RelaxPool, count);
    int *owners = NEW_UNSET(tape->arena, int, rows);
    for (int r = 0, row = 0; r < count; r++) {
        const Request *request = requests[r];
        pools[r] = request->pool;
        pools[r].first_row = row;
        pools[r].xyz = (float *)next;
        pools[r].scratch = ROOM(tape, float, scratch_of(request));
        stream_upload(tape->stream, next, request->xyz, sizeof(Vec3) * atoms_of(request));
        next += atoms_of(request);
        for (int c = 0; c < request->count; c++)
            owners[row++] = r;
    }
    for (int r = 0; r < count; r++)
        send_lists(tape, &pools[r]);
    const struct relax_pools all = {SEND(tape, RelaxPool, pools, count), SEND(tape, int, owners, rows),
                                    ROOM(tape, float, rows)};
    LAUNCH(tape, relax_pools, &all, rows, 1);
    const float *energies = RECEIVE(tape, float, all.energies, rows);
    const Vec3 *moved = RECEIVE(tape, Vec3, xyz, atoms);
    for (int r = 0; r < count && !tape_has_failed(tape); r++) {
        const Request *request = requests[r];
        memcpy(request->energies, energies + pools[r].first_row, sizeof(float) * (size_t)request->count);
        memcpy(request->xyz, moved, sizeof(Vec3) * atoms_of(request));
        moved += atoms_of(request);
    }
}

bool gpu_relax(Tape *tape, float *energies, Vec3 *xyz, int count, const Field *field,
               const Skeleton *skeleton, Relaxation relaxation) {
    if (!gpu_is_working(tape->gpu) || count < FEWEST_FOR_DEVICE)
        return false;
    Request request = {.xyz = xyz,
                       .count = count,
                       .pool = {.field = *field, .skeleton = *skeleton, .relaxation = relaxation}};
    request.energies = energies;
    size_t numbers =
        scratch_of(&request) + 4 * atoms_of(&request) + (size_t)relaxation.walls.count * (LANES + 2);
    for (int l = 0; l < COUNT_OF(LISTS); l++)
        numbers += (size_t)list_of(&request.pool.field, l)->count * (LANES + LISTS[l].indices);
    return gpu_submit(tape->gpu, (GpuJob){relax_batch, NULL, &request, sizeof(float) * numbers});
}
