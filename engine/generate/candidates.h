#pragma once

#include "base/arena.h"
#include "base/vec3.h"

/* Conformers of one fragment, in its graph's atom order. */
typedef struct {
    int count, atoms;
    Vec3 *xyz;      /* [count][atoms] */
    float *weights; /* the share of the sampled distribution that each stands for */
    float *scores;
} Candidates;

static inline Vec3 *candidate_xyz(const Candidates *candidates, int index) {
    return candidates->xyz + (size_t)index * (size_t)candidates->atoms;
}

Candidates candidates_new(Arena *arena, int room, int atoms);
int candidates_best(const Candidates *candidates);
/* `source` may share its arrays with `candidates`. */
void candidates_append(Candidates *candidates, const Candidates *source, int index);
