/* The learned energy. A graph transformer runs once per molecule and writes a force field for it. */
#pragma once

#include "model/transformer.h"
#include "model/weights.h"

enum { ENERGY_MOST_ATOMS = 300 }; /* every pair of atoms is a term */

static inline bool energy_covers(const Graph *graph) {
    return graph_is_modelled(graph) && graph->count <= ENERGY_MOST_ATOMS;
}

void energy_prepare(Tape *tape, const EnergyWeights *weights, const Graph *const *graphs, Field *fields,
                    int count);
/* For `count` conformers, [count][atoms]. `gradients` may be NULL. */
void energy_evaluate(Tape *tape, float *energies, Vec3 *gradients, const Field *field, const Vec3 *xyz,
                     int count);
/* Adds the gradient of the conformers' weighted energies to that of the field's parameters. */
void energy_backward(Tape *tape, const Field *field, const Vec3 *xyz, const float *weights, int count);

Skeleton energy_skeleton(Arena *arena, const Graph *graph);
void energy_relax(Tape *tape, float *energies, Vec3 *xyz, int count, const Field *field,
                  const Skeleton *skeleton, Relaxation relaxation);
/* The same for a caller that needs the force field only this once. */
void energy_relax_once(Tape *tape, float *energies, Vec3 *xyz, int count, const EnergyWeights *weights,
                       const Graph *graph, Relaxation relaxation);
