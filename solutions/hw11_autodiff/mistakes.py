"""Classic wrong answers to homework 11, model-written, each with the sentence that a student is shown."""

import sys

import numpy as np

from autograder.catalog import banned, edit, mistake, reference

ADD, MUL, MATMUL, INDEX = "Tensor.__add__", "Tensor.__mul__", "Tensor.__matmul__", "Tensor.__getitem__"
BACKWARD = "Tensor.backward"

edit(
    "unbroadcast",
    "averaged",
    {"np.sum(grad": "np.mean(grad", "np.sum(aligned": "np.mean(aligned"},
    "the copies' gradients are averaged. Each copy affects the loss, so they add up.",
    cost=0.5,
)
edit(
    "unbroadcast",
    "only_added_axes",
    {"np.sum(aligned, axis=stretched, keepdims=True)": "aligned"},
    "only the axes in front are summed, and an axis that was stretched from size 1 stays stretched.",
    cost=0.5,
)
edit(
    "unbroadcast",
    "only_stretched_axes",
    {"np.sum(grad, axis=added)": "grad"},
    "the axes that broadcasting added in front are never summed away.",
    cost=0.5,
)
edit(
    "unbroadcast",
    "axes_dropped",
    {", keepdims=True": ""},
    "a stretched axis is summed away altogether, but x has it, with size 1.",
)
edit(
    "unbroadcast",
    "one_added_axis",
    {"axis=added": "axis=added[:1]"},
    "only one axis in front is summed, but broadcasting can add several.",
)
edit(
    "unbroadcast",
    "one_stretched_axis",
    {"axis=stretched": "axis=stretched[:1]"},
    "only the first axis of size 1 is summed, but several can be stretched.",
)


@mistake("unbroadcast", "when axes were added in front, the remaining ones are not checked for stretching.")
def either_not_both(grad, shape):
    if grad.ndim > len(shape):
        return grad.sum(tuple(range(grad.ndim - len(shape))))
    return reference.unbroadcast(grad, shape)


edit(
    ADD,
    "broadcast_ignored",
    {"unbroadcast(dout, a.shape)": "dout", "unbroadcast(dout, b.shape)": "dout"},
    "the rules return dout in the shape of the result, not in that of their operands.",
    cost=0.4,
)
edit(
    ADD,
    "only_other_broadcast",
    {"unbroadcast(dout, a.shape)": "dout"},
    "only other's broadcast is undone, but self can be the smaller operand too.",
    cost=0.4,
)
edit(
    ADD,
    "dout_ignored",
    {"(dout, a.shape)": "(np.ones_like(dout), a.shape)", "(dout, b.shape)": "(np.ones_like(dout), b.shape)"},
    "the rules return the slope of the sum, 1, without multiplying it by dout.",
    cost=0.6,
)
edit(
    ADD,
    "late_binding",
    {"[(a, to_a), (b, to_b)]": "[(x, lambda dout: unbroadcast(dout, x.shape)) for x in (a, b)]"},
    "both rules use the shape of other. If they are made in a loop, each sees the loop variable's last value.",
)
edit(ADD, "constant_not_wrapped", {"as_tensor(other)": "other"}, "a constant is used as if it were a Tensor already.")
edit(
    ADD,
    "operand_copied",
    {"as_tensor(other)": "Tensor(as_tensor(other).data)"},
    "no edge leads to other itself: one is missing, or leads to a copy, where the gradient stops.",
    cost=0.5,
)

