#include "train/dataset.h"

#include "base/error.h"
#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packs and models are read in place");

enum { PACK_VERSION = 2, FIRST_LABELLED_VERSION = 2, AROMATIC_FLAG = 8 };
static const char PACK_MAGIC[12] = "langmol pack";
static const float GRID = 0.002f; /* with 16 bits, 65 angstroms either side of the centroid */
static const float GRADIENT_GRID = 0.05f;

typedef struct {
    char magic[12];
    uint32_t version;
    uint64_t checksum;
} PackHeader;

typedef struct {
    uint8_t element;
    int8_t charge;
    uint16_t implicit_hydrogens;
} PackedAtom;

typedef struct {
    uint16_t first, second, order;
} PackedBond;

typedef struct {
    int16_t x, y, z;
} PackedPosition;

typedef struct {
    RecordHeader *header;
    PackedAtom *atoms;
    PackedBond *bonds;
    PackedPosition *positions;
} Record;

static size_t record_size(RecordHeader header) {
    return sizeof header + header.atom_count * sizeof(PackedAtom) + header.bond_count * sizeof(PackedBond) +
           (size_t)header.conformers * header.atom_count * sizeof(PackedPosition);
}

static size_t labels_size(RecordHeader header, LabelKind kind) {
    const size_t each = (kind >= LABELS_ENERGIES ? sizeof(float) : 0) +
                        (kind == LABELS_GRADIENTS ? header.atom_count * sizeof(PackedPosition) : 0);
    return sizeof(uint16_t) + header.conformers * each;
}

static RecordOffsets *offsets_of(const langmol_dataset *dataset, size_t record) {
    return (RecordOffsets *)dataset->offsets.bytes + record;
}

/* The kind, then the energies and gradients. Energies are only aligned to two bytes. */
static char *labels_at(const langmol_dataset *dataset, size_t record) {
    return dataset->labels.bytes + offsets_of(dataset, record)->labels;
}

static Record record_at(const langmol_dataset *dataset, size_t index) {
    Record record = {.header = (RecordHeader *)(dataset->records.bytes + offsets_of(dataset, index)->record)};
    record.atoms = (PackedAtom *)(record.header + 1);
    record.bonds = (PackedBond *)(record.atoms + record.header->atom_count);
    record.positions = (PackedPosition *)(record.bonds + record.header->bond_count);
    return record;
}

RecordHeader dataset_header(const langmol_dataset *dataset, size_t record) {
    return *record_at(dataset, record).header;
}

langmol_molecule dataset_molecule(Arena *arena, const langmol_dataset *dataset, size_t record) {
    const Record packed = record_at(dataset, record);
    const RecordHeader header = *packed.header;
    langmol_atom *atoms = NEW_UNSET(arena, langmol_atom, header.atom_count);
    langmol_bond *bonds = NEW_UNSET(arena, langmol_bond, header.bond_count);
    for (int i = 0; i < header.atom_count; i++)
        atoms[i] = (langmol_atom){packed.atoms[i].element, packed.atoms[i].charge, 0,
                                  packed.atoms[i].implicit_hydrogens};
    for (int b = 0; b < header.bond_count; b++) {
        const PackedBond bond = packed.bonds[b];
        bonds[b] =
            (langmol_bond){bond.first, bond.second, bond.order & ~AROMATIC_FLAG, bond.order & AROMATIC_FLAG};
    }
    return (langmol_molecule){header.atom_count, header.bond_count, 0, 0, atoms, bonds, NULL, NULL};
}

Vec3 dataset_position(const langmol_dataset *dataset, size_t record, int conformer, int atom) {
    const Record packed = record_at(dataset, record);
    const PackedPosition at = packed.positions[conformer * packed.header->atom_count + atom];
    return vec_scale((Vec3){at.x, at.y, at.z}, GRID);
}

LabelKind dataset_label_kind(const langmol_dataset *dataset, size_t record) {
    return *(const uint16_t *)labels_at(dataset, record);
}

