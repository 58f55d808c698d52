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

static Tensor with_gradient(Tape *tape, Tensor tensor) {
    tensor.gradient = tape->recording ? NEW(tape->arena, float, tensor_size(tensor)) : NULL;
    return tensor;
}

Tensor tape_zeros(Tape *tape, int rows, int width) {
    return with_gradient(tape, tape_constant(tape, rows, width));
}

Tensor tape_unset(Tape *tape, int rows, int width) {
    return with_gradient(tape,
                         (Tensor){NEW_UNSET(tape->arena, float, (size_t)rows *width), NULL, rows, width});
}

static void linear_backward(const Kernels *kernels, const Operation *op) {
    const Tensor x = op->a, w = op->b;
    if (x.gradient)
        kernels->product(x.gradient, op->out.gradient, false, w.data, true, x.rows, w.width, w.rows, true);
    kernels->product(w.gradient, x.data, true, op->out.gradient, false, w.rows, x.rows, w.width, true);
}

static Tensor linear_into(Tape *tape, Tensor out, Tensor x, Tensor w, bool accumulate) {
    tape->kernels->linear(out.data, x.data, w.data, x.rows, w.rows, w.width, accumulate);
    tape_record(tape, (Operation){.backward = linear_backward, .out = out, .a = x, .b = w});
    return out;
}

Tensor tape_linear(Tape *tape, Tensor x, Tensor w) {
    return linear_into(tape, tape_unset(tape, x.rows, w.width), x, w, false);
}

void tape_add_linear(Tape *tape, Tensor sum, Tensor x, Tensor w) {
    linear_into(tape, sum, x, w, true);
}

static void residual_backward(const Kernels *kernels, const Operation *op) {
    kernels->add(op->a.gradient, op->out.gradient, 1, tensor_size(op->out));
    kernels->dropout(op->b.gradient, op->out.gradient, op->rate, op->seed, tensor_size(op->out));
}

Tensor tape_residual(Tape *tape, Tensor x, Tensor branch, Tensor w) {
    if (!tape->recording)
        return linear_into(tape, x, branch, w, true);
    const Tensor product = tape_linear(tape, branch, w);
    const Tensor out = with_gradient(
        tape, (Tensor){COPY(tape->arena, float, x.data, tensor_size(x)), NULL, x.rows, x.width});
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
    tape->kernels->gather(sum.data, table.data, index, sum.rows, terms, sum.width);
    tape_record(
        tape,
        (Operation){.backward = gather_backward, .out = sum, .a = table, .layout = index, .terms = terms});
}

Tensor tape_gather(Tape *tape, Tensor table, const int *index, int rows, int terms) {
    const Tensor out = tape_zeros(tape, rows, table.width);
    tape_add_gather(tape, out, table, index, terms);
    return out;
}

static void rmsnorm_backward(const Kernels *kernels, const Operation *op) {
    kernels->rmsnorm_backward(op->a.gradient, op->b.gradient, op->out.gradient, op->a.data, op->b.data,
                              op->a.rows, op->a.width);
}

Tensor tape_rmsnorm(Tape *tape, Tensor x, Tensor gain) {
    const Tensor out = tape_unset(tape, x.rows, x.width);
    tape->kernels->rmsnorm(out.data, x.data, gain.data, x.rows, x.width);
    tape_record(tape, (Operation){.backward = rmsnorm_backward, .out = out, .a = x, .b = gain});
    return out;
}

static void swiglu_backward(const Kernels *kernels, const Operation *op) {
    kernels->swiglu_backward(op->a.gradient, op->out.gradient, op->a.data, op->out.rows, op->out.width);
}

Tensor tape_swiglu(Tape *tape, Tensor x) {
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
    tape->kernels->squash(sum.data, x.data, span, x.rows, x.width);
    tape_record(tape, (Operation){.backward = squash_backward, .out = sum, .a = x, .layout = span});
}

static void attention_backward(const Kernels *kernels, const Operation *op) {
    kernels->attention_backward(op->a.gradient, op->b.gradient, op->c.gradient, op->out.gradient,
                                op->out.data, op->saved, op->a.data, op->b.data, op->layout, op->a.width);
}

Tensor tape_attention(Tape *tape, Tensor query, Tensor memory, Tensor bias, const AttentionLinks *links) {
    const Tensor out = tape_unset(tape, query.rows, query.width);
    float *weights = NEW_UNSET(tape->arena, float, (size_t)links->start[links->queries] * HEADS);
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

Tensor tape_pool(Tape *tape, Tensor base, Tensor w, const View *view) {
    const Tensor out = tape_unset(tape, view->rows, VIEW_WIDTH);
    tape->kernels->pool(out.data, base.data, w.data, view);
    tape_record(tape, (Operation){.backward = pool_backward, .out = out, .a = base, .b = w, .layout = view});
    return out;
}

static void flow_backward(const Kernels *kernels, const Operation *op) {
    kernels->flow_backward(op->out.gradient, op->a.data, op->saved, op->layout);
}

void tape_flow(Tape *tape, Tensor x, const Flow *flow) {
    const Tensor scratch = {NEW_UNSET(tape->arena, float, 2 * tensor_size(x)), NULL, 2 * x.rows, x.width};
    float *trace =
        tape->recording ? NEW_UNSET(tape->arena, float, tensor_size(scratch) * flow->layers) : NULL;
    tape->kernels->flow(x.data, scratch.data, trace, flow);
    tape_record(
        tape, (Operation){.backward = flow_backward, .out = x, .a = scratch, .layout = flow, .saved = trace});
}
