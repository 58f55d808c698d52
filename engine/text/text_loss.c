#include "text/text_loss.h"

#include "model/text_tape.h"
#include "text/esmi.h"
#include "text/smiles.h"

enum { MOST_CONFORMERS = 30 }; /* of a molecule, as in the paper */

/* The first atom at the origin, the second on x, and the next that is off that line in the xy plane. */
static Frame first_atoms_frame(const Vec3 *xyz, const Smiles *smiles) {
    const Vec3 first = xyz[smiles->atoms[0]];
    const Vec3 second = smiles->count > 1 ? xyz[smiles->atoms[1]] : vec_add(first, (Vec3){1, 0, 0});
    int off_line = 0;
    for (int i = smiles->count - 1; i > 1; i--)
        if (vec_length(vec_cross(vec_toward(first, second), vec_sub(xyz[smiles->atoms[i]], first))) > 0.5f)
            off_line = i;
    Frame frame = frame_at(second, first, xyz[smiles->atoms[off_line]]);
    frame.origin = first;
    return frame;
}

static Tokens write_sample(Arena *arena, const Packing *packing, Batch *batch, size_t record) {
    const Graph *graph = example_graph(arena, batch->data, record);
    const int conformer = random_below(
        &batch->random, min_int(dataset_header(batch->data, record).conformers, MOST_CONFORMERS));
    const Vec3 *xyz = example_conformer(arena, batch->data, record, graph, conformer);
    const Isomer isomer = isomer_measure(arena, graph, xyz);
    const Smiles smiles = smiles_spell(arena, graph, &isomer);
    const Frame frame = first_atoms_frame(xyz, &smiles);
    double *positions = NEW_UNSET(arena, double, 3 * smiles.count);
    for (int i = 0; i < smiles.count; i++) {
        const Vec3 at = packing->orient ? frame_local(&frame, xyz[smiles.atoms[i]]) : xyz[smiles.atoms[i]];
        positions[3 * i] = at.x;
        positions[3 * i + 1] = at.y;
        positions[3 * i + 2] = at.z;
    }
    const Description *description = packing->description;
    const Outline outline = esmi_outline(arena, smiles.text, description->bracketed);
    return bpe_encode(arena, description->bpe, esmi_fill(arena, &outline, positions, description->decimals),
                      true);
}

/* Returns -ln of the target's probability. `gradient` may be NULL. */
static double cross_entropy(float *gradient, float *logits, int count, int target) {
    float top = -INFINITY, total = 0;
    for (int i = 0; i < count; i++)
        top = max_float(top, logits[i]);
    const float margin = top - logits[target];
    for (int i = 0; i < count; i++)
        total += logits[i] = expf(logits[i] - top);
    for (int i = 0; i < count && gradient; i++)
        gradient[i] = logits[i] * (1 / total) - (float)(i == target);
    return margin + logf(total);
}

Loss text_loss(Tape *tape, const Llama *llama, const Packing *packing, Batch batch) {
    Arena *arena = tape->arena;
    int *tokens = NEW_UNSET(arena, int, TEXT_CONTEXT), *targets = NEW_UNSET(arena, int, TEXT_CONTEXT),
        *positions = NEW_UNSET(arena, int, TEXT_CONTEXT), *slots = NEW_UNSET(arena, int, TEXT_CONTEXT);
    Sequences sequences = {.position = positions, .slot = slots};
    for (int m = 0; m < batch.count; m++) {
        const Tokens sample = write_sample(arena, packing, &batch, batch.records[m]);
        const int length = min_int(sample.count - 1, llama->shape->context);
        if (m > 0 && sequences.rows + length > packing->sequence_length)
            break;
        for (int t = 0; t < length; t++, sequences.rows++) {
            tokens[sequences.rows] = sample.ids[t];
            targets[sequences.rows] = sample.ids[t + 1];
            positions[sequences.rows] = t;
            slots[sequences.rows] = sequences.slots + t;
        }
        sequences.slots += slots_for(length);
    }
    const Cache cache = llama_cache(tape, llama, sequences.slots);
    const Tensor logits = tape_fetch(
        tape, tape_project(tape, llama_forward(tape, llama, tokens, &sequences, &cache), &llama->head));
    Loss loss = {.weight = logits.rows};
    for (int row = 0; row < logits.rows; row++)
        loss.sum += cross_entropy(tensor_rows(logits, row, 1).gradient, tensor_row(logits, row), logits.width,
                                  targets[row]);
    loss.objective = loss.sum;
    return loss;
}