float dataset_energy(const langmol_dataset *dataset, size_t record, int conformer) {
    float energy = 0;
    memcpy(&energy, labels_at(dataset, record) + sizeof(uint16_t) + sizeof energy * conformer, sizeof energy);
    return energy;
}

static PackedPosition *gradients_at(const langmol_dataset *dataset, size_t record) {
    return (PackedPosition *)(labels_at(dataset, record) +
                              labels_size(dataset_header(dataset, record), LABELS_ENERGIES));
}

Vec3 dataset_gradient(const langmol_dataset *dataset, size_t record, int conformer, int atom) {
    const PackedPosition at =
        gradients_at(dataset, record)[conformer * dataset_header(dataset, record).atom_count + atom];
    return vec_scale((Vec3){at.x, at.y, at.z}, GRADIENT_GRID);
}

langmol_status langmol_dataset_new(langmol_dataset **dataset, langmol_error *error) {
    *dataset = calloc(1, sizeof **dataset);
    return *dataset ? LANGMOL_OK : FAIL_NO_MEMORY(error);
}

void langmol_dataset_free(langmol_dataset *dataset) {
    if (!dataset)
        return;
    free(dataset->records.bytes);
    free(dataset->labels.bytes);
    free(dataset->offsets.bytes);
    free(dataset);
}

size_t langmol_dataset_size(const langmol_dataset *dataset) {
    return dataset->count;
}

static langmol_status reserve(Buffer *buffer, size_t more, langmol_error *error) {
    const size_t needed = buffer->size + more;
    if (needed <= buffer->capacity)
        return LANGMOL_OK;
    char *bytes = realloc(buffer->bytes, 2 * needed);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    buffer->bytes = bytes;
    buffer->capacity = 2 * needed;
    return LANGMOL_OK;
}

/* Makes room for the next record, which counts only once it is committed. */
static langmol_status begin_record(langmol_dataset *dataset, RecordHeader header, LabelKind kind,
                                   langmol_error *error) {
    TRY(reserve(&dataset->records, record_size(header), error));
    TRY(reserve(&dataset->labels, labels_size(header, kind), error));
    TRY(reserve(&dataset->offsets, sizeof(RecordOffsets), error));
    *offsets_of(dataset, dataset->count) = (RecordOffsets){dataset->records.size, dataset->labels.size};
    memcpy(dataset->records.bytes + dataset->records.size, &header, sizeof header);
    *(uint16_t *)labels_at(dataset, dataset->count) = (uint16_t)kind;
    return LANGMOL_OK;
}

static void commit_record(langmol_dataset *dataset) {
    const RecordHeader header = dataset_header(dataset, dataset->count);
    dataset->records.size += record_size(header);
    dataset->labels.size += labels_size(header, dataset_label_kind(dataset, dataset->count));
    dataset->offsets.size += sizeof(RecordOffsets);
    dataset->count++;
}

/* Returns false if the vector is too long to be held. */
static bool pack_vector(PackedPosition *packed, Vec3 vector, float grid) {
    const Vec3 at = vec_scale(vector, 1 / grid);
    const bool fits = vec_length(at) < INT16_MAX;
    *packed = fits ? (PackedPosition){(int16_t)lrintf(at.x), (int16_t)lrintf(at.y), (int16_t)lrintf(at.z)}
                   : (PackedPosition){0};
    return fits;
}

