#include "generate/candidates.h"

#include <string.h>

Candidates candidates_new(Arena *arena, int room, int atoms) {
    return (Candidates){0,
                        atoms,
                        NEW_UNSET(arena, Vec3, (size_t)room * atoms),
                        NEW_UNSET(arena, float, room),
                        NEW_UNSET(arena, float, room),
                        NULL};
}

Candidates candidates_from(const Candidates *candidates, int first) {
    return (Candidates){0,
                        candidates->atoms,
                        candidate_xyz(candidates, first),
                        candidates->weights + first,
                        candidates->scores + first,
                        NULL};
}

void candidates_append(Candidates *candidates, const Candidates *source, int index) {
    const int at = candidates->count++;
    memmove(candidate_xyz(candidates, at), candidate_xyz(source, index),
            sizeof(Vec3) * (size_t)source->atoms);
    candidates->weights[at] = source->weights[index];
    candidates->scores[at] = source->scores[index];
    if (candidates->origins)
        candidates->origins[at] = index;
}

int candidates_best(const Candidates *candidates) {
    int best = 0;
    for (int c = 1; c < candidates->count; c++)
        best = candidates->scores[c] < candidates->scores[best] ? c : best;
    return best;
}