edit(
    MUL,
    "own_factor",
    {"dout * b.data, a.shape": "dout * a.data, a.shape", "dout * a.data, b.shape": "dout * b.data, b.shape"},
    "each rule multiplies by its own operand. A product changes with one factor at the rate of the other.",
    cost=0.5,
)
edit(
    MUL,
    "broadcast_ignored",
    {"unbroadcast(dout * b.data, a.shape)": "dout * b.data", "unbroadcast(dout * a.data, b.shape)": "dout * a.data"},
    "the rules return their products in the shape of the result, not in that of their operands.",
    cost=0.4,
)
edit(
    MUL,
    "summed_too_soon",
    {
        "unbroadcast(dout * b.data, a.shape)": "unbroadcast(dout, a.shape) * b.data",
        "unbroadcast(dout * a.data, b.shape)": "unbroadcast(dout, b.shape) * a.data",
    },
    "the broadcast is undone before the multiplication, but each copy met another element of the other operand.",
    cost=0.4,
)
edit(
    MUL,
    "result_divided",
    {"dout * b.data, a.shape": "dout * (a.data * b.data) / a.data, a.shape"},
    "the gradient is NaN where an operand is 0. Is the other factor recovered by dividing the result?",
)
edit(
    MUL,
    "dout_ignored",
    {"dout * b.data": "np.ones_like(dout) * b.data", "dout * a.data": "np.ones_like(dout) * a.data"},
    "the rules return the slopes of the product without multiplying them by dout.",
    cost=0.6,
)
edit(
    MUL,
    "one_edge_a_parent",
    {"[(a, to_a), (b, to_b)]": "{a: to_a, b: to_b}.items()"},
    "x * x gets only one edge. It uses x twice, so it needs two.",
)
edit(
    MUL,
    "dout_changed",
    {"return unbroadcast(dout * b.data, a.shape)": "dout *= b.data; return unbroadcast(dout, a.shape)"},
    "a rule multiplies dout in place, so the next rule receives a changed dout.",
)

edit(
    MATMUL,
    "all_axes_reversed",
    {"b.data.swapaxes(-1, -2)": "b.data.T", "a.data.swapaxes(-1, -2)": "a.data.T"},
    "all the axes of a stack are reversed, as `.T` does. Only the last two should change places.",
    cost=0.4,
)
edit(
    MATMUL,
    "broadcast_ignored",
    {"unbroadcast(dout @": "(dout @", ", a.shape)": ")", "unbroadcast(a.data": "(a.data", ", b.shape)": ")"},
    "a matrix that met a whole stack gets a stack of gradients, which are not added up.",
)
edit(
    MATMUL,
    "other_transposed",
    {"a.data.swapaxes(-1, -2) @ dout, b.shape": "(dout.swapaxes(-1, -2) @ a.data).reshape(-1, *b.shape), b.shape"},
    "the gradient of other is computed as its transpose, and then reshaped to fit.",
    cost=0.4,
)
edit(
    MATMUL,
    "averaged_over_rows",
    {"@ dout, b.shape": "@ dout / a.shape[-2], b.shape"},
    "the gradient of other is divided by N. If the loss is a mean, dout already holds that factor.",
)
edit(
    MATMUL,
    "not_transposed",
    {"b.data.swapaxes(-1, -2)": "b.data"},
    "the rule of self does not transpose other.",
    cost=0.4,
)

edit(
    "Tensor.exp",
    "dout_ignored",
    {"dout * power": "power"},
    "the rule returns the slope without multiplying by dout.",
    cost=0.6,
)
edit(
    "Tensor.exp",
    "input_as_slope",
    {"dout * power": "dout * self.data"},
    "the rule multiplies by the input, but the slope of the exponential is its result.",
    cost=0.6,
)
edit(
    "Tensor.exp",
    "clipped",
    {"np.exp(self.data)": "np.exp(self.data.clip(-50, 50))"},
    "the input is clipped, which changes results that float64 holds well.",
)
edit(
    "Tensor.exp",
    "dout_changed",
    {"dout * power": "np.multiply(dout, power, out=dout)"},
    "the rule multiplies dout in place, but dout is another tensor's gradient.",
)

edit(
    "Tensor.log",
    "dout_ignored",
    {"dout / self.data": "1 / self.data"},
    "the rule returns the slope without multiplying by dout.",
    cost=0.6,
)
edit(
    "Tensor.log",
    "divided_by_result",
    {"dout / self.data": "dout / np.log(self.data)"},
    "the rule divides by the result, but the slope of the logarithm is one over its input.",
    cost=0.6,
)
edit(
    "Tensor.log",
    "small_constant",
    {"np.log(self.data)": "np.log(self.data + 1e-12)", "/ self.data": "/ (self.data + 1e-12)"},
    "a small constant is added for safety, and it swamps a tiny input.",
)

