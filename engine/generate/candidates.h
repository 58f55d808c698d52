#pragma once

#include "base/arena.h"
#include "base/vec3.h"

/* Conformers of one fragment, in its graph's atom order. */
typedef struct {
    int count, atoms;
    Vec3 *xyz;      /* [count][atoms] */
    float *weights; /* the share of the sampled distribution that each stands for */
    float *scores;
    int *origins; /* NULL, or where each was in the list that it was appended from */
} Candidates;

static inline Vec3 *candidate_xyz(const Candidates *candidates, int index) {
    return candidates->xyz + (size_t)index * (size_t)candidates->atoms;
}

Candidates candidates_new(Arena *arena, int room, int atoms);
/* An empty list in the room of another, from its place `first` on. */
Candidates candidates_from(const Candidates *candidates, int first);
int candidates_best(const Candidates *candidates);
/* `source` may share its arrays with `candidates`. */
void candidates_append(Candidates *candidates, const Candidates *source, int index);
