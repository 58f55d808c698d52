#include "train/syllabus.h"

#include "base/error.h"
#include "model/energy.h"
#include "train/losses.h"

enum { MOST_VALIDATION = 256 }; /* per source */

static bool has_rare_element(const Graph *graph) {
    for (int i = 0; i < graph->heavy_count; i++) {
        const int element = graph->atoms[i].element;
        if (element == BORON || element == SILICON || element == ARSENIC || element == SELENIUM)
            return true;
    }
    return false;
}

/* Returns false for molecules that the networks do not cover. */
static bool weigh(Arena *arena, const langmol_dataset *data, size_t record,
                  double weights[LANGMOL_NETWORKS]) {
    const ArenaMark mark = arena_mark(arena);
    const Graph *graph = example_graph(arena, data, record);
    const double conformers = dataset_header(data, record).conformers;
    const bool rare = has_rare_element(graph), usable = graph_is_modelled(graph) && graph->count > 1;
    weights[LANGMOL_DECODER] = (1 + log2(conformers) / 3) * (rare ? 1.5 : 1);
    /* Crystal bond lengths are noisy, but the only ones there are for the rarer elements. */
    weights[LANGMOL_REFINER] = (example_has_hydrogens(graph) ? sqrt(conformers) : 0.1) * (rare ? 10 : 1);
    const LabelKind labels = dataset_label_kind(data, record);
    const bool whole =
        graph->count == dataset_header(data, record).atom_count && example_has_hydrogens(graph);
    weights[LANGMOL_ENERGY] = labels && whole && energy_covers(graph) ? 0.5 + log2(conformers) / 4 : 0;
    /* Gradients are taken wherever they teach most, which is not where a conformer should be. */
    if (labels == LABELS_GRADIENTS)
        weights[LANGMOL_DECODER] = weights[LANGMOL_REFINER] = 0;
    arena_release(arena, mark);
    return usable;
}

bool syllabus_suits(Arena *arena, const langmol_dataset *data, size_t record, langmol_network network) {
    double weights[LANGMOL_NETWORKS];
    return weigh(arena, data, record, weights) && weights[network] > 0;
}

static bool add_validation(Syllabus *syllabus, size_t record) {
    RecordList *list = &syllabus->validation[dataset_header(syllabus->validation_data, record).source];
    if (list->count == MOST_VALIDATION)
        return false;
    list->records[list->count++] = record;
    return true;
}

langmol_status syllabus_build(Arena *arena, Syllabus *syllabus, const langmol_dataset *data,
                              const langmol_dataset *validation, langmol_error *error) {
    *syllabus = (Syllabus){.data = data,
                           .validation_data = validation ? validation : data,
                           .training = {0, NEW_UNSET(arena, size_t, data->count)}};
    for (int source = 0; source <= LANGMOL_SOURCE_ANY; source++)
        syllabus->validation[source].records = NEW_UNSET(arena, size_t, MOST_VALIDATION);
    double weights[LANGMOL_NETWORKS], totals[LANGMOL_NETWORKS] = {0};
    for (int network = 0; network < LANGMOL_NETWORKS; network++)
        syllabus->cumulative[network] = NEW_UNSET(arena, double, data->count);
    for (size_t record = 0; validation && record < validation->count; record++)
        if (weigh(arena, validation, record, weights))
            add_validation(syllabus, record);
    const size_t stride = data->count / MOST_VALIDATION > 20 ? data->count / MOST_VALIDATION : 20;
    for (size_t record = 0; record < data->count; record++) {
        if (!weigh(arena, data, record, weights) ||
            (!validation && record % stride == 4 && add_validation(syllabus, record)))
            continue;
        for (int network = 0; network < LANGMOL_NETWORKS; network++)
            syllabus->cumulative[network][syllabus->training.count] = totals[network] += weights[network];
        syllabus->training.records[syllabus->training.count++] = record;
    }
    return syllabus->training.count ? LANGMOL_OK
                                    : FAIL(error, LANGMOL_BAD_ARGUMENT,
                                           "none of the molecules is of a kind that the networks cover");
}

size_t syllabus_draw(const Syllabus *syllabus, langmol_network network, Random *random) {
    const double *cumulative = syllabus->cumulative[network];
    const size_t count = syllabus->training.count;
    const double target = (double)(random_bits(random) >> 11) * 0x1p-53 * cumulative[count - 1];
    return syllabus->training.records[first_above(cumulative, count, target)];
}