edit(
    "Tensor.tanh",
    "input_squared",
    {"squashed**2": "self.data**2"},
    "the slope is taken as 1 minus the square of the input. It is the result that is squared.",
    cost=0.6,
)
edit(
    "Tensor.tanh",
    "sigmoid_slope",
    {"(1 - squashed**2)": "squashed * (1 - squashed)"},
    "the rule uses the slope of the sigmoid, not that of tanh.",
    cost=0.6,
)
edit(
    "Tensor.tanh",
    "dout_ignored",
    {"dout * (1 - squashed**2)": "1 - squashed**2"},
    "the rule returns the slope without multiplying by dout.",
    cost=0.6,
)
edit(
    "Tensor.tanh",
    "overflows",
    {"np.tanh(self.data)": "np.sinh(self.data) / np.cosh(self.data)"},
    "a large input gives NaN, as it does when tanh is built from exponentials, which overflow.",
)

edit(
    "Tensor.sum",
    "axis_not_restored",
    {"np.reshape(dout, totals.shape)": "dout"},
    "dout is spread without the summed axes being put back, so it lines up with the last axes instead.",
    cost=0.5,
)
edit(
    "Tensor.sum",
    "not_spread",
    {"np.broadcast_to(np.reshape(dout, totals.shape), self.shape)": "np.reshape(dout, totals.shape)"},
    "the rule's result still has size 1 on the summed axes. Every element of self needs its own entry.",
    cost=0.5,
)
edit(
    "Tensor.sum",
    "dout_ignored",
    {"np.reshape(dout, totals.shape)": "1.0"},
    "the rule returns the slope of the sum, 1, without multiplying it by dout.",
    cost=0.7,
)
edit(
    "Tensor.sum",
    "axis_restored_twice",
    {"np.reshape(dout, totals.shape)": "dout if axis is None else np.expand_dims(dout, axis)"},
    "the summed axes are put back even when keepdims has kept them.",
)
edit(
    "Tensor.sum",
    "all_squeezed",
    {"squeeze(axis)": "squeeze()"},
    "every axis of size 1 is removed, not only the summed ones.",
)
edit(
    "Tensor.sum",
    "shared_out",
    {"np.reshape(dout, totals.shape)": "np.reshape(dout, totals.shape) * totals.size / self.data.size"},
    "dout is divided among the elements, as for a mean. Each element of a sum receives all of it.",
    cost=0.6,
)

edit(
    "Tensor.reshape",
    "not_reshaped_back",
    {"np.reshape(dout, self.shape)": "dout"},
    "the rule returns dout in the new shape, not in that of self.",
    cost=0.8,
)
edit(
    "Tensor.reshape",
    "transposed_back",
    {"np.reshape(dout, self.shape)": "np.reshape(dout.T, self.shape)"},
    "the rule transposes dout, but a reshape keeps the elements in their order.",
    cost=0.5,
)
edit(
    "Tensor.reshape",
    "dout_ignored",
    {"np.reshape(dout, self.shape)": "np.ones(self.shape)"},
    "the rule returns the slope, 1, without multiplying it by dout.",
    cost=0.7,
)

