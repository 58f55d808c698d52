/* Each network's loss on a few molecules. While the tape records, the loss also writes its gradient
 * into the network's outputs, ready for tape_backward. */
#pragma once

#include "chem/graph.h"
#include "model/weights.h"
#include "train/dataset.h"
#include "train/flow_recipe.h"

typedef struct {
    const langmol_dataset *data;
    const size_t *records;
    int count;
    Random random;          /* for the choice of conformers, atom orders and noise */
    const FlowRecipe *flow; /* NULL for validation, whose losses stay comparable */
    int number;             /* among a step's batches, which the decoders take in turn */
} Batch;

typedef struct {
    double objective;   /* what the gradient belongs to */
    double sum, weight; /* their ratio is the figure that is reported */
} Loss;

/* Reports nats per token. */
Loss decoder_loss(Tape *tape, const Weights *weights, Batch batch);
/* Reports the mean error of the distances across bonds and angles. */
Loss refiner_loss(Tape *tape, const Weights *weights, Batch batch);

/* Reports the mean error of relative energies, in kcal/mol. */
Loss energy_loss(Tape *tape, const Weights *weights, Batch batch);

/* A record's largest fragment. */
Graph *example_graph(Arena *arena, const langmol_dataset *data, size_t record);
Vec3 *example_conformer(Arena *arena, const langmol_dataset *data, size_t record, const Graph *graph,
                        int conformer);
bool example_has_hydrogens(const Graph *graph);
