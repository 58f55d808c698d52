#include "model/tape_record.h"

void tape_record(Tape *tape, Operation operation) {
    if (!tape->recording)
        return;
    operation.previous = tape->last;
    tape->last = COPY(tape->arena, Operation, &operation, 1);
}

void tape_backward(Tape *tape) {
    for (; tape->last; tape->last = tape->last->previous)
        tape->last->backward(tape->kernels, tape->last);
}

Tensor tensor_rows(Tensor tensor, int first, int count) {
    const size_t offset = (size_t)first * (size_t)tensor.width;
    return (Tensor){tensor.data + offset, tensor.gradient ? tensor.gradient + offset : NULL, count,
                    tensor.width};
}

Tensor tensor_reshaped(Tensor tensor, int width) {
    return (Tensor){tensor.data, tensor.gradient, (int)(tensor_size(tensor) / (size_t)width), width};
}

Tensor tape_constant(Tape *tape, int rows, int width) {
    return (Tensor){NEW(tape->arena, float, (size_t)rows *width), NULL, rows, width};
}

Tensor tape_zeros(Tape *tape, int rows, int width) {
    Tensor tensor = tape_constant(tape, rows, width);
    tensor.gradient = tape->recording ? NEW(tape->arena, float, tensor_size(tensor)) : NULL;
    return tensor;
}

static Tensor output(Tape *tape, void *(*allocate)(Tape *, size_t), int rows, int width) {
    const size_t bytes = sizeof(float) * (size_t)rows * (size_t)width;
    float *data = allocate(tape, bytes);
    return (Tensor){data, tape->recording ? tape_cleared(tape, bytes) : NULL, rows, width};
}

Tensor tape_unset(Tape *tape, int rows, int width) {
    return output(tape, tape_room, rows, width);
}

static void linear_backward(const Kernels *kernels, const Operation *op) {
    const Tensor x = op->a, w = op->b;
    if (x.gradient)
        kernels->product(x.gradient, op->out.gradient, false, w.data, true, x.rows, w.width, w.rows, true);
    kernels->product(w.gradient, x.data, true, op->out.gradient, false, w.rows, x.rows, w.width, true);
}

static Tensor linear_into(Tape *tape, Tensor out, Tensor x, Tensor w, bool accumulate) {
    x = tape_place(tape, x);
    w = tape_place(tape, w);
    tape->kernels->linear(out.data, x.data, w.data, x.rows, w.rows, w.width, accumulate);
    tape_record(tape, (Operation){.backward = linear_backward, .out = out, .a = x, .b = w});
    return out;
}

Tensor tape_linear(Tape *tape, Tensor x, Tensor w) {
    return linear_into(tape, tape_unset(tape, x.rows, w.width), x, w, false);
}

void tape_add_linear(Tape *tape, Tensor sum, Tensor x, Tensor w) {
    tape_put_back(tape, sum, linear_into(tape, tape_place(tape, sum), x, w, true));
}

static void residual_backward(const Kernels *kernels, const Operation *op) {
    kernels->add(op->a.gradient, op->out.gradient, 1, tensor_size(op->out));
    kernels->dropout(op->b.gradient, op->out.gradient, op->rate, op->seed, tensor_size(op->out));
}

Tensor tape_residual(Tape *tape, Tensor x, Tensor branch, Tensor w) {
    x = tape_place(tape, x);
    if (!tape->recording)
        return linear_into(tape, x, branch, w, true);
    const Tensor product = tape_linear(tape, branch, w);
    const Tensor out = output(tape, tape_cleared, x.rows, x.width);
    tape->kernels->add(out.data, x.data, 1, tensor_size(x));
    const uint32_t seed = (uint32_t)random_bits(&tape->random);
    tape->kernels->dropout(out.data, product.data, tape->dropout, seed, tensor_size(out));
    tape_record(tape, (Operation){.backward = residual_backward,
                                  .out = out,
                                  .a = x,
                                  .b = product,
                                  .rate = tape->dropout,
                                  .seed = seed});
    return out;
}

static void gather_backward(const Kernels *kernels, const Operation *op) {
    kernels->gather_backward(op->a.gradient, op->out.gradient, op->layout, op->out.rows, op->terms,
                             op->out.width);
}

void tape_add_gather(Tape *tape, Tensor sum, Tensor table, const int *index, int terms) {
    const Tensor out = tape_place(tape, sum);
    table = tape_place(tape, table);
    index = SEND(tape, int, index, (size_t)sum.rows *terms);
    tape->kernels->gather(out.data, table.data, index, out.rows, terms, out.width);
    tape_record(
        tape,
        (Operation){.backward = gather_backward, .out = out, .a = table, .layout = index, .terms = terms});
    tape_put_back(tape, sum, out);
}

Tensor tape_gather(Tape *tape, Tensor table, const int *index, int rows, int terms) {
    const Tensor out = output(tape, tape_cleared, rows, table.width);
    tape_add_gather(tape, out, table, index, terms);
    return out;
}

static void rmsnorm_backward(const Kernels *kernels, const Operation *op) {
    kernels->rmsnorm_backward(op->a.gradient, op->b.gradient, op->out.gradient, op->a.data, op->b.data,
                              op->a.rows, op->a.width, op->rate);
}

Tensor tape_rmsnorm(Tape *tape, Tensor x, Tensor gain, float epsilon) {
    x = tape_place(tape, x);
    gain = tape_place(tape, gain);
    const Tensor out = tape_unset(tape, x.rows, x.width);
    tape->kernels->rmsnorm(out.data, x.data, gain.data, x.rows, x.width, epsilon);
    tape_record(tape,
                (Operation){.backward = rmsnorm_backward, .out = out, .a = x, .b = gain, .rate = epsilon});
    return out;
}

