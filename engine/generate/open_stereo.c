#include "generate/open_stereo.h"

/* Whether it hardly matters which way round this end is: it has like substituents, or only hydrogen. */
static bool is_indifferent(const Builder *builder, const Axis *axis, int end) {
    const Atom *atom = &builder->graph->atoms[axis->atoms[1 + end]];
    const int own = axis->atoms[3 * end];
    bool alike = atom->degree == 3 && !atom->ring_size;
    for (int k = 0; k < atom->degree; k++)
        alike &= atom->links[k].atom == axis->inner[end] ||
                 builder->canonical.classes[atom->links[k].atom] == builder->canonical.classes[own];
    return alike || atom->heavy_degree == 1;
}

bool builder_settle_free_stereo(Builder *builder) {
    const Graph *graph = builder->graph;
    bool left = false;
    for (int i = 0; i < graph->heavy_count; i++) {
        if (builder->isomer.centres[i] || !centre_is_stable(&graph->atoms[i]))
            continue;
        builder->isomer.centres[i] = centre_is_caged(&graph->atoms[i]) ? SIDE_OPEN : SIDE_PLUS;
        left |= centre_is_caged(&graph->atoms[i]);
    }
    for (int a = 0; a < graph->axis_count; a++) {
        const Axis *axis = &graph->axes[a];
        const bool free = (axis->twisted && !graph->atoms[axis->inner[0]].ring_size) ||
                          is_indifferent(builder, axis, 0) || is_indifferent(builder, axis, 1);
        if (!builder->isomer.axes[a] && free)
            builder->isomer.axes[a] = axis->twisted ? SIDE_PLUS : SIDE_TRANS;
        left |= !builder->isomer.axes[a];
    }
    return left;
}
