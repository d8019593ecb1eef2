"""The hidden tests of homework 2."""

from itertools import pairwise

import numpy as np
import pytest
from test_public import (
    SCALES,
    binary_case,
    class_case,
    curved_function,
    layer_case,
    perceptron_case,
    quarters,
    ripples,
    second_call,
    unscaled,
)

question = pytest.mark.question
LAYERS = [(6, 4, 3), (5, 5, 5), (3, 6, 3), (1, 4, 5), (7, 1, 2), (4, 3, 1), (30, 18, 11)]
NETWORKS = [
    (6, (4, 3)),
    (5, (4, 8, 3)),
    (9, (3, 7, 4, 6, 2)),
    (4, (5, 7, 5, 7)),
    (5, (5, 5, 5, 5, 5)),
    (1, (4, 7, 5, 2)),
    (2, (3, 6, 8, 5, 7, 9, 6, 8, 5, 7, 6, 8, 4)),
    (15, (18, 22, 13, 6)),
]


def network_case(rng, N, widths, zero_units=False):
    """x, weights, biases and a random upstream gradient.

    For the first example, the biases put most of a layer's units above 0 and its last ones below, so a
    gradient has many ways through. No output lies so near 0 that rounding could turn a ReLU. `zero_units`
    then holds the second unit of each hidden layer at exactly 0.
    """
    x = rng.randn(N, widths[0])
    x.flat[:2] = -rng.uniform(0.5, 1.5), rng.uniform(0.5, 1.5)
    a, weights, biases = x, [], []
    for k, (m, n) in enumerate(pairwise(widths)):
        W = rng.uniform(-2, 2, (m, n)) / m**0.5
        signs = np.where(np.arange(n) < 0.75 * (n - 1), 1, -1)
        b = signs * rng.uniform(0.3, 1, n) - a[0] @ W
        while (near := np.abs(a @ W + b).min(axis=0) < 1e-3).any():  # Each output is stepped over at most once.
            b += 3e-3 * near
        if zero_units and k < len(widths) - 2:
            W[:, 1] = b[1] = 0
        z = a @ W + b
        a = np.maximum(z, 0)
        weights.append(W)
        biases.append(b)
    return x, weights, biases, rng.randn(N, widths[-1])


def narrow_case(rng):
    """Layers of width 1. All is positive: a lone number that cancels to nearly 0 would leave no room for rounding."""
    widths = (1, 5, 1, 4, 1)
    weights = [rng.uniform(0.2, 1, shape) for shape in pairwise(widths)]
    return rng.uniform(0.2, 1, (6, 1)), weights, [rng.uniform(0.2, 1, n) for n in widths[1:]], rng.rand(6, 1)


@question("train_perceptron")
@pytest.mark.parametrize(
    ("N", "D", "lr", "epochs"), [(12, 4, 0.5, 1), (6, 6, 2.0, 3), (7, 2, 1.0, 0), (9, 1, 0.25, 5), (50, 7, 0.125, 20)]
)
def test_train_perceptron(check, rng, N, D, lr, epochs):
    X, y, w0, b0 = perceptron_case(rng, N, D)
    check(lambda hw: hw.train_perceptron(X, y, w0, b0, lr, epochs))


@question("train_perceptron")
@pytest.mark.parametrize("label", [-1.0, 1.0])
def test_train_perceptron_at_and_beside_a_tie(check, rng, label):
    X, y, w0 = quarters(rng, 1, 3) + 3, np.array([label]), quarters(rng, 3)
    for margin in (0, 2**-14, -(2**-14)):
        b0 = float(margin - X[0] @ w0)
        check(lambda hw: hw.train_perceptron(X, y, w0, b0, 0.5, 1))


@question("train_perceptron")
def test_train_perceptron_updates_at_once_and_in_order(check, rng):
    X = np.arange(1, 9)[:, None] * (quarters(rng, 3) + 3)  # Whichever is visited first settles all the rest.
    check(lambda hw: hw.train_perceptron(X, np.ones(8), np.zeros(3), 0.0, 0.5, 2))


@question("train_perceptron")
def test_train_perceptron_when_every_visit_is_a_mistake(check, rng):
    y = np.array([1.0, -1.0, 1.0, 1.0, -1.0])
    X, w0 = y[:, None] * (quarters(rng, 5, 2) + 3), quarters(rng, 2) - 200
    for epochs in (0, 1, 2, 20):
        check(lambda hw: hw.train_perceptron(X, y, w0, -1.5, 0.25, epochs))


