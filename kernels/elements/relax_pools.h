/* The minimiser for several molecules at once. A row is a conformer, with scratch of its own. */
#pragma once

#include "elements/relax.h"

typedef struct {
    int first_row;
    Field field;
    Skeleton skeleton;
    Relaxation relaxation;
    float *xyz, *scratch;
} RelaxPool;

struct relax_pools {
    const RelaxPool *pools;
    const int *owners; /* each row's pool */
    float *energies;
};

SHARED void relax_pools_at(const struct relax_pools *a, long row, int column) {
    (void)column;
    const RelaxPool *pool = &a->pools[a->owners[row]];
    const size_t own = (size_t)(row - pool->first_row);
    relax(a->energies + row, pool->xyz + own * 3 * pool->field.atoms.count, 1,
          pool->scratch + own * (relax_scratch(&pool->field, &pool->skeleton) / LANES), &pool->field,
          &pool->skeleton, &pool->relaxation);
}