langmol_status dataset_label_newest(langmol_dataset *dataset, const float *energies, const Vec3 *gradients,
                                    langmol_error *error) {
    const size_t record = dataset->count - 1;
    const RecordHeader header = dataset_header(dataset, record);
    const LabelKind kind = gradients ? LABELS_GRADIENTS : LABELS_ENERGIES;
    TRY(reserve(&dataset->labels, labels_size(header, kind), error));
    dataset->labels.size = offsets_of(dataset, record)->labels + labels_size(header, kind);
    char *labels = labels_at(dataset, record);
    *(uint16_t *)labels = (uint16_t)kind;
    for (size_t c = 0; c < header.conformers; c++) {
        float energy = energies[c];
        for (size_t i = c * header.atom_count; gradients && i < (c + 1) * header.atom_count; i++)
            energy =
                pack_vector(gradients_at(dataset, record) + i, gradients[i], GRADIENT_GRID) ? energy : NAN;
        memcpy(labels + sizeof(uint16_t) + sizeof energy * c, &energy, sizeof energy);
    }
    return LANGMOL_OK;
}

langmol_status langmol_dataset_add_energies(langmol_dataset *dataset, const float *energies,
                                            langmol_error *error) {
    return dataset->count ? dataset_label_newest(dataset, energies, NULL, error)
                          : FAIL(error, LANGMOL_BAD_ARGUMENT, "there is no ensemble to give energies to");
}

static langmol_status validate_task(Arena *arena, void *molecule, langmol_error *error) {
    return molecule_validate(arena, molecule, error);
}

static langmol_status pack_conformer(PackedPosition *packed, const Vec3 *xyz,
                                     const langmol_molecule *molecule, langmol_error *error) {
    for (int b = 0; b < molecule->bond_count; b++) {
        const langmol_bond *bond = &molecule->bonds[b];
        const float length = distance(xyz[bond->first], xyz[bond->second]);
        if (!(length > 0.5f && length < 4))
            return FAIL(error, LANGMOL_BAD_MOLECULE, "the bond between atoms %d and %d is %.2f A long",
                        bond->first + 1, bond->second + 1, length);
    }
    Vec3 centroid = {0};
    for (int i = 0; i < molecule->atom_count; i++)
        centroid = vec_along(centroid, xyz[i], 1.f / (float)molecule->atom_count);
    for (int i = 0; i < molecule->atom_count; i++)
        if (!pack_vector(&packed[i], vec_sub(xyz[i], centroid), GRID))
            return FAIL(error, LANGMOL_BAD_MOLECULE, "atom %d is more than 65 A from the centre", i + 1);
    return LANGMOL_OK;
}

langmol_status langmol_dataset_add(langmol_dataset *dataset, const langmol_molecule *molecule,
                                   const float *coordinates, int conformers, langmol_source source,
                                   langmol_error *error) {
    if (conformers < 1 || conformers > UINT16_MAX || source > LANGMOL_SOURCE_ANY)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "an ensemble needs a source and 1 to %d conformers",
                    UINT16_MAX);
    TRY(arena_run_once(validate_task, (void *)molecule, error));
    const size_t n = (size_t)molecule->atom_count;
    TRY(begin_record(
        dataset,
        (RecordHeader){(uint16_t)n, (uint16_t)molecule->bond_count, (uint16_t)conformers, (uint16_t)source},
        LABELS_NONE, error));
    const Record record = record_at(dataset, dataset->count);
    for (size_t i = 0; i < n; i++) {
        const langmol_atom *atom = &molecule->atoms[i];
        record.atoms[i] =
            (PackedAtom){(uint8_t)atom->element, (int8_t)atom->charge, (uint16_t)atom->implicit_hydrogens};
    }
    for (int b = 0; b < molecule->bond_count; b++) {
        const langmol_bond *bond = &molecule->bonds[b];
        record.bonds[b] = (PackedBond){(uint16_t)bond->first, (uint16_t)bond->second,
                                       (uint16_t)(bond->order | (bond->aromatic ? AROMATIC_FLAG : 0))};
    }
    for (int c = 0; c < conformers; c++)
        TRY(pack_conformer(record.positions + c * n, (const Vec3 *)coordinates + c * n, molecule, error));
    commit_record(dataset);
    return LANGMOL_OK;
}