edit(
    INDEX,
    "repeats_lost",
    {"np.add.at(share, index, dout)": "share[index] += dout"},
    "an element that is picked several times keeps only one share: `=` and `+=` write each position once.",
)
edit(
    INDEX,
    "dout_ignored",
    {"index, dout)": "index, 1)"},
    "the rule marks the picked elements with 1, instead of sending dout to them.",
    cost=0.6,
)
edit(
    INDEX,
    "not_placed",
    {"return share": "return dout"},
    "the rule returns dout in the shape of the result, not of self.",
    cost=0.8,
)
edit(
    INDEX,
    "starts_from_data",
    {"np.zeros(self.shape)": "self.data.copy()"},
    "the gradient starts as a copy of the data. An element that was not picked has gradient 0.",
    cost=0.5,
)
edit(
    INDEX,
    "one_buffer",
    {"(dout: Array)": "(dout, share=np.zeros(self.shape))", "share = np.zeros(self.shape)": "pass"},
    "a second call of the rule adds to the result of the first. Make the zeros inside the rule.",
)

edit(
    "topological_order",
    "root_first",
    {"return order": "return order[::-1]"},
    "the list is the wrong way round: parents come first, and root last.",
)
edit(
    "topological_order",
    "nothing_remembered",
    {"opened.add(tensor)": "pass"},
    "a tensor is listed once for each path to it. Remember those that you have met.",
    cost=0.5,
)
edit(
    "topological_order",
    "leaves_left_out",
    {"return order": "return [tensor for tensor in order if tensor.edges]"},
    "the leaves are not listed, but they belong to the graph.",
)
edit(
    "topological_order",
    "told_apart_by_data",
    {"tensor not in opened": "tensor.data.tobytes() not in opened", "add(tensor)": "add(tensor.data.tobytes())"},
    "tensors are told apart by their data, but two different ones may hold the same numbers.",
)


@mistake("topological_order", "a deep graph runs into Python's limit on recursion. Keep a stack of your own.")
def recursive(root):
    listed = {}

    def visit(tensor):
        if tensor not in listed:
            for parent in tensor.parents:
                visit(parent)
            listed[tensor] = None

    visit(root)
    return list(listed)


@mistake(
    "topological_order", "tensors are ordered by their shortest path from root, but a longer path may lead to them too."
)
def breadth_first(root):
    queue, met = [root], {root}
    for tensor in queue:
        for parent in tensor.parents:
            if parent not in met:
                met.add(parent)
                queue.append(parent)
    return queue[::-1]


@mistake(
    "topological_order",
    "a tensor takes its place when it is first reached, before all that use it are known.",
    cost=0.5,
)
def preorder_reversed(root):
    stack, listed = [root], {}
    while stack:
        if (tensor := stack.pop()) not in listed:
            listed[tensor] = None
            stack += tensor.parents
    return list(listed)[::-1]


@mistake(
    "topological_order",
    "a tensor counts as met once it is on the stack, so a later user of it does not wait for it to be listed.",
)
def met_when_pushed(root):
    order, met, stack = [], {root}, [(root, False)]
    while stack:
        tensor, is_ready = stack.pop()
        if is_ready:
            order.append(tensor)
            continue
        stack.append((tensor, True))
        for parent in tensor.parents:
            if parent not in met:
                met.add(parent)
                stack.append((parent, False))
    return order


@banned("topological_order")
def with_graphlib(root):
    import graphlib

    sorter = graphlib.TopologicalSorter()
    for tensor in reference.topological_order(root):
        sorter.add(tensor, *tensor.parents)
    return list(sorter.static_order())


@banned("topological_order")
def limit_raised(root):
    sys.setrecursionlimit(10_000)
    return recursive(root)


