"""Right answers to homework 11 written in other ways, model-written."""

from collections import Counter

import numpy as np

from autograder.catalog import alternative, reference


def lifted(self, other):
    return other if isinstance(other, type(self)) else type(self)(other)


def inside(position, shape):
    """The position in an array of this shape that broadcasting copies to `position`."""
    return tuple(i % size for i, size in zip(position[len(position) - len(shape) :], shape))


def mapped(function, *arrays):
    return np.reshape([function(*numbers) for numbers in zip(*map(np.ravel, arrays))], np.shape(arrays[0]))


@alternative("unbroadcast")
def unbroadcast_by_loops(grad, shape):
    total = np.zeros(shape)
    for position in np.ndindex(np.shape(grad)):
        total[inside(position, shape)] += grad[position]
    return total


@alternative("unbroadcast")
def unbroadcast_axis_by_axis(grad, shape):
    while grad.ndim > len(shape):
        grad = grad.sum(0)
    for axis, size in enumerate(shape):
        if grad.shape[axis] != size:
            grad = grad.sum(axis, keepdims=True)
    return grad


@alternative("unbroadcast")
def unbroadcast_in_one_sum(grad, shape):
    padded = (1,) * (grad.ndim - len(shape)) + shape
    return grad.sum(tuple(np.flatnonzero(np.array(padded) == 1))).reshape(shape)


@alternative("Tensor.__add__")
def add_by_loops(self, other):
    other = lifted(self, other)
    edges = [(x, lambda dout, x=x: unbroadcast_by_loops(dout, x.shape)) for x in (other, self)]
    return type(self)(mapped(np.add, *np.broadcast_arrays(self.data, other.data)), edges)


@alternative("Tensor.__add__")
def add_with_no_edge_to_a_constant(self, other):
    is_tensor = isinstance(other, type(self))
    result = type(self)(self.data + (other.data if is_tensor else other))
    for x in [self, other] if is_tensor else [self]:
        result.edges.append([x, lambda dout, x=x: unbroadcast_axis_by_axis(dout, x.shape)])
    return result


@alternative("Tensor.__mul__")
def multiply_by_loops(self, other):
    other = lifted(self, other)
    a, b = np.broadcast_arrays(self.data, other.data)
    edges = [
        (self, lambda dout: unbroadcast_by_loops(mapped(np.multiply, dout, b), self.shape)),
        (other, lambda dout: unbroadcast_by_loops(mapped(np.multiply, dout, a), other.shape)),
    ]
    return type(self)(mapped(np.multiply, a, b), edges)


@alternative("Tensor.__mul__")
def multiply_with_one_rule_maker(self, other):
    def edge(parent, factor):
        return parent, lambda dout: reference.unbroadcast(factor.data * dout, parent.shape)

    other = lifted(self, other)
    return type(self)(self.data * other.data, (edge(other, self), edge(self, other)))


@alternative("Tensor.__matmul__")
def matmul_by_loops(self, other):
    other = lifted(self, other)
    a, b = self.data, other.data
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])

    def terms():
        for *stack, n, m in np.ndindex(shape):
            left, right = inside(stack, a.shape[:-2]), inside(stack, b.shape[:-2])
            for k in range(a.shape[-1]):
                yield (*stack, n, m), (*left, n, k), (*right, k, m)

    def gradients(dout):
        da, db = np.zeros(a.shape), np.zeros(b.shape)
        for at, left, right in terms():
            da[left] += dout[at] * b[right]
            db[right] += dout[at] * a[left]
        return da, db

    product = np.zeros(shape)
    for at, left, right in terms():
        product[at] += a[left] * b[right]
    return type(self)(product, [(self, lambda dout: gradients(dout)[0]), (other, lambda dout: gradients(dout)[1])])


@alternative("Tensor.__matmul__")
def matmul_by_einsum(self, other):
    other = lifted(self, other)
    edges = [
        (self, lambda g: reference.unbroadcast(np.einsum("...nm,...km->...nk", g, other.data), self.shape)),
        (other, lambda g: reference.unbroadcast(np.einsum("...nm,...nk->...km", g, self.data), other.shape)),
    ]
    return type(self)(np.einsum("...nk,...km->...nm", self.data, other.data), edges)


@alternative("Tensor.exp")
def exp_by_loops(self):
    return type(self)(
        mapped(np.exp, self.data), [(self, lambda dout: mapped(lambda g, x: g * np.exp(x), dout, self.data))]
    )


@alternative("Tensor.exp")
def exp_from_its_result(self):
    result = type(self)(np.e**self.data)
    result.edges = [(self, lambda dout: result.data * dout)]
    return result


@alternative("Tensor.log")
def log_by_loops(self):
    return type(self)(mapped(np.log, self.data), [(self, lambda dout: mapped(np.divide, dout, self.data))])


@alternative("Tensor.log")
def log_from_its_result(self):
    value = np.log2(self.data) * np.log(2)
    return type(self)(value, [(self, lambda dout: dout * np.exp(-value))])


@alternative("Tensor.tanh")
def tanh_by_loops(self):
    def rule(dout):
        return mapped(lambda g, x: g / np.cosh(x) ** 2, dout, self.data)

    return type(self)(mapped(np.tanh, self.data), [(self, rule)])


@alternative("Tensor.tanh")
def tanh_from_a_safe_exponential(self):
    e = np.exp(-2 * abs(self.data))
    return type(self)(np.sign(self.data) * (1 - e) / (1 + e), [(self, lambda dout: 4 * e / (1 + e) ** 2 * dout)])