static void swiglu_backward(const Kernels *kernels, const Operation *op) {
    kernels->swiglu_backward(op->a.gradient, op->out.gradient, op->a.data, op->out.rows, op->out.width);
}

Tensor tape_swiglu(Tape *tape, Tensor x) {
    x = tape_place(tape, x);
    const Tensor out = tape_unset(tape, x.rows, x.width / 2);
    tape->kernels->swiglu(out.data, x.data, out.rows, out.width);
    tape_record(tape, (Operation){.backward = swiglu_backward, .out = out, .a = x});
    return out;
}

static void squash_backward(const Kernels *kernels, const Operation *op) {
    kernels->squash_backward(op->a.gradient, op->out.gradient, op->a.data, op->layout, op->a.rows,
                             op->a.width);
}

void tape_add_squashed(Tape *tape, Tensor sum, Tensor x, const float *span) {
    const Tensor out = tape_place(tape, sum);
    x = tape_place(tape, x);
    span = SEND(tape, float, span, x.width);
    tape->kernels->squash(out.data, x.data, span, x.rows, x.width);
    tape_record(tape, (Operation){.backward = squash_backward, .out = out, .a = x, .layout = span});
    tape_put_back(tape, sum, out);
}

static void attention_backward(const Kernels *kernels, const Operation *op) {
    kernels->attention_backward(op->a.gradient, op->b.gradient, op->c.gradient, op->out.gradient,
                                op->out.data, op->saved, op->a.data, op->b.data, op->layout, op->a.width);
}

static const AttentionLinks *send_links(Tape *tape, const AttentionLinks *links) {
    const int total = links->total ? links->total : links->start[links->queries];
    const AttentionLinks sent = {links->queries, SEND(tape, int, links->start, links->queries + 1),
                                 SEND(tape, int, links->key, total), SEND(tape, int, links->relation, total),
                                 total};
    return COPY(tape->arena, AttentionLinks, &sent, 1);
}

Tensor tape_attention(Tape *tape, Tensor query, Tensor memory, Tensor bias, const AttentionLinks *links) {
    query = tape_place(tape, query);
    memory = tape_place(tape, memory);
    bias = tape_place(tape, bias);
    links = send_links(tape, links);
    const Tensor out = tape_unset(tape, query.rows, query.width);
    float *weights = ROOM(tape, float, (size_t)links->total *HEADS);
    tape->kernels->attention(out.data, weights, query.data, memory.data, bias.data, links, query.width);
    tape_record(tape, (Operation){.backward = attention_backward,
                                  .out = out,
                                  .a = query,
                                  .b = memory,
                                  .c = bias,
                                  .layout = links,
                                  .saved = weights});
    return out;
}

static void pool_backward(const Kernels *kernels, const Operation *op) {
    kernels->pool_backward(op->a.gradient, op->b.gradient, op->out.gradient, op->a.data, op->b.data,
                           op->layout);
}

static const View *send_view(Tape *tape, const View *view) {
    const View sent = {view->rows,
                       view->entries,
                       SEND(tape, int, view->start, view->rows),
                       SEND(tape, int, view->end, view->rows),
                       SEND(tape, int, view->base_row, view->entries),
                       SEND(tape, float, view->features, (size_t)view->entries *VIEW_FEATURES),
                       SEND(tape, float, view->weight, view->entries)};
    return COPY(tape->arena, View, &sent, 1);
}

Tensor tape_pool(Tape *tape, Tensor base, Tensor w, const View *view) {
    base = tape_place(tape, base);
    w = tape_place(tape, w);
    view = send_view(tape, view);
    const Tensor out = tape_unset(tape, view->rows, VIEW_WIDTH);
    tape->kernels->pool(out.data, base.data, w.data, view);
    tape_record(tape, (Operation){.backward = pool_backward, .out = out, .a = base, .b = w, .layout = view});
    return out;
}

static void flow_backward(const Kernels *kernels, const Operation *op) {
    kernels->flow_backward(op->out.gradient, op->a.data, op->saved, op->layout);
}

Terms tape_place_terms(Tape *tape, Terms terms, int atoms_each) {
    const Tensor parameters =
        tape_place(tape, (Tensor){terms.parameters, terms.gradient, terms.count, LANES});
    return (Terms){terms.count, SEND(tape, int, terms.atoms, terms.count *atoms_each), parameters.data,
                   parameters.gradient, NULL};
}

Flow tape_place_flow(Tape *tape, const Flow *flow, int steps) {
    const Tensor schedule = tape_place(tape, (Tensor){(float *)flow->schedule, flow->schedule_gradient,
                                                      steps * LANES, flow->layers * LAYER_PARAMETERS});
    return (Flow){flow->atom_count,
                  flow->layers,
                  SEND(tape, float, flow->mobility, flow->atom_count),
                  tape_place_terms(tape, flow->springs, 2),
                  tape_place_terms(tape, flow->contacts, 2),
                  tape_place_terms(tape, flow->planes, 4),
                  schedule.data,
                  schedule.gradient};
}

void tape_flow(Tape *tape, Tensor x, const Flow *flow) {
    const Tensor moved = tape_place(tape, x);
    Flow *placed = NEW_UNSET(tape->arena, Flow, 1);
    *placed = tape_place_flow(tape, flow, 1);
    const Tensor scratch = {ROOM(tape, float, 2 * tensor_size(x)), NULL, 2 * x.rows, x.width};
    float *trace = tape->recording ? ROOM(tape, float, tensor_size(scratch) * flow->layers) : NULL;
    tape->kernels->flow(moved.data, scratch.data, trace, placed);
    tape_record(
        tape,
        (Operation){.backward = flow_backward, .out = moved, .a = scratch, .layout = placed, .saved = trace});
    tape_put_back(tape, x, moved);
}