@question("train_perceptron")
def test_train_perceptron_when_only_the_bias_can_learn(check, rng):
    w0 = quarters(rng, 2)
    check(lambda hw: hw.train_perceptron(np.zeros((3, 2)), -np.ones(3), w0, 5.0, 0.5, 6))


@question("train_perceptron")
@pytest.mark.parametrize("label", [-1.0, 1.0])
def test_train_perceptron_when_barely_right(check, rng, label):
    X, y = quarters(rng, 2, 3) + 3, np.full(2, label)
    check(lambda hw: hw.train_perceptron(X, y, np.zeros(3), label * 2.0**-70, 0.5, 2))


@question("train_perceptron")
def test_train_perceptron_keeps_nothing_between_calls(check, rng):
    old, new = (perceptron_case(rng, 6, 4)[:3] for _ in range(2))
    check(lambda hw: second_call(hw.train_perceptron, old, new, 0.75, 0.5, 2))


@question("sigmoid")
@pytest.mark.parametrize("shape", [(1,), (8,), (4, 1), (3, 2, 5), (2, 3, 1, 4), (35, 24)])
def test_sigmoid(check, rng, shape):
    z = rng.uniform(-4, 4, shape)
    check(lambda hw: hw.sigmoid(z))


@question("sigmoid")
def test_sigmoid_on_every_scale_at_once(check, rng):
    sizes = np.array([0, 1e-3, 0.5, 1.5, 6, 9, 20, 100, 720, 1000])
    z = rng.permutation(np.r_[sizes, -sizes]).reshape(4, 5)
    check(lambda hw: hw.sigmoid(z))


@question("sigmoid")
@pytest.mark.parametrize("sign", [-1, 1])
def test_sigmoid_of_one_tail(check, rng, sign):
    z = sign * np.array([1000, rng.uniform(750, 1000), rng.uniform(30, 60), rng.uniform(11, 13)])
    check(lambda hw: hw.sigmoid(z))


@question("sigmoid")
def test_sigmoid_of_a_transposed_array(check, rng):
    z = rng.uniform(-4, 4, (3, 2, 5))
    check(lambda hw: hw.sigmoid(z.T))


@question("sigmoid")
def test_sigmoid_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(6)] for _ in range(2))
    check(lambda hw: second_call(hw.sigmoid, old, new))


@question("binary_cross_entropy")
@pytest.mark.parametrize("N", [1, 2, 9, 250])
def test_binary_cross_entropy(check, rng, N):
    logits, targets = binary_case(rng, N)
    check(lambda hw: hw.binary_cross_entropy(logits, targets))


@question("binary_cross_entropy")
@pytest.mark.parametrize("target", [0.0, 1.0])
def test_binary_cross_entropy_of_one_class(check, rng, target):
    logits = np.r_[0.0, rng.uniform(0, 1, 4)]  # They look like probabilities, and are not.
    check(lambda hw: hw.binary_cross_entropy(logits, np.full(5, target)))


@question("binary_cross_entropy")
@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("target", [0.0, 1.0])
def test_binary_cross_entropy_of_a_large_logit(check, rng, sign, target):
    for size in (7, 45, 1000, 1e5):
        logits, targets = binary_case(rng, 5)
        logits[2], targets[2] = sign * size, target
        check(lambda hw: hw.binary_cross_entropy(logits, targets))


@question("binary_cross_entropy")
def test_binary_cross_entropy_keeps_nothing_between_calls(check, rng):
    old, new = (binary_case(rng, 6) for _ in range(2))
    check(lambda hw: second_call(hw.binary_cross_entropy, old, new))


@question("softmax_cross_entropy")
@pytest.mark.parametrize(("N", "C"), [(7, 3), (4, 4), (1, 5), (6, 2), (4, 1), (60, 9)])
def test_softmax_cross_entropy(check, rng, N, C):
    logits, labels = class_case(rng, N, C)
    check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_with_absent_classes_and_tied_logits(check, rng):
    logits, labels = class_case(rng, 4, 6)[0], np.array([3, 1, 3, 3])
    logits[0], logits[1, [1, 4]] = 0, 2
    check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_with_wide_gaps(check, rng):
    for gap in (40, 1000, 1e5):
        logits, labels = class_case(rng, 5, 3)[0], np.array([0, 2, 1, 1, 2])
        logits[[0, 1, 2, 3], [1, 2, 1, 0]] += gap * np.array([1, 1, -1, -1])
        check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_of_large_rows(check, rng):
    for offsets in ([-1000, -1000, -1000, -1000], [1000, 0, -1000, 300], [-1e5, 1e5, 0, 2000]):
        logits, labels = class_case(rng, 4, 5)
        logits += np.array(offsets)[:, None]
        check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_keeps_nothing_between_calls(check, rng):
    old, new = (class_case(rng, 6, 4) for _ in range(2))
    check(lambda hw: second_call(hw.softmax_cross_entropy, old, new))