edit(
    BACKWARD,
    "overwritten",
    {"grads[parent] +=": "grads[parent] ="},
    "each share replaces the last one. A tensor that is used twice needs their sum.",
    cost=0.5,
)
edit(
    BACKWARD,
    "leaves_first",
    {"reversed(order)": "order"},
    "the order is walked from the leaves, so rules are called before any gradient has reached them.",
    cost=0.6,
)
edit(
    BACKWARD,
    "dout_of_ones",
    {"rule(tensor.grad)": "rule(np.ones(tensor.shape))"},
    "the rules are given ones instead of their tensor's gradient, so nothing is chained.",
    cost=0.7,
)
edit(
    BACKWARD,
    "python_one",
    {"np.ones(())": "1.0"},
    "the gradient of the loss is a Python number, which has no shape or other methods. Make it an array.",
)
edit(
    BACKWARD,
    "old_grad_kept",
    {"np.zeros(tensor.shape)": "np.zeros(tensor.shape) if tensor.grad is None else tensor.grad"},
    "the gradients of an earlier call are added to. Every call starts afresh.",
)
edit(
    BACKWARD,
    "only_leaves",
    {
        "tensor.grad = grads[tensor]": "tensor.grad = None if tensor.edges else grads[tensor]",
        "(tensor.grad)": "(grads[tensor])",
    },
    "only the leaves get a grad, but every tensor of the graph should.",
)
edit(
    BACKWARD,
    "one_edge_a_parent",
    {"in tensor.edges": "in dict(tensor.edges).items()"},
    "two edges to the same parent count as one, but each brings a share.",
)


@mistake(
    BACKWARD, "the first share is kept as it is and then added to in place, but that array belongs to something else."
)
def first_share_kept(self):
    grads = {self: np.ones(())}
    for tensor in reversed(reference.topological_order(self)):
        tensor.grad = grads[tensor]
        for parent, rule in tensor.edges:
            if parent in grads:
                grads[parent] += rule(tensor.grad)
            else:
                grads[parent] = rule(tensor.grad)


@mistake(BACKWARD, "each path is followed by itself. Wait until a tensor's gradient is complete, and hand it on once.")
def path_by_path(self):
    for tensor in reference.topological_order(self):
        tensor.grad = np.zeros(tensor.shape)
    stack = [(self, np.ones(()))]
    while stack:
        tensor, share = stack.pop()
        tensor.grad += share
        stack += [(parent, rule(share)) for parent, rule in tensor.edges]


@mistake(
    BACKWARD,
    "a tensor hands on its running total whenever a share arrives, so earlier shares are counted again.",
    cost=0.5,
)
def totals_handed_on(self):
    for tensor in reference.topological_order(self):
        tensor.grad = np.zeros(tensor.shape)
    stack = [(self, np.ones(()))]
    while stack:
        tensor, share = stack.pop()
        tensor.grad += share
        stack += [(parent, rule(tensor.grad)) for parent, rule in tensor.edges]


edit("cross_entropy", "summed", {" / N": ""}, "the losses are summed, not averaged.")
edit(
    "cross_entropy",
    "sign",
    {"log_totals - chosen": "chosen - log_totals"},
    "this is the mean log-probability. The loss is its negative.",
)
edit(
    "cross_entropy",
    "not_shifted",
    {" - logits.data.max(axis=1, keepdims=True)": ""},
    "the logits go into exp as they are, and large ones overflow.",
)
edit(
    "cross_entropy",
    "one_shift",
    {"max(axis=1, keepdims=True)": "max()"},
    "a row far below the rest of the batch is not finite. Each row needs a shift by its own maximum.",
)
edit(
    "cross_entropy",
    "probability_first",
    {"(log_totals - chosen).sum()": "-(chosen - log_totals).exp().log().sum()"},
    "the loss is not finite when the label's logit is far below another. Look for an exp that overflows or gives 0.",
)
edit(
    "cross_entropy",
    "totals_cut_off",
    {"lowered.exp().sum(axis=1).log()": "Tensor(np.log(np.exp(lowered.data).sum(axis=1)))"},
    "no gradient flows through the rows' totals. Are they computed from .data?",
    cost=0.5,
)
edit(
    "cross_entropy",
    "all_in_numpy",
    {"(log_totals - chosen).sum() / N": "Tensor(np.mean(log_totals.data - chosen.data))"},
    "the loss has the right value, but the logits get no gradient. A Tensor made from .data has no edges.",
    cost=0.8,
)


@mistake(
    "cross_entropy",
    "one rule derived by hand gives the whole gradient. Compose each row's loss of operations.",
    cost=1,
)
def rows_derived_by_hand(logits, labels):
    z = logits.data - np.logaddexp.reduce(logits.data, axis=1, keepdims=True)
    marks = np.eye(z.shape[1])[labels]
    losses = type(logits)(-(z * marks).sum(axis=1), [(logits, lambda dout: dout[:, None] * (np.exp(z) - marks))])
    return losses.sum() / len(z)


