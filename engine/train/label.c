/* Copies ensembles into a pack with their GFN2-xTB energies and gradients. */
#include "base/error.h"
#include "base/system.h"
#include "train/dataset.h"
#include "train/xtb.h"

#include <string.h>
#include <unistd.h>

enum { SHAKEN_EVERY = 4 };           /* conformers near minima alone would not teach stiffness */
static const double SAVING_GAP = 30; /* seconds */

typedef struct {
    const langmol_dataset *data;
    langmol_dataset *labelled;
    float shake;
    const char *path;
    bool (*keep_going)(size_t done, size_t failed_conformers, void *context);
    void *context;
    size_t failed;
} Labelling;

static Vec3 *positions_of(Arena *arena, const langmol_dataset *data, size_t record) {
    const RecordHeader header = dataset_header(data, record);
    Vec3 *xyz = NEW_UNSET(arena, Vec3, (size_t)header.conformers * header.atom_count);
    for (int c = 0; c < header.conformers; c++)
        for (int i = 0; i < header.atom_count; i++)
            xyz[c * header.atom_count + i] = dataset_position(data, record, c, i);
    return xyz;
}

static langmol_status label_next(Arena *arena, void *context, langmol_error *error) {
    Labelling *labelling = context;
    const size_t record = labelling->labelled->count;
    const RecordHeader header = dataset_header(labelling->data, record);
    const langmol_molecule molecule = dataset_molecule(arena, labelling->data, record);
    const size_t n = header.atom_count;
    Vec3 *xyz = positions_of(arena, labelling->data, record);
    Random random = random_seeded(0, record);
    for (size_t c = record % SHAKEN_EVERY; c < header.conformers; c += SHAKEN_EVERY)
        for (size_t i = 0; i < 3 * n; i++)
            ((float *)(xyz + c * n))[i] += labelling->shake * random_normal(&random);
    TRY(langmol_dataset_add(labelling->labelled, &molecule, (const float *)xyz, header.conformers,
                            header.source, error));

    xyz = positions_of(arena, labelling->labelled, record); /* as the pack has rounded them */
    float *energies = NEW_UNSET(arena, float, header.conformers);
    Vec3 *gradients = NEW(arena, Vec3, header.conformers * n);
    double zero = NAN;
    for (size_t c = 0; c < header.conformers; c++) {
        const double energy = xtb_calculate(arena, gradients + c * n, &molecule, xyz + c * n);
        zero = isnan(zero) ? energy : zero;
        energies[c] = (float)(energy - zero);
        labelling->failed += isnan(energy) != 0;
    }
    return dataset_label_newest(labelling->labelled, energies, gradients, error);
}

/* Like counts are not enough: another seed gives other conformers of the same molecules. */
static bool is_labelled_copy(const Labelling *labelling, size_t record) {
    const langmol_dataset *labelled = labelling->labelled, *data = labelling->data;
    if (record >= data->count || dataset_label_kind(labelled, record) != LABELS_GRADIENTS)
        return false;
    const RecordHeader header = dataset_header(labelled, record), wanted = dataset_header(data, record);
    bool same = memcmp(&header, &wanted, sizeof header) == 0;
    for (int c = 0; c < header.conformers && same; c++) {
        const bool shaken = (size_t)c % SHAKEN_EVERY == record % SHAKEN_EVERY;
        const float allowed = 0.01f + (shaken ? 10 * labelling->shake : 0);
        for (int i = 0; i < header.atom_count; i++)
            same &= distance(dataset_position(labelled, record, c, i), dataset_position(data, record, c, i)) <
                    allowed;
    }
    return same;
}

static langmol_status resume(Labelling *labelling, langmol_error *error) {
    const langmol_dataset *labelled = labelling->labelled;
    TRY(langmol_dataset_read(labelling->labelled, labelling->path, error));
    for (size_t record = 0; record < labelled->count; record++) {
        if (!is_labelled_copy(labelling, record))
            return FAIL(error, LANGMOL_BAD_ARGUMENT, "%s holds other data: choose another name",
                        labelling->path);
        for (int c = 0; c < dataset_header(labelled, record).conformers; c++)
            labelling->failed += isnan(dataset_energy(labelled, record, c)) != 0;
    }
    return LANGMOL_OK;
}

static langmol_status label_all(Arena *arena, void *context, langmol_error *error) {
    Labelling *labelling = context;
    const langmol_dataset *labelled = labelling->labelled;
    if (access(labelling->path, F_OK) == 0)
        TRY(resume(labelling, error));
    for (double saved = -INFINITY; labelled->count < labelling->data->count;) {
        TRY(arena_run(arena, label_next, labelling, error));
        const bool stopping = labelling->keep_going &&
                              !labelling->keep_going(labelled->count, labelling->failed, labelling->context);
        if (stopping || labelled->count == labelling->data->count || clock_seconds() > saved + SAVING_GAP) {
            TRY(langmol_dataset_write(labelled, labelling->path, error));
            saved = clock_seconds();
        }
        if (stopping)
            return FAIL(error, LANGMOL_STOPPED, "stopped after %zu molecules; the same command resumes",
                        labelled->count);
    }
    return LANGMOL_OK;
}

langmol_status langmol_label(const langmol_dataset *data, double shake, const char *path,
                             bool (*keep_going)(size_t done, size_t failed_conformers, void *context),
                             void *context, langmol_error *error) {
    Labelling labelling = {data, NULL, (float)shake, path, keep_going, context, 0};
    TRY(xtb_load(error));
    TRY(langmol_dataset_new(&labelling.labelled, error));
    const langmol_status status = arena_run_once(label_all, &labelling, error);
    langmol_dataset_free(labelling.labelled);
    return status;
}
