/* Training ensembles. Records and their labels lie in memory as they do in a pack file (docs/formats.md). */
#pragma once

#include "base/vec3.h"
#include "chem/molecule.h"

typedef struct {
    char *bytes;
    size_t size, capacity;
} Buffer;

typedef struct {
    size_t record, labels;
} RecordOffsets;

struct langmol_dataset {
    Buffer records, labels, offsets;
    size_t count;
};

typedef enum { LABELS_NONE, LABELS_ENERGIES, LABELS_GRADIENTS } LabelKind;

typedef struct {
    uint16_t atom_count, bond_count, conformers, source;
} RecordHeader;

RecordHeader dataset_header(const langmol_dataset *dataset, size_t record);
langmol_molecule dataset_molecule(Arena *arena, const langmol_dataset *dataset, size_t record);
Vec3 dataset_position(const langmol_dataset *dataset, size_t record, int conformer, int atom);

LabelKind dataset_label_kind(const langmol_dataset *dataset, size_t record);
/* In kcal/mol from any zero; NAN for a conformer that could not be labelled. */
float dataset_energy(const langmol_dataset *dataset, size_t record, int conformer);
Vec3 dataset_gradient(const langmol_dataset *dataset, size_t record, int conformer, int atom);
/* Labels the newest record. Without `gradients`, [conformers][atoms], its conformers are minima. */
langmol_status dataset_label_newest(langmol_dataset *dataset, const float *energies, const Vec3 *gradients,
                                    langmol_error *error);
