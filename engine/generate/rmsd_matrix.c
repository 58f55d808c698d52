#include "generate/rmsd_matrix.h"

#include "base/groups.h"
#include "elements/rmsd_matrix.h"
#include "gpu/gpu.h"

#include <string.h>

enum { FEWEST_FOR_DEVICE = 32 };

typedef struct {
    const float *lanes;
    const Symmetry *symmetry;
    Tensor rmsd;
} Request;

static size_t lane_floats(const Request *request) {
    return (size_t)request->rmsd.width * request->symmetry->points * 3;
}

static void measure_batch(Tape *tape, void *const *requests, int count) {
    size_t cells = 0;
    int rows = 0, widest = 0;
    for (int r = 0; r < count; r++) {
        const Tensor rmsd = ((const Request *)requests[r])->rmsd;
        cells += tensor_size(rmsd);
        rows += rmsd.rows;
        widest = max_int(widest, rmsd.rows);
    }
    float *all = tape_cleared(tape, sizeof(float) * cells), *next = all;
    RmsdPool *pools = NEW_UNSET(tape->arena, RmsdPool, count);
    int *owners = NEW_UNSET(tape->arena, int, rows);
    for (int r = 0, row = 0; r < count; r++) {
        const Request *request = requests[r];
        const Symmetry *symmetry = request->symmetry;
        pools[r] = (RmsdPool){row,
                              symmetry->points,
                              symmetry->order_count,
                              SEND(tape, int, symmetry->orders, symmetry->order_count * symmetry->points),
                              SEND(tape, float, request->lanes, lane_floats(request)),
                              next,
                              request->rmsd.width};
        next += tensor_size(request->rmsd);
        for (int c = 0; c < request->rmsd.rows; c++)
            owners[row++] = r;
    }
    const struct rmsd_matrix matrix = {SEND(tape, RmsdPool, pools, count), SEND(tape, int, owners, rows)};
    LAUNCH(tape, rmsd_matrix, &matrix, rows, widest);
    const float *results = RECEIVE(tape, float, all, cells);
    for (int r = 0; r < count; r++) {
        const Tensor rmsd = ((const Request *)requests[r])->rmsd;
        memcpy(rmsd.data, results, sizeof(float) * tensor_size(rmsd));
        results += tensor_size(rmsd);
    }
}

static void measure_here(Tape *tape, const Request *request) {
    const Symmetry *symmetry = request->symmetry;
    const int n = symmetry->points;
    Vec3 *one = NEW_UNSET(tape->arena, Vec3, n);
    for (int a = 0; a < request->rmsd.rows; a++) {
        float *row = tensor_row(request->rmsd, a);
        lane_store(one, request->lanes + (size_t)(a / LANES) * n * 3 * LANES, a % LANES, n);
        tape->kernels->deviations(row, (const float *)one, request->lanes, group_count(a), n,
                                  symmetry->orders, symmetry->order_count);
        for (int b = 0; b < a; b++)
            tensor_row(request->rmsd, b)[a] = row[b] = sqrtf(row[b]);
        row[a] = 0;
    }
}

Tensor rmsd_matrix(Tape *tape, const float *lanes, int count, const Symmetry *symmetry) {
    Request request = {lanes, symmetry, tape_constant(tape, count, group_count(count) * LANES)};
    const size_t numbers =
        tensor_size(request.rmsd) + lane_floats(&request) + (size_t)symmetry->order_count * symmetry->points;
    if (count < FEWEST_FOR_DEVICE ||
        !gpu_submit(tape->gpu, (GpuJob){measure_batch, NULL, &request, sizeof(float) * numbers}))
        measure_here(tape, &request);
    return request.rmsd;
}