bool langmol_is_pack(const char *path) {
    char magic[sizeof PACK_MAGIC];
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    const bool matches =
        fread(magic, sizeof magic, 1, stream) == 1 && memcmp(magic, PACK_MAGIC, sizeof magic) == 0;
    fclose(stream);
    return matches;
}

typedef struct {
    langmol_dataset *dataset;
    Bytes file;
    const char *path;
} Reading;

static langmol_status read_task(Arena *arena, void *context, langmol_error *error) {
    const Reading *reading = context;
    langmol_dataset *dataset = reading->dataset;
    const PackHeader *pack = reading->file.data;
    if (reading->file.size < sizeof *pack || memcmp(pack->magic, PACK_MAGIC, sizeof PACK_MAGIC) != 0)
        return FAIL(error, LANGMOL_BAD_FILE, "%s is not a langmol pack", reading->path);
    if (pack->version < 1 || pack->version > PACK_VERSION)
        return FAIL(error, LANGMOL_BAD_FILE, "%s has pack format %u, which needs a newer langmol",
                    reading->path, pack->version);
    const char *at = (const char *)(pack + 1);
    size_t left = reading->file.size - sizeof *pack;
    bool sound = hash_bytes(at, left) == pack->checksum;
    while (sound && left >= sizeof(RecordHeader)) {
        const RecordHeader header = *(const RecordHeader *)at;
        const size_t size = record_size(header);
        const bool labelled = pack->version >= FIRST_LABELLED_VERSION;
        const LabelKind kind =
            labelled && size + sizeof(uint16_t) <= left ? *(const uint16_t *)(at + size) : LABELS_NONE;
        const size_t label_bytes = labelled ? labels_size(header, kind) : 0;
        if (size + label_bytes > left || header.conformers == 0 || header.source > LANGMOL_SOURCE_ANY ||
            kind > LABELS_GRADIENTS)
            break;
        TRY(begin_record(dataset, header, kind, error));
        memcpy(record_at(dataset, dataset->count).header, at, size);
        memcpy(labels_at(dataset, dataset->count), at + size, label_bytes);
        const ArenaMark mark = arena_mark(arena);
        const langmol_molecule molecule = dataset_molecule(arena, dataset, dataset->count);
        sound = molecule_validate(arena, &molecule, NULL) == LANGMOL_OK;
        arena_release(arena, mark);
        if (sound)
            commit_record(dataset);
        at += size + label_bytes;
        left -= size + label_bytes;
    }
    return sound && left == 0 ? LANGMOL_OK
                              : FAIL(error, LANGMOL_BAD_FILE, "%s is damaged or cut short", reading->path);
}

langmol_status langmol_dataset_read(langmol_dataset *dataset, const char *path, langmol_error *error) {
    Reading reading = {.dataset = dataset, .path = path};
    TRY(file_map(&reading.file, path, error));
    const langmol_status status = arena_run_once(read_task, &reading, error);
    file_unmap(reading.file);
    return status;
}

langmol_status langmol_dataset_write(const langmol_dataset *dataset, const char *path, langmol_error *error) {
    if (dataset->count == 0)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "there are no molecules to pack");
    const size_t size = dataset->records.size + dataset->labels.size;
    char *body = malloc(size), *end = body;
    if (!body)
        return FAIL_NO_MEMORY(error);
    for (size_t r = 0; r < dataset->count; r++) {
        const RecordHeader *own = record_at(dataset, r).header;
        end = mempcpy(end, own, record_size(*own));
        end = mempcpy(end, labels_at(dataset, r), labels_size(*own, dataset_label_kind(dataset, r)));
    }
    PackHeader header = {.version = PACK_VERSION, .checksum = hash_bytes(body, size)};
    memcpy(header.magic, PACK_MAGIC, sizeof PACK_MAGIC);
    const Bytes parts[] = {{&header, sizeof header}, {body, size}};
    const langmol_status status = file_replace(path, parts, COUNT_OF(parts), error);
    free(body);
    return status;
}