@mistake(
    "cross_entropy",
    "the gradient is derived by hand. Compose the loss of operations instead.",
    cost=1,
)
def derived_by_hand(logits, labels):
    z = logits.data - np.logaddexp.reduce(logits.data, axis=1, keepdims=True)
    marks = np.eye(z.shape[1])[labels]
    return type(logits)(-(z * marks).sum() / len(z), [(logits, lambda dout: dout * (np.exp(z) - marks) / len(z))])


edit(
    "lstm_cell",
    "gates_exchanged",
    {"f * c + i * g": "i * c + f * g"},
    "the input gate and the forget gate have changed places.",
)
edit(
    "lstm_cell",
    "old_cell_shown",
    {"c_next.tanh()": "c.tanh()"},
    "the hidden state is made from the old cell state, not the new one.",
)
edit(
    "lstm_cell",
    "cell_not_squashed",
    {"c_next.tanh()": "c_next"},
    "the cell state reaches the output gate without a tanh.",
)
edit(
    "lstm_cell",
    "sigmoid_candidate",
    {"scores[:, 2 * H : 3 * H].tanh()": "_sigmoid(scores[:, 2 * H : 3 * H])"},
    "the candidate goes through a sigmoid. It is not a gate, and takes tanh.",
)
edit("lstm_cell", "no_bias", {" + b": ""}, "the biases are not added.")
edit(
    "lstm_cell",
    "cell_cut_off",
    {"f * c +": "f * c.data +"},
    "no gradient flows back to the old cell state. Is it used through .data?",
)
edit(
    "lstm_cell",
    "results_exchanged",
    {"o * c_next.tanh(), c_next": "c_next, o * c_next.tanh()"},
    "the cell state is returned first. The hidden state comes first.",
)
edit(
    "lstm_cell",
    "sigmoid_too_steep",
    {"(z / 2).tanh()": "z.tanh()"},
    "the gates are the sigmoid of twice their scores. If you make it from tanh, that needs half of z.",
    where="_sigmoid",
)
edit(
    "lstm_cell",
    "sigmoid_overflows",
    {"((z / 2).tanh() + 1) / 2": "(-((-z).exp() + 1).log()).exp()"},
    "a very negative score turns the gradient into NaN, as it does when the sigmoid is made from exp.",
    where="_sigmoid",
)


@mistake(
    "lstm_cell",
    "the gradients of the whole step are derived by hand. Compose the step of operations instead.",
    cost=1,
)
def step_derived_by_hand(x, h, c, Wx, Wh, b):
    blocks = np.split(x.data @ Wx.data + h.data @ Wh.data + b.data, 4, axis=1)
    i, f, _, o = (1 + np.tanh(np.array(blocks) / 2)) / 2
    g = np.tanh(blocks[2])
    c_next = f * c.data + i * g
    shown = np.tanh(c_next)

    def to_cell(dout):
        return dout[1] + dout[0] * o * (1 - shown**2)

    def to_scores(dout):
        cell = to_cell(dout)
        slopes = [i * (1 - i), f * (1 - f), 1 - g**2, o * (1 - o)]
        return np.hstack([cell * g, cell * c.data, cell * i, dout[0] * shown]) * np.hstack(slopes)

    edges = [
        (x, lambda dout: to_scores(dout) @ Wx.data.T),
        (h, lambda dout: to_scores(dout) @ Wh.data.T),
        (c, lambda dout: to_cell(dout) * f),
        (Wx, lambda dout: x.data.T @ to_scores(dout)),
        (Wh, lambda dout: h.data.T @ to_scores(dout)),
        (b, lambda dout: to_scores(dout).sum(axis=0)),
    ]
    both = type(x)([o * shown, c_next], edges)
    return both[0], both[1]
