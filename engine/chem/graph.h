/* One connected fragment, with what the engine perceives about it. Heavy atoms come first. */
#pragma once

#include "base/vec3.h"
#include "chem/elements.h"
#include "chem/molecule.h"

enum { NONE = -1, MAX_DEGREE = 12, FAR_HOPS = 255, LARGEST_FLAT_RING = 7 };

typedef enum { BOND_SINGLE = 1, BOND_DOUBLE, BOND_TRIPLE, BOND_AROMATIC } BondType;

typedef enum {
    SHAPE_TERMINAL,
    SHAPE_LINEAR,
    SHAPE_BENT,
    SHAPE_PLANAR,
    SHAPE_INVERTING, /* amines: pyramidal, but either way up */
    SHAPE_PYRAMIDAL,
    SHAPE_TETRAHEDRAL,
    SHAPE_COMPLEX, /* metals and hypervalent atoms */
    SHAPES
} Shape;

typedef struct {
    int atom;
    BondType type;
    int ring; /* the smallest that holds this bond, or NONE */
} Link;

typedef struct {
    int element, charge, isotope;
    int input;     /* the index in the caller's molecule */
    int hydrogens; /* explicit and implicit */
    int degree, heavy_degree;
    int valence;  /* the sum of bond orders */
    int pi_bonds; /* outside aromatic rings */
    int ring_size, ring_bonds;
    int axis; /* the one that ends here, or NONE */
    bool aromatic;
    Shape shape;
    Link *links; /* by rising atom index, so heavy atoms first */
} Atom;

typedef struct {
    int size;
    int *atoms; /* in order round the ring */
} Ring;

/* A double bond or cumulene with a substituent at each end. */
typedef struct {
    int atoms[4]; /* substituent, end, end, substituent */
    int inner[2]; /* each end's neighbour along the axis */
    bool twisted; /* as in allenes */
} Axis;

typedef struct {
    int count, heavy_count, ring_count, axis_count;
    Atom *atoms;
    Ring *rings;
    Axis *axes;
    int *index_of_input;  /* NONE for atoms of other fragments */
    uint8_t *hops;        /* [count][count], at most FAR_HOPS */
    uint8_t *shared_ring; /* [count][count], the size of the smallest ring with both atoms, or 0 */
} Graph;

/* Atoms keep the fragment's order, except that hydrogens go last. */
Graph *graph_build(Arena *arena, const langmol_molecule *molecule, Fragment fragment);

/* Whether the networks know every element and shape in it. */
bool graph_is_modelled(const Graph *graph);

static inline int graph_hops(const Graph *graph, int a, int b) {
    return graph->hops[a * graph->count + b];
}
static inline int graph_shared_ring(const Graph *graph, int a, int b) {
    return graph->shared_ring[a * graph->count + b];
}

/* The position of b among a's links, or NONE. */
static inline int graph_slot(const Graph *graph, int a, int b) {
    for (int k = 0; k < graph->atoms[a].degree; k++)
        if (graph->atoms[a].links[k].atom == b)
            return k;
    return NONE;
}

static inline const Link *graph_link(const Graph *graph, int a, int b) {
    return &graph->atoms[a].links[graph_slot(graph, a, b)];
}

static inline int link_ring_size(const Graph *graph, const Link *link) {
    return link->ring == NONE ? 0 : graph->rings[link->ring].size;
}

/* Triple bonds in rings bend, so they are not. */
static inline bool atom_is_straight(const Atom *atom) {
    return atom->shape == SHAPE_LINEAR && !atom->ring_size;
}

static inline bool atom_can_conjugate(const Atom *atom) {
    return atom->shape == SHAPE_PLANAR || atom->shape == SHAPE_BENT;
}

/* The first neighbour of `atom` but `other`, or NONE. */
int graph_other_neighbour(const Graph *graph, int atom, int other);
/* Whether this is a carbon with a double bond to O, S or N. */
bool graph_is_acyl(const Graph *graph, int atom);

/* Textbook values: what the networks correct and the checks measure against. */
float typical_length(const Graph *graph, int a, int b);
float typical_angle(const Graph *graph, int a, int centre, int b);
/* The distance from a to b at the typical lengths and angle. */
float typical_span(const Graph *graph, int a, int centre, int b);