@alternative("Tensor.sum")
def sum_by_loops(self, axis=None, keepdims=False):
    count = self.data.ndim
    axes = range(count) if axis is None else np.atleast_1d(axis) % count
    kept = [1 if k in axes else size for k, size in enumerate(self.shape)]

    def rule(dout):
        share, dout = np.zeros(self.shape), np.reshape(dout, kept)
        for position in np.ndindex(self.shape):
            share[position] = dout[inside(position, kept)]
        return share

    shape = [size for k, size in enumerate(kept) if keepdims or k not in axes]
    return type(self)(unbroadcast_by_loops(self.data, kept).reshape(shape), [(self, rule)])


@alternative("Tensor.sum")
def sum_by_expanding(self, axis=None, keepdims=False):
    def rule(dout):
        return np.ones_like(self.data) * (dout if keepdims or axis is None else np.expand_dims(dout, axis))

    return type(self)(np.sum(self.data, axis, keepdims=keepdims), [(self, rule)])


@alternative("Tensor.reshape")
def reshape_by_loops(self, shape):
    def refilled(values, shape):
        filled = np.empty(np.size(values)).reshape(shape)
        for position, value in zip(np.ndindex(filled.shape), np.ravel(values)):
            filled[position] = value
        return filled

    return type(self)(refilled(self.data, shape), [(self, lambda dout: refilled(dout, self.shape))])


@alternative("Tensor.reshape")
def reshape_a_copy(self, shape):
    old = self.shape
    return type(self)(self.data.flatten().reshape(shape), [(self, lambda dout: dout.flatten().reshape(old))])


@alternative("Tensor.__getitem__")
def index_by_loops(self, index):
    picked = np.arange(self.data.size).reshape(self.shape)[index]

    def rule(dout):
        share = np.zeros(self.data.size)
        for position, value in zip(np.ravel(picked), np.ravel(dout)):
            share[position] += value
        return share.reshape(self.shape)

    return type(self)(self.data.ravel()[picked], [(self, rule)])


@alternative("Tensor.__getitem__")
def index_by_counting(self, index):
    picked = np.ravel(np.arange(self.data.size).reshape(self.shape)[index])

    def rule(dout):
        return np.bincount(picked, np.ravel(dout), self.data.size).reshape(self.shape)

    return type(self)(self.data[index].copy(), [(self, rule)])


@alternative("topological_order")
def order_by_counting_uses(root):
    uses, waiting = Counter(), [root]
    while waiting:
        for parent in waiting.pop().parents:
            uses[parent] += 1
            waiting += [parent] * (uses[parent] == 1)
    order = [root]
    for tensor in order:
        for parent in tensor.parents:
            uses[parent] -= 1
            if not uses[parent]:
                order.append(parent)
    return order[::-1]


@alternative("topological_order")
def order_by_loops(root):
    order, path = [], [root]
    while path:
        missing = [parent for parent in path[-1].parents if parent not in order]
        if missing:
            path.append(missing[0])
        else:
            order.append(path.pop())
    return order


@alternative("Tensor.backward")
def backward_by_loops(self):
    order = order_by_loops(self)
    for tensor in order:
        tensor.grad = None
    self.grad = np.array(1.0)
    while order:
        tensor = order.pop()
        for parent, rule in tensor.edges:
            share = rule(tensor.grad)
            parent.grad = share if parent.grad is None else parent.grad + share


@alternative("Tensor.backward")
def backward_by_gathering(self):
    shares = {id(self): [1.0]}
    for tensor in order_by_counting_uses(self)[::-1]:
        tensor.grad = np.sum(shares.pop(id(tensor)), axis=0)
        for parent, rule in tensor.edges:
            shares.setdefault(id(parent), []).append(rule(tensor.grad))


@alternative("cross_entropy")
def cross_entropy_by_loops(logits, labels):
    total = 0
    for n, label in enumerate(labels):
        row = logits[n] - max(logits.data[n])
        total = total + sum(row[k].exp() for k in range(row.shape[0])).log() - row[label]
    return total / len(labels)


@alternative("cross_entropy")
def cross_entropy_by_one_hot(logits, labels):
    N, C = logits.shape
    z = logits - logits[np.arange(N), logits.data.argmax(1)].reshape((N, 1))
    return (-np.eye(C)[labels] / N * (z - z.exp().sum(-1, keepdims=True).log())).sum()


@alternative("cross_entropy")
def cross_entropy_with_a_log_softmax_operation(logits, labels):
    z = logits.data - np.logaddexp.reduce(logits.data, axis=1, keepdims=True)
    log_probs = type(logits)(z, [(logits, lambda dout: dout - np.exp(z) * dout.sum(axis=1, keepdims=True))])
    return -log_probs[np.arange(len(z)), labels].sum() / len(z)


def own_sigmoid(z):
    value = np.exp(-np.logaddexp(0, -z.data))
    return type(z)(value, [(z, lambda dout: dout * value * (1 - value))])


@alternative("lstm_cell")
def lstm_with_a_sigmoid_operation(x, h, c, Wx, Wh, b):
    z = (b + h @ Wh + x @ Wx).reshape((c.shape[0], 4, -1))
    gates = own_sigmoid(z)
    c = gates[:, 0] * z[:, 2].tanh() + gates[:, 1] * c
    return [c.tanh() * gates[:, 3], c]


@alternative("lstm_cell")
def lstm_by_loops(x, h, c, Wx, Wh, b):
    H, blocks = c.shape[1], []
    for k in range(4):
        columns = slice(k * H, (k + 1) * H)
        z = x @ Wx[:, columns] + h @ Wh[:, columns] + b[columns]
        blocks.append(z.tanh() if k == 2 else 0.5 + 0.5 * (0.5 * z).tanh())
    i, f, g, o = blocks
    cell = i * g + c * f
    return cell.tanh() * o, cell
