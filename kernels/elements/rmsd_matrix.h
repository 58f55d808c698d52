/* The RMSD between every two conformers of a pool, for several pools at once. A row is a conformer, and its
 * columns are the earlier ones of its pool. */
#pragma once

#include "elements/deviations.h"

typedef struct {
    int first_row, points, order_count;
    const int *orders;
    const float *lanes; /* [groups][points][3][LANES] */
    float *rmsd;        /* [count][stride] */
    int stride;
} RmsdPool;

struct rmsd_matrix {
    const RmsdPool *pools;
    const int *owners; /* each row's pool */
};

SHARED void rmsd_matrix_at(const struct rmsd_matrix *a, long row, int other) {
    const RmsdPool *pool = &a->pools[a->owners[row]];
    const long own = row - pool->first_row;
    if (other >= own)
        return;
    const float *one = pool->lanes + own / LANES * pool->points * 3 * LANES + own % LANES;
    const struct deviations pair = {NULL,         one,          pool->lanes,      LANES,
                                    pool->points, pool->orders, pool->order_count};
    pool->rmsd[own * pool->stride + other] = pool->rmsd[(long)other * pool->stride + own] =
        sqrtf(squared_deviation(&pair, other / LANES, other % LANES));
}
