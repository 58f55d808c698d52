#include "model/text_tape.h"

#include "model/tape_record.h"

typedef struct {
    Heads heads;
    const Sequences *sequences;
} Attending;

static int output_count(const Projection *w) {
    return w->parts[0].rows + w->parts[1].rows;
}

/* Only in training. */
static Tensor as_tensor(const Projection *w) {
    return (Tensor){(float *)w->parts[0].data, w->gradient, output_count(w), w->parts[0].width};
}

Tensor tape_look_up(Tape *tape, const Projection *table, const int *index, int rows) {
    if (tape->recording)
        return tape_gather(tape, as_tensor(table), index, rows, 1);
    const Tensor out = tape_unset(tape, rows, table->parts[0].width);
    tape->kernels->text.look_up(out.data, table->parts[0], SEND(tape, int, index, rows), rows);
    return out;
}

static void project_backward(const Kernels *kernels, const Operation *op) {
    const Tensor x = op->a, w = op->b, residual = op->c;
    kernels->product(x.gradient, op->out.gradient, false, w.data, false, x.rows, w.rows, w.width, true);
    kernels->product(w.gradient, op->out.gradient, true, x.data, false, w.rows, x.rows, w.width, true);
    if (residual.gradient)
        kernels->add(residual.gradient, op->out.gradient, 1, tensor_size(residual));
}

/* `residual` is added, unless it is empty. */
static Tensor project(Tape *tape, Tensor x, const Projection *w, Tensor residual) {
    const bool in_place = residual.data && !tape->recording;
    const Tensor out = in_place ? residual : tape_unset(tape, x.rows, output_count(w));
    if (!tape->recording) {
        for (int p = 0; p < 2 && w->parts[p].rows; p++)
            tape->kernels->text.project(out.data + p * w->parts[0].rows, out.width, x.data, w->parts[p],
                                        x.rows, in_place);
        return out;
    }
    const Tensor matrix = as_tensor(w);
    tape->kernels->product(out.data, x.data, false, matrix.data, true, x.rows, x.width, out.width, false);
    if (residual.data)
        tape->kernels->add(out.data, residual.data, 1, tensor_size(out));
    tape_record(tape,
                (Operation){.backward = project_backward, .out = out, .a = x, .b = matrix, .c = residual});
    return out;
}

Tensor tape_project(Tape *tape, Tensor x, const Projection *w) {
    return project(tape, x, w, (Tensor){0});
}

Tensor tape_projected_residual(Tape *tape, Tensor x, Tensor branch, const Projection *w) {
    return project(tape, branch, w, x);
}

static void rotate_both(const Kernels *kernels, float *query, float *memory, const Attending *how,
                        float direction) {
    const Heads *heads = &how->heads;
    kernels->text.rotate(query, heads->queries * heads->width, heads->queries, heads, how->sequences,
                         direction);
    kernels->text.rotate(memory, 2 * heads->memories * heads->width, heads->memories, heads, how->sequences,
                         direction);
}

static void attention_backward(const Kernels *kernels, const Operation *op) {
    const Attending *how = op->layout;
    kernels->text.attend_backward(op->a.gradient, op->b.gradient, op->out.gradient, op->out.data, op->saved,
                                  op->a.data, op->b.data, &how->heads, how->sequences);
    rotate_both(kernels, op->a.gradient, op->b.gradient, how, -1);
}

Tensor tape_causal_attention(Tape *tape, Tensor query, Tensor memory, Tensor cache, const Heads *heads,
                             const Sequences *sequences) {
    Attending how = {*heads, sequences};
    how.heads.turns = SEND(tape, float, heads->turns, TEXT_CONTEXT * heads->width);
    const Tensor out = tape_unset(tape, query.rows, query.width);
    float *log_totals = tape->recording ? tape_unset(tape, query.rows, heads->queries).data : NULL;
    rotate_both(tape->kernels, query.data, memory.data, &how, 1);
    tape->kernels->text.attend(out.data, log_totals, cache.data, query.data, memory.data, heads, sequences);
    tape_record(tape, (Operation){.backward = attention_backward,
                                  .out = out,
                                  .a = query,
                                  .b = memory,
                                  .layout = COPY(tape->arena, Attending, &how, 1),
                                  .saved = log_totals});
    return out;
}