@question("linear_forward")
@pytest.mark.parametrize(("N", "D_in", "D_out"), LAYERS)
def test_linear_forward(check, rng, N, D_in, D_out):
    x, W, b, _ = layer_case(rng, N, D_in, D_out)
    check(lambda hw: hw.linear_forward(x, W, b))


@question("linear_forward")
@pytest.mark.parametrize("scale", SCALES)
def test_linear_forward_on_any_scale(check, rng, scale):
    x, W, b, _ = layer_case(rng, 6, 4, 3)
    check(lambda hw: unscaled(hw.linear_forward(scale * x, W, scale * b), scale))


@question("linear_forward")
def test_linear_forward_keeps_nothing_between_calls(check, rng):
    old, new = (layer_case(rng, 6, 4, 3)[:3] for _ in range(2))
    check(lambda hw: second_call(hw.linear_forward, old, new))


@question("linear_backward")
@pytest.mark.parametrize(("N", "D_in", "D_out"), LAYERS)
def test_linear_backward(check, rng, N, D_in, D_out):
    x, W, _, dout = layer_case(rng, N, D_in, D_out)
    if D_out == 1:
        dout = -np.abs(dout)  # Keeps the lone entry of db from cancelling.
    check(lambda hw: hw.linear_backward(dout, x, W))


@question("linear_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_linear_backward_on_any_scale(check, rng, scale):
    x, W, _, dout = layer_case(rng, 6, 4, 3)
    check(lambda hw: unscaled(hw.linear_backward(scale * dout, x, W), scale))


@question("linear_backward")
def test_linear_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(6, 3), rng.randn(6, 4), rng.randn(4, 3)] for _ in range(2))
    check(lambda hw: second_call(hw.linear_backward, old, new))


@question("relu_backward")
@pytest.mark.parametrize("shape", [(1,), (11,), (5, 1), (4, 4), (2, 3, 1, 5), (35, 24)])
def test_relu_backward(check, rng, shape):
    dout, z = rng.randn(*shape), rng.randn(*shape)
    check(lambda hw: hw.relu_backward(dout, z))


@question("relu_backward")
def test_relu_backward_at_and_beside_zero(check, rng):
    z = np.tile([-500, -1e-20, -0.0, 0.0, 1e-20, 0.5, 500], (3, 1))
    dout = rng.uniform(0.5, 2, z.shape) * np.array([[1], [-1], [100]])
    check(lambda hw: hw.relu_backward(dout, z))


@question("relu_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_relu_backward_on_any_scale(check, rng, scale):
    dout, z = rng.randn(2, 6, 4)
    check(lambda hw: unscaled(hw.relu_backward(scale * dout, z), scale))


@question("relu_backward")
def test_relu_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(6, 4), rng.randn(6, 4)] for _ in range(2))
    check(lambda hw: second_call(hw.relu_backward, old, new))


