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
    # BEGIN SOLUTION
    w, b = w0, b0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if label * (x @ w + b) <= 0:
                w = w + lr * label * x  # A new array: `+=` would write into the caller's w0.
                b = b + lr * label
    return w, float(b)
    # END SOLUTION


def sigmoid(z: Array) -> Array:
    """The logistic function 1 / (1 + e^-z) of each element.

    The result is finite and right even at z = -1000 and z = 1000, where it rounds to 0 and to 1. An
    overflow warning on the way costs no points.

    Args:
        z: Any shape with one or more axes. It may be the transpose of another array.

    Returns:
        The shape of z.
    """
    # BEGIN SOLUTION
    small = np.exp(-np.abs(z))  # At most 1, so nothing overflows.
    return np.where(z >= 0, 1, small) / (1 + small)
    # END SOLUTION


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
    # BEGIN SOLUTION
    losses = np.logaddexp(0, logits) - targets * logits  # (N,). logaddexp(0, z) is a safe log(1 + e^z).
    dlogits = (sigmoid(logits) - targets) / len(logits)
    return float(losses.mean()), dlogits
    # END SOLUTION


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
    # BEGIN SOLUTION
    N = len(logits)
    rows = np.arange(N)
    shifted = logits - logits.max(axis=1, keepdims=True)  # Each row's largest is now 0.
    totals = np.exp(shifted).sum(axis=1, keepdims=True)  # (N, 1), between 1 and C
    log_probs = shifted - np.log(totals)  # (N, C)
    losses = -log_probs[rows, labels]  # (N,)
    dlogits = np.exp(log_probs)
    dlogits[rows, labels] -= 1
    return float(losses.mean()), dlogits / N
    # END SOLUTION


def linear_forward(x: Array, W: Array, b: Array) -> Array:
    """A fully connected layer, with no activation.

    Args:
        x: Inputs, shape (N, D_in).
        W: Weights, shape (D_in, D_out). W[i, j] joins input i to output j.
        b: Biases, shape (D_out,). b[j] is added to output j of every example.

    Returns:
        Shape (N, D_out).
    """
    # BEGIN SOLUTION
    return x @ W + b
    # END SOLUTION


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
    # BEGIN SOLUTION
    dx = dout @ W.T  # Sums over the outputs that an input feeds.
    dW = x.T @ dout  # Sums over the examples that share a weight.
    db = dout.sum(axis=0)
    return dx, dW, db
    # END SOLUTION


def relu_backward(dout: Array, z: Array) -> Array:
    """The backward pass of the ReLU, max(z, 0) of each element.

    The ReLU's slope is 1 wherever z is above 0, by however little. It is 0 elsewhere, including at z = 0.

    Args:
        dout: The gradient of some loss with respect to the ReLU's output, of the shape of z.
        z: The ReLU's input, any shape with one or more axes.

    Returns:
        The gradient of the same loss with respect to z, of the shape of z.
    """
    # BEGIN SOLUTION
    return np.where(z > 0, dout, 0.0)
    # END SOLUTION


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
    # BEGIN SOLUTION
    gradient = np.empty(x.shape)
    for index in np.ndindex(x.shape):
        step = np.zeros(x.shape)
        step[index] = h
        gradient[index] = (f(x + step) - f(x - step)) / (2 * h)
    return gradient
    # END SOLUTION


def mlp_forward(x: Array, weights: list[Array], biases: list[Array]) -> Array:
    """A multilayer perceptron: L fully connected layers, with a ReLU after each but the last.

    Args:
        x: Inputs, shape (N, D_0).
        weights: L matrices, first layer first, where L is 1 or more. weights[k] has shape (D_k, D_{k+1}).
        biases: L vectors. biases[k] has shape (D_{k+1},).

    Returns:
        The last layer's output, shape (N, D_L).
    """
    # BEGIN SOLUTION
    a = x
    for k in range(len(weights) - 1):
        a = np.maximum(linear_forward(a, weights[k], biases[k]), 0)  # (N, D_k) -> (N, D_{k+1})
    return linear_forward(a, weights[-1], biases[-1])
    # END SOLUTION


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
    # BEGIN SOLUTION
    inputs = [x]  # inputs[k] is what layer k receives, (N, D_k).
    hidden = []  # hidden[k] is what it hands to its ReLU, (N, D_{k+1}).
    for k in range(len(weights) - 1):
        hidden.append(linear_forward(inputs[k], weights[k], biases[k]))
        inputs.append(np.maximum(hidden[k], 0))

    upstream, dweights, dbiases = dout, [], []
    for k in reversed(range(len(weights))):
        upstream, dW, db = linear_backward(upstream, inputs[k], weights[k])  # (N, D_{k+1}) -> (N, D_k)
        dweights.append(dW)
        dbiases.append(db)
        if k > 0:  # No ReLU comes before the first layer.
            upstream = relu_backward(upstream, hidden[k - 1])
    return upstream, dweights[::-1], dbiases[::-1]
    # END SOLUTION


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
    # BEGIN SOLUTION
    return [param - lr * grad for param, grad in zip(params, grads, strict=True)]
    # END SOLUTION
