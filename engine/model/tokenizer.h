/* The compact vocabulary. A molecule is a list of placements, each putting one atom at a bond length,
 * angle and torsion from three placed ones. Only torsions that the graph leaves free become tokens. */
#pragma once

#include "base/bins.h"
#include "chem/stereo.h"

enum { FLANKS = 4 };

typedef enum {
    ROLE_START,   /* the first three atoms, which have no torsion */
    ROLE_BRANCH,  /* a torsion about the parent's bond */
    ROLE_SIBLING, /* an offset from another neighbour of the parent */
    ROLE_CLOSURE, /* the same, on an atom where a ring has just closed */
    ROLES
} Role;

typedef struct {
    int atom, parent, behind, reference; /* the torsion runs reference-behind-parent-atom; NONE if lacking */
    Role role;
    Side side;
    bool is_token;
    float torsion;      /* the typical value, where it is no token */
    int ring_end;       /* the placed atom that the ring being built has to reach, or NONE */
    int atoms_to_close; /* before that happens, this one included */
    int flanks[FLANKS]; /* the other heavy neighbours of parent and behind, on the plus and minus sides */
} Placement;

typedef struct {
    const Graph *graph;
    int count, token_count;
    Placement *placements; /* heavy atoms from the centre outwards, then hydrogens that can turn or invert */
    int *tokens;           /* their placements */
    int *step_of;          /* per atom: its placement, or NONE */
} Plan;

/* `priority` breaks ties between atoms, lowest first, within [0, 1). Without it their order does.
 * `first` is NULL, or marks connected heavy atoms that come before all others. */
Plan tokenize(Arena *arena, const Graph *graph, const Isomer *isomer, const float *priority,
              const bool *first);

static inline const Placement *plan_token(const Plan *plan, int token) {
    return &plan->placements[plan->tokens[token]];
}

/* Whether the torsion is the offset between two arms of a tetrahedron, which the prompt fine-tunes. */
static inline bool placement_is_offset(const Placement *placement) {
    return placement->role > ROLE_BRANCH && !placement->is_token && placement->side != SIDE_TRANS;
}

static inline Hinge placement_hinge(const Placement *placement) {
    return (Hinge){placement->parent, placement->behind, placement->reference};
}

float placement_torsion(const Placement *placement, const Vec3 *xyz);
/* The first placed neighbour of an atom, which is the one it hangs from. */
int plan_anchor(const Plan *plan, int atom);