@question("numerical_gradient")
@pytest.mark.parametrize(
    ("shape", "h"), [((5,), 0.4), ((1,), 2.0), ((3, 3), 0.05), ((4, 1), 1e-6), ((2, 3, 1, 4), 0.2), ((11, 9), 1e-4)]
)
def test_numerical_gradient(check, rng, shape, h):
    f, x = curved_function(rng, shape), rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)
    check(lambda hw: hw.numerical_gradient(f, x, h), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_at_a_transposed_array(check, rng):
    f, x = curved_function(rng, (4, 3)), rng.randn(3, 4)
    check(lambda hw: hw.numerical_gradient(f, x.T, 0.01), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_with_the_default_step(check, rng):
    x = np.r_[0.0, 1e-30, rng.uniform(-1, 1, 4)]  # Adding h to 1e-30 and taking it off again gives 0.
    check(lambda hw: hw.numerical_gradient(ripples, x), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_with_a_tiny_step(check, rng):
    h = 2.0**-50
    f, x = curved_function(rng, (4,)), h * rng.uniform(0.5, 2, 4)
    check(lambda hw: hw.numerical_gradient(lambda v: h * f(np.asarray(v) / h), x, h), exact_dtype=True)


@question("numerical_gradient")
@pytest.mark.parametrize("scale", SCALES)
def test_numerical_gradient_on_any_scale(check, rng, scale):
    f, x = curved_function(rng, (4,)), rng.uniform(0.5, 2, 4)
    check(lambda hw: unscaled(hw.numerical_gradient(lambda v: scale * f(v), x, 0.01), scale))


@question("mlp_forward")
@pytest.mark.parametrize(("N", "widths"), NETWORKS)
def test_mlp_forward(check, rng, N, widths):
    x, weights, biases, _ = network_case(rng, N, widths)
    check(lambda hw: hw.mlp_forward(x, weights, biases))


@question("mlp_forward")
def test_mlp_forward_with_narrow_layers(check, rng):
    x, weights, biases, _ = narrow_case(rng)
    check(lambda hw: hw.mlp_forward(x, weights, biases))


@question("mlp_forward")
def test_mlp_forward_with_large_activations(check, rng):
    x, weights, biases, _ = narrow_case(rng)
    check(lambda hw: hw.mlp_forward(1e6 * x, weights, biases))


@question("mlp_forward")
@pytest.mark.parametrize("scale", SCALES)
def test_mlp_forward_on_any_scale(check, rng, scale):
    x, weights, biases, _ = network_case(rng, 6, (4, 6, 3))
    check(lambda hw: unscaled(hw.mlp_forward(scale * x, weights, [scale * b for b in biases]), scale))


@question("mlp_forward")
def test_mlp_forward_when_two_layers_share_their_weights(check, rng):
    x, weights, biases, _ = network_case(rng, 6, (5, 6, 5, 6))
    weights[-1] = weights[0]
    check(lambda hw: hw.mlp_forward(x, weights, biases))


@question("mlp_forward")
def test_mlp_forward_keeps_nothing_between_calls(check, rng):
    old, new = (network_case(rng, 6, (4, 6, 3))[:3] for _ in range(2))
    check(lambda hw: second_call(hw.mlp_forward, old, new))


@question("mlp_backward")
def test_mlp_backward_with_narrow_layers(check, rng):
    x, weights, biases, dout = narrow_case(rng)
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
@pytest.mark.parametrize(("N", "widths"), NETWORKS)
def test_mlp_backward(check, rng, N, widths):
    x, weights, biases, dout = network_case(rng, N, widths)
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
def test_mlp_backward_with_units_at_exactly_zero(check, rng):
    x, weights, biases, dout = network_case(rng, 7, (3, 6, 5, 2), zero_units=True)
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
def test_mlp_backward_with_units_barely_on(check, rng):
    x, weights, biases, dout = network_case(rng, 7, (3, 6, 2), zero_units=True)
    biases[0][1] = 1e-20
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
def test_mlp_backward_with_large_activations(check, rng):
    x, weights, biases, dout = narrow_case(rng)
    check(lambda hw: hw.mlp_backward(dout, 1e6 * x, weights, biases))


@question("mlp_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_mlp_backward_on_any_scale(check, rng, scale):
    x, weights, biases, dout = network_case(rng, 6, (4, 6, 3))
    check(lambda hw: unscaled(hw.mlp_backward(scale * dout, x, weights, biases), scale))


@question("mlp_backward")
def test_mlp_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(6, 3), *network_case(rng, 6, (4, 6, 3))[:3]] for _ in range(2))
    check(lambda hw: second_call(hw.mlp_backward, old, new))


@question("sgd_step")
@pytest.mark.parametrize(
    ("shapes", "lr"),
    [
        ([(3, 5)], 0.2),
        ([(4, 3), (3,), (3, 1), (1,), (1, 2)], 0.05),
        ([(3, 3), (3, 3), (3, 3)], 2.5),
        ([(2, 4, 1, 3), (5,)], 1.0),
        ([(28, 19), (19,)], 0.1),
    ],
)
def test_sgd_step(check, rng, shapes, lr):
    params, grads = ([rng.randn(*shape) for shape in shapes] for _ in range(2))
    check(lambda hw: hw.sgd_step(params, grads, lr))


@question("sgd_step")
def test_sgd_step_with_huge_and_zero_gradients(check, rng):
    params, grads = [rng.randn(3, 4), rng.randn(4)], [1e4 * rng.randn(3, 4), np.zeros(4)]
    check(lambda hw: hw.sgd_step(params, grads, 1e-4))


@question("sgd_step")
@pytest.mark.parametrize("scale", SCALES)
def test_sgd_step_on_any_scale(check, rng, scale):
    params, grads = ([scale * rng.randn(4, 3), scale * rng.randn(6)] for _ in range(2))
    check(lambda hw: unscaled(hw.sgd_step(params, grads, 0.5), scale))


@question("sgd_step")
def test_sgd_step_keeps_nothing_between_calls(check, rng):
    old, new = ([[rng.randn(6)], [rng.randn(6)]] for _ in range(2))
    check(lambda hw: second_call(hw.sgd_step, old, new, 0.5))
