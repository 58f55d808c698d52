/* Training ensembles. They lie in memory as they do in a pack file (docs/formats.md). */
#pragma once

#include "base/vec3.h"
#include "chem/molecule.h"

struct langmol_dataset {
    char *bytes;
    size_t size, capacity;
    size_t *offsets;
    size_t count, offset_capacity;
};

typedef struct {
    uint16_t atom_count, bond_count, conformers, source;
} RecordHeader;

RecordHeader dataset_header(const langmol_dataset *dataset, size_t record);
langmol_molecule dataset_molecule(Arena *arena, const langmol_dataset *dataset, size_t record);
Vec3 dataset_position(const langmol_dataset *dataset, size_t record, int conformer, int atom);
