/* A libFuzzer target for the parsers that we wrote, and for the engine on arbitrary graphs.
 * The first byte picks one. tests/fuzz/run builds and runs it. */
#include "base/numbers.h"
#include "langmol.h"
#include "record_template.h"
#include "sdf_repeat.h"
#include "smiles_marks.h"
#include "text/esmi_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_file(const char *path, const void *head, size_t head_size, const uint8_t *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(head, 1, head_size, file) != head_size || fwrite(data, 1, size, file) != size ||
        fclose(file) != 0)
        abort();
}

static void take_esmi(const langmol_esmi *esmi, void *context) {
    *(size_t *)context = strlen(esmi->prompt) + strlen(esmi->smiles) + strlen(esmi->title);
}

static void fuzz_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    langmol_stereo *marks = malloc(sizeof *marks * strlen(text) + 1);
    smiles_marks(marks, text);
    size_t lines[2];
    langmol_esmi_read(text, take_esmi, lines, NULL);
    sdf_read_repeat((double[6]){0}, text, text, 2);
    sdf_read_repeat((double[6]){0}, text + strlen(text) / 2, text, 2);
    if (template_locate(lines, text, 0, (float[6]){0}, 2))
        template_fill(text, lines, (float[6]){0}, 2);
    free(marks);
    free(text);
}

/* With a right checksum, so that the records get parsed. */
static void fuzz_pack(const uint8_t *data, size_t size) {
    const struct {
        char magic[12];
        uint32_t version;
        uint64_t checksum;
    } header = {"langmol pack", 1, hash_bytes(data, size)};
    put_file("fuzz.pack", &header, sizeof header, data, size);
    langmol_dataset *dataset = NULL;
    if (langmol_dataset_new(&dataset, NULL) == LANGMOL_OK)
        langmol_dataset_read(dataset, "fuzz.pack", NULL);
    langmol_dataset_free(dataset);
}

/* The working folder holds a sound config.json. */
static void fuzz_weights(const uint8_t *data, size_t size) {
    put_file("model.safetensors", "", 0, data, size);
    langmol_model *model = NULL;
    langmol_model_load(&model, ".", NULL);
    langmol_model_free(model);
}

/* Each three bytes add an atom bonded to an earlier one, a ring bond, or a stereo mark. */
static void fuzz_graph(const uint8_t *data, size_t size) {
    enum { MOST = 14 };
    static const int elements[] = {6, 6, 6, 1, 1, 7, 8, 16, 15, 5, 9, 53, 78, 26, 14, 7};
    static langmol_model *model;
    if (!model && langmol_model_load(&model, "shipped", NULL) != LANGMOL_OK)
        abort();
    langmol_atom atoms[MOST] = {{.element = 6}};
    langmol_bond bonds[MOST];
    langmol_stereo marks[MOST];
    langmol_anchor anchors[3] = {{0, {0, 0, 0}}, {1, {1.5f, 0, 0}}, {2, {2, 1.4f, 0}}};
    langmol_molecule molecule = {1, 0, 0, size % 7 == 0 ? 3 : 0, atoms, bonds, marks, anchors};
    for (const uint8_t *at = data; at + 3 <= data + size && at < data + 3 * (MOST - 1); at += 3) {
        const int n = molecule.atom_count, kind = at[0] % 8;
        if (kind == 7) {
            marks[molecule.stereo_count++] =
                (langmol_stereo){at[0] / 8 % 6,
                                 at[0] / 48 % n,
                                 {at[1] % 16 % n, at[1] / 16 % n, at[2] % 16 % n, at[2] / 16 % (n + 1) - 1}};
            continue;
        }
        if (kind < 5)
            atoms[molecule.atom_count++] = (langmol_atom){.element = elements[at[1] % 16],
                                                          .charge = at[1] > 200 ? at[1] / 16 % 3 - 1 : 0};
        bonds[molecule.bond_count++] = (langmol_bond){at[2] % n, kind < 5 ? n : at[1] % n,
                                                      at[0] < 160 ? 1 : 2 + (at[0] > 230), at[2] > 200};
    }
    langmol_options options = langmol_default_options();
    options.conformers = 2;
    options.timeout = 0.01;
    langmol_ensemble ensemble;
    langmol_generate(&ensemble, model, &molecule, &options, NULL);
    for (int i = 0; i < 3 * ensemble.count * ensemble.atom_count; i++)
        if (!isfinite(ensemble.coordinates[i]))
            abort();
    langmol_ensemble_free(&ensemble);
    langmol_isomers isomers;
    langmol_list_isomers(&isomers, &molecule, NULL);
    langmol_isomers_free(&isomers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const targets[])(const uint8_t *, size_t) = {fuzz_text, fuzz_pack, fuzz_weights,
                                                               fuzz_graph};
    if (size > 0)
        targets[data[0] % COUNT_OF(targets)](data + 1, size - 1);
    return 0;
}
