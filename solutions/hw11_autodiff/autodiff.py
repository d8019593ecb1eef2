"""Homework 11: automatic differentiation.

L is a loss, a single number. The gradient of an array is the gradient of L with respect to it, and has its
shape. Arrays hold finite float64 numbers unless a docstring says otherwise. Any axis may have size 1, and none
is empty. A single number has shape (). No function changes its arguments.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Labels = NDArray[np.integer]
Shape = tuple[int, ...]
Rule = Callable[[Array], Array]


def unbroadcast(grad: Array, shape: Shape) -> Array:
    """Turn the gradient of a broadcast array into the gradient of the array that it was made from.

    Args:
        grad: The gradient of ``np.broadcast_to(x, grad.shape)``, for some array x.
        shape: The shape of x. Broadcasting may have added axes in front, stretched axes of size 1, done
            both, or done nothing. It may be ().

    Returns:
        The gradient of x, of exactly that shape.
    """
    # BEGIN SOLUTION
    added = tuple(range(np.ndim(grad) - len(shape)))
    aligned = np.sum(grad, axis=added)  # Its axes now line up with those of x.
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return np.sum(aligned, axis=stretched, keepdims=True)
    # END SOLUTION


class Tensor:
    """An array that remembers how it was computed.

    An *operation* returns a new Tensor, with an edge to each Tensor that it was computed from. It works out
    no gradient yet, and changes no operand.

    Attributes:
        data: The value, a float64 array of any shape, () included.
        edges: A list of pairs (parent, rule), in any order. A *leaf* has none. The parent is the operand
            itself, not a copy. The rule is a function. It takes ``dout``, the gradient of this tensor, and
            returns the share of the parent's gradient that comes along this edge, in the parent's shape.
            It may be called at any later time, and more than once. It changes nothing, not even ``dout``,
            but it may return ``dout`` itself or a read-only view.
        grad: None, until a backward pass puts the gradient of this tensor here.

    Tensors are compared by identity, so they can be members of a set and keys of a dict.
    """

    __array_ufunc__ = None  # With this, numpy leaves `array * tensor` to the methods below.
    __iter__ = None  # Without this, Python would loop over a tensor by indexing it.

    def __init__(self, data: Any, edges: "Iterable[tuple[Tensor, Rule]]" = ()) -> None:
        self.data: Array = np.asarray(data, dtype=np.float64)
        self.edges = list(edges)
        self.grad: Array | None = None

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def parents(self) -> "list[Tensor]":
        """One for each edge, so the parents of x * x are [x, x]."""
        return [parent for parent, _ in self.edges]

    def __add__(self, other: "Tensor | Array | float") -> "Tensor":
        """The operation ``self + other``, element by element. Either operand, or both, may be broadcast.

        Args:
            other: A Tensor, even self, or a constant: a number or a numpy array. ``as_tensor`` makes a constant a leaf.
        """
        # BEGIN SOLUTION
        a, b = self, as_tensor(other)

        def to_a(dout: Array) -> Array:
            return unbroadcast(dout, a.shape)

        def to_b(dout: Array) -> Array:
            return unbroadcast(dout, b.shape)

        return Tensor(a.data + b.data, [(a, to_a), (b, to_b)])
        # END SOLUTION

    def __mul__(self, other: "Tensor | Array | float") -> "Tensor":
        """The operation ``self * other``, element by element. Either operand, or both, may be broadcast.

        Args:
            other: A Tensor, even self, or a constant: a number or a numpy array. Either operand may hold zeros.
        """
        # BEGIN SOLUTION
        a, b = self, as_tensor(other)

        def to_a(dout: Array) -> Array:
            return unbroadcast(dout * b.data, a.shape)  # Multiply first: each copy of a met another part of b.

        def to_b(dout: Array) -> Array:
            return unbroadcast(dout * a.data, b.shape)

        return Tensor(a.data * b.data, [(a, to_a), (b, to_b)])
        # END SOLUTION

    def __matmul__(self, other: "Tensor | Array") -> "Tensor":
        """The operation ``self @ other``: the product of two matrices, or of two stacks of matrices.

        self has shape (..., N, K). Both operands have two or more axes. The axes before the last two are
        broadcast against each other, as numpy's ``@`` does.

        Args:
            other: A Tensor or a constant numpy array, shape (..., K, M).

        Returns:
            Shape (..., N, M).
        """
        # BEGIN SOLUTION
        a, b = self, as_tensor(other)

        def to_a(dout: Array) -> Array:
            return unbroadcast(dout @ b.data.swapaxes(-1, -2), a.shape)  # (..., N, M) @ (..., M, K)

        def to_b(dout: Array) -> Array:
            return unbroadcast(a.data.swapaxes(-1, -2) @ dout, b.shape)  # (..., K, N) @ (..., N, M)

        return Tensor(a.data @ b.data, [(a, to_a), (b, to_b)])
        # END SOLUTION

    def exp(self) -> "Tensor":
        """The operation e^x, for each element x. The elements are at most 80, and may be as low as -1000."""
        # BEGIN SOLUTION
        power = np.exp(self.data)
        return Tensor(power, [(self, lambda dout: dout * power)])
        # END SOLUTION

    def log(self) -> "Tensor":
        """The operation ln x, for each element x. The elements are positive, and may be as small as 1e-30."""
        # BEGIN SOLUTION
        return Tensor(np.log(self.data), [(self, lambda dout: dout / self.data)])
        # END SOLUTION

    def tanh(self) -> "Tensor":
        """The operation tanh x, for each element x. Value and gradient are finite even at -1000 and 1000."""
        # BEGIN SOLUTION
        squashed = np.tanh(self.data)
        return Tensor(squashed, [(self, lambda dout: dout * (1 - squashed**2))])
        # END SOLUTION

    def sum(self, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> "Tensor":
        """The operation that adds elements up, as ``np.sum`` does.

        Args:
            axis: The axis to sum over, a tuple of different axes in any order, or None for all of them.
                A negative axis counts from the end.
            keepdims: Whether the summed axes stay in the result, with size 1.
        """
        # BEGIN SOLUTION
        totals = self.data.sum(axis=axis, keepdims=True)  # This shape lines up with that of self.

        def spread(dout: Array) -> Array:
            return np.broadcast_to(np.reshape(dout, totals.shape), self.shape)

        return Tensor(totals if keepdims else totals.squeeze(axis), [(self, spread)])
        # END SOLUTION

    def reshape(self, shape: Shape) -> "Tensor":
        """The operation that puts the same elements, in row-major order, in another shape, as ``np.reshape`` does.

        Args:
            shape: A tuple, which may be (). One of its sizes may be -1, for whatever size is needed.
        """
        # BEGIN SOLUTION
        return Tensor(self.data.reshape(shape), [(self, lambda dout: np.reshape(dout, self.shape))])
        # END SOLUTION

    def __getitem__(self, index: Any) -> "Tensor":
        """The operation ``self[index]``, which picks the elements that numpy would pick from the data.

        Args:
            index: A slice, an integer, None, ``...``, a list or array of integers, a boolean array, or a
                tuple of these. It picks at least one element, and may pick the same element several times.
        """
        # BEGIN SOLUTION

        def scatter(dout: Array) -> Array:
            share = np.zeros(self.shape)
            np.add.at(share, index, dout)  # Unlike +=, this adds once for each time that an element is picked.
            return share

        return Tensor(self.data[index], [(self, scatter)])
        # END SOLUTION

    def backward(self) -> None:
        """Take this tensor, of shape (), as the loss L, and find the gradient of every tensor in its graph.

        Sets ``grad`` on this tensor, on the leaves and on all tensors between. Whatever ``grad`` they held
        before is replaced, not added to. The data and the edges stay as they are, so it can be called again.
        The graph may be any that ``topological_order`` takes, and its rules any that the class describes.
        Give a rule a numpy value, even for shape (): a Python number lacks the methods that it may use.
        """
        # BEGIN SOLUTION
        order = topological_order(self)
        grads = {tensor: np.zeros(tensor.shape) for tensor in order}  # New arrays, so += harms nothing else.
        grads[self] = np.ones(())
        for tensor in reversed(order):
            tensor.grad = grads[tensor]  # Complete, since all that use this tensor have had their turn.
            for parent, rule in tensor.edges:
                grads[parent] += rule(tensor.grad)
        # END SOLUTION

    # The rest of the class is given. It is made of your operations, and so needs no rules.

    def __neg__(self) -> "Tensor":
        return self * -1.0

    def __sub__(self, other: "Tensor | Array | float") -> "Tensor":
        return self + -as_tensor(other)

    def __truediv__(self, constant: Array | float) -> "Tensor":
        """Division by a constant. There is no division by a Tensor."""
        return self * (1 / constant)

    def __radd__(self, constant: Array | float) -> "Tensor":
        return self + constant

    def __rsub__(self, constant: Array | float) -> "Tensor":
        return -self + constant

    def __rmul__(self, constant: Array | float) -> "Tensor":
        return self * constant

    def __rmatmul__(self, constant: Array) -> "Tensor":
        return Tensor(constant) @ self

    def __repr__(self) -> str:
        return f"Tensor({self.data})"


def as_tensor(value: Tensor | Array | float) -> Tensor:
    """A Tensor as it is, and a number or an array as a new leaf. This function is given."""
    return value if isinstance(value, Tensor) else Tensor(value)


def topological_order(root: Tensor) -> list[Tensor]:
    """List the graph of root: root itself, its parents, their parents, and so on to the leaves.

    A tensor may be the parent of several others, or twice of the same one, and different tensors may hold
    equal data. The graph has no cycle. It may be 2,000 tensors deep, which is past Python's limit on recursion,
    and may have millions of paths, which is too many to follow one by one. It can be listed again afterwards.

    Args:
        root: Any tensor. It may be a leaf.

    Returns:
        A list that holds each tensor of the graph once, later than all its parents. So root comes last.
        Every such order is right.
    """
    # BEGIN SOLUTION
    order: list[Tensor] = []
    opened: set[Tensor] = set()
    stack = [(root, False)]  # A tensor, and whether its parents have been listed.
    while stack:
        tensor, is_ready = stack.pop()
        if is_ready:
            order.append(tensor)
        elif tensor not in opened:
            opened.add(tensor)
            stack.append((tensor, True))  # Below its parents, so it comes up again when they are done.
            stack.extend((parent, False) for parent in tensor.parents)
    return order
    # END SOLUTION


def cross_entropy(logits: Tensor, labels: Labels) -> Tensor:
    """The mean, over N examples, of minus the natural logarithm of the softmax probability of the label.

    Compose it of smaller operations, so that ``backward`` finds the gradient of the logits. One operation
    from the logits to the loss, or to the rows' losses, with a rule derived by hand, does not count, even if
    others follow it. Value and gradient are finite and right however large the logits, and however far apart
    within a row or between rows: the row [0, 1000] with label 0 has loss 1000.

    Args:
        logits: Scores before the softmax, shape (N, C).
        labels: A numpy array of integers from 0 to C - 1, shape (N,).

    Returns:
        A Tensor of shape ().
    """
    # BEGIN SOLUTION
    N = len(labels)
    lowered = logits - logits.data.max(axis=1, keepdims=True)  # The loss ignores the shift, so a constant will do.
    log_totals = lowered.exp().sum(axis=1).log()  # (N,)
    chosen = lowered[np.arange(N), labels]  # (N,)
    return (log_totals - chosen).sum() / N
    # END SOLUTION


# BEGIN SOLUTION
def _sigmoid(z: Tensor) -> Tensor:
    """By way of tanh, which cannot overflow."""
    return ((z / 2).tanh() + 1) / 2


# END SOLUTION


def lstm_cell(x: Tensor, h: Tensor, c: Tensor, Wx: Tensor, Wh: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """One step of a long short-term memory, by the handout's equations.

    The 4H columns of Wx, Wh and b are four blocks of H: the input gate i, the forget gate f, the candidate g
    and the output gate o, in that order. Compose the step of smaller operations, so that ``backward`` finds the
    gradients of all six arguments. One operation from Wx to a result, or to both, with a rule derived by hand,
    does not count, even if others follow it. Values and gradients are finite and right however large the input.

    Args:
        x: The input at this step, shape (N, D).
        h: The hidden state before it, shape (N, H).
        c: The cell state before it, shape (N, H).
        Wx: Weights of the input, shape (D, 4H).
        Wh: Weights of the hidden state, shape (H, 4H).
        b: Biases, shape (4H,).

    Returns:
        (h_next, c_next), two Tensors of shape (N, H).
    """
    # BEGIN SOLUTION
    H = h.shape[1]
    scores = x @ Wx + h @ Wh + b  # (N, 4H)
    i = _sigmoid(scores[:, :H])
    f = _sigmoid(scores[:, H : 2 * H])
    g = scores[:, 2 * H : 3 * H].tanh()
    o = _sigmoid(scores[:, 3 * H :])
    c_next = f * c + i * g
    return o * c_next.tanh(), c_next
    # END SOLUTION
