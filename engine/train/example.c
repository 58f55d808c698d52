#include "train/losses.h"

Graph *example_graph(Arena *arena, const langmol_dataset *data, size_t record) {
    const langmol_molecule molecule = dataset_molecule(arena, data, record);
    int count = 0, largest = 0;
    const Fragment *fragments = molecule_fragments(arena, &molecule, &count);
    for (int f = 1; f < count; f++)
        if (fragments[f].count > fragments[largest].count)
            largest = f;
    return graph_build(arena, &molecule, fragments[largest]);
}

Vec3 *example_conformer(Arena *arena, const langmol_dataset *data, size_t record, const Graph *graph,
                        int conformer) {
    Vec3 *xyz = NEW_UNSET(arena, Vec3, graph->count);
    for (int i = 0; i < graph->count; i++)
        xyz[i] = dataset_position(data, record, conformer, graph->atoms[i].input);
    return xyz;
}

bool example_has_hydrogens(const Graph *graph) {
    for (int i = 0; i < graph->heavy_count; i++)
        if (graph->atoms[i].degree < graph->atoms[i].heavy_degree + graph->atoms[i].hydrogens)
            return false;
    return true;
}
