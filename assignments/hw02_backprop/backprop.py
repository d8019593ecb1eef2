"""Homework 2: from the perceptron to backpropagation.

N is the number of examples, and each example is a row. A name such as ``dW`` means the gradient of the
loss with respect to W, and has the shape of W. Array arguments are float64 numpy arrays unless a docstring
says otherwise. Any axis may have size 1, and none is empty. No function changes its arguments.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Labels = NDArray[np.integer]


def train_perceptron(X: Array, y: Array, w0: Array, b0: float, lr: float, epochs: int) -> tuple[Array, float]:
    """Run the perceptron learning rule, starting from w0 and b0.

    An epoch visits the examples one at a time, from first to last. An example is a mistake if its label
    times its score, x . w + b, is 0 or less: a score of exactly 0 is a mistake for either label. On a
    mistake, add lr * label * x to w and lr * label to b, before visiting the next example.

    Args:
        X: Inputs, shape (N, D). No line need separate the two classes.
        y: Labels, shape (N,), each -1.0 or 1.0.
        w0: Starting weights, shape (D,).
        b0: Starting bias.
        lr: Learning rate, above 0.
        epochs: The number of passes over the examples, 0 or more.

    Returns:
        (w, b) after the last epoch: shape (D,), and a single number.
    """
    raise NotImplementedError("train_perceptron")


def sigmoid(z: Array) -> Array:
    """The logistic function 1 / (1 + e^-z) of each element.

    The result is finite and right even at z = -1000 and z = 1000, where it rounds to 0 and to 1. An
    overflow warning on the way costs no points.

    Args:
        z: Any shape with one or more axes. It may be the transpose of another array.

    Returns:
        The shape of z.
    """
    raise NotImplementedError("sigmoid")


def binary_cross_entropy(logits: Array, targets: Array) -> tuple[float, Array]:
    """The loss of a two-class model, and its gradient.

    With p = sigmoid(logit) and target t, an example's loss is -(t log p + (1 - t) log(1 - p)), in natural
    logarithms. Both results are finite and right however large the logits: a logit of -1000 with target 1
    has loss 1000.

    Args:
        logits: Scores before the sigmoid, shape (N,).
        targets: Shape (N,), each 0.0 or 1.0.

    Returns:
        (loss, dlogits): the mean of the N losses, a single number, and the gradient of that mean with
        respect to the logits, shape (N,).
    """
    raise NotImplementedError("binary_cross_entropy")


def softmax_cross_entropy(logits: Array, labels: Labels) -> tuple[float, Array]:
    """The loss of a model with C classes, and its gradient.

    An example's loss is minus the natural logarithm of the probability that the softmax of its row gives
    to its label. Both results are finite and right however large the logits, and however far apart within
    a row or between rows: the row [0, 1000] with label 0 has loss 1000.

    Args:
        logits: Scores before the softmax, shape (N, C).
        labels: Integers from 0 to C - 1, shape (N,). A class may occur many times, or never.

    Returns:
        (loss, dlogits): the mean of the N losses, a single number, and the gradient of that mean with
        respect to the logits, shape (N, C).
    """
    raise NotImplementedError("softmax_cross_entropy")


def linear_forward(x: Array, W: Array, b: Array) -> Array:
    """A fully connected layer, with no activation.

    Args:
        x: Inputs, shape (N, D_in).
        W: Weights, shape (D_in, D_out). W[i, j] joins input i to output j.
        b: Biases, shape (D_out,). b[j] is added to output j of every example.

    Returns:
        Shape (N, D_out).
    """
    raise NotImplementedError("linear_forward")


def linear_backward(dout: Array, x: Array, W: Array) -> tuple[Array, Array, Array]:
    """The backward pass of a fully connected layer, with biases and no activation.

    Args:
        dout: The gradient of some loss with respect to the layer's output, shape (N, D_out). If that loss
            is a mean, dout already holds the factor 1 / N.
        x: The forward pass's inputs, shape (N, D_in).
        W: The forward pass's weights, shape (D_in, D_out). W[i, j] joins input i to output j.

    Returns:
        (dx, dW, db): the gradients of the same loss, of shapes (N, D_in), (D_in, D_out) and (D_out,).
    """
    raise NotImplementedError("linear_backward")


def relu_backward(dout: Array, z: Array) -> Array:
    """The backward pass of the ReLU, max(z, 0) of each element.

    The ReLU's slope is 1 wherever z is above 0, by however little. It is 0 elsewhere, including at z = 0.

    Args:
        dout: The gradient of some loss with respect to the ReLU's output, of the shape of z.
        z: The ReLU's input, any shape with one or more axes.

    Returns:
        The gradient of the same loss with respect to z, of the shape of z.
    """
    raise NotImplementedError("relu_backward")


def numerical_gradient(f: Callable[[Array], float], x: Array, h: float = 1e-5) -> Array:
    """Estimate the gradient of f at x by central differences, working in float64 throughout.

    Each entry of the result is (f(above) - f(below)) / (2 h), where ``above`` is x with that one entry
    raised by h, and ``below`` is x with that one entry lowered by h.

    Args:
        f: Takes a float64 array of the shape of x, leaves it unchanged, and returns a single number.
        x: The point, any shape with one or more axes. It may be the transpose of another array.
        h: The step, above 0. Use it as given, even if it is large.

    Returns:
        The shape of x, dtype float64.
    """
    raise NotImplementedError("numerical_gradient")


def mlp_forward(x: Array, weights: list[Array], biases: list[Array]) -> Array:
    """A multilayer perceptron: L fully connected layers, with a ReLU after each but the last.

    Args:
        x: Inputs, shape (N, D_0).
        weights: L matrices, first layer first, where L is 1 or more. weights[k] has shape (D_k, D_{k+1}).
        biases: L vectors. biases[k] has shape (D_{k+1},).

    Returns:
        The last layer's output, shape (N, D_L).
    """
    raise NotImplementedError("mlp_forward")


def mlp_backward(
    dout: Array, x: Array, weights: list[Array], biases: list[Array]
) -> tuple[Array, list[Array], list[Array]]:
    """The backward pass of L fully connected layers, with a ReLU after each but the last.

    As in ``relu_backward``, a ReLU has slope 0 at 0. Recompute what you need of the forward pass: it need
    not have been run first.

    Args:
        dout: The gradient of some loss with respect to the network's output, shape (N, D_L). If that loss
            is a mean, dout already holds the factor 1 / N.
        x: The forward pass's inputs, shape (N, D_0).
        weights: The forward pass's L matrices, where L is 1 or more. Layer k has one of shape (D_k, D_{k+1}).
        biases: The forward pass's L vectors. Layer k has one of shape (D_{k+1},).

    Returns:
        (dx, dweights, dbiases), the gradients of the same loss. dx has the shape of x. The other two are
        lists of L arrays, in the order and of the shapes of ``weights`` and ``biases``.
    """
    raise NotImplementedError("mlp_backward")


def sgd_step(params: list[Array], grads: list[Array], lr: float) -> list[Array]:
    """One step of stochastic gradient descent: move each parameter by lr times its negative gradient.

    Args:
        params: One or more arrays, each of any shape with one or more axes.
        grads: Their gradients, in the same order and of the same shapes.
        lr: Learning rate, above 0.

    Returns:
        A list of the updated arrays, in the same order and of the same shapes. The list ``params`` and
        the arrays in it stay as they were.
    """
    raise NotImplementedError("sgd_step")
