"""The public tests of homework 2. Run them with `pytest`; you need not read or change this file."""

from copy import deepcopy
from itertools import pairwise

import numpy as np
import pytest

question = pytest.mark.question
LAYERS = [(5, 3, 4), (4, 4, 4), (1, 3, 2), (6, 1, 3), (3, 5, 1), (32, 20, 12)]
NETWORKS = [
    (5, (3, 4)),
    (6, (3, 7, 2)),
    (7, (2, 6, 5, 8, 3)),
    (5, (6, 5, 6, 5)),
    (4, (4, 4, 4, 4)),
    (1, (3, 6, 1)),
    (16, (20, 24, 12, 5)),
]
SCALES = [1e-9, 1e9]


def quarters(rng, *shape):
    """Multiples of 1/4. Their sums and products are exact, so no order of adding can turn a tie."""
    return rng.randint(-8, 9, shape) / 4


def perceptron_case(rng, N, D):
    return quarters(rng, N, D), rng.choice([-1.0, 1.0], N), quarters(rng, D), 0.75


def binary_case(rng, N):
    return rng.uniform(-3, 3, N), rng.permutation(np.arange(1, N + 1) % 2).astype(float)


def class_case(rng, N, C):
    """Logits that stay exact when a row is moved by thousands, and labels."""
    return rng.randint(-96, 97, (N, C)) / 64, rng.randint(C, size=N).astype(np.int64)


def layer_case(rng, N, D_in, D_out):
    """x, W, b and a random upstream gradient."""
    return rng.randn(N, D_in), rng.randn(D_in, D_out), rng.randn(D_out), rng.randn(N, D_out)


def network_case(rng, N, widths):
    """x, weights, biases and a random upstream gradient."""
    weights = [rng.uniform(-2, 2, (m, n)) / m**0.5 for m, n in pairwise(widths)]
    return rng.randn(N, widths[0]), weights, [0.5 * rng.randn(n) for n in widths[1:]], rng.randn(N, widths[-1])


def curved_function(rng, shape):
    """A function whose slope along one entry depends on all the others."""
    a, c = rng.uniform(0.5, 1.5, shape), rng.uniform(0.5, 1.5, shape) / np.prod(shape) ** 0.5

    def f(point):
        if np.shape(point) != shape:
            raise ValueError("f must be given an array of the shape of x")
        point = np.asarray(point)
        return float(np.sum(a * point**3) + np.sum(c * point) ** 2)

    return f


def ripples(point):
    """Ripples so fine that the estimated slope shows which step was used."""
    phase = 1e5 * np.asarray(point)
    return float(np.sum(np.sin(phase) + np.sin(1.7 * phase)) / 1e5)


def unscaled(result, scale):
    """Undo the scale of the inputs, so that tiny and huge results are held to the usual number of digits."""

    def divided(value):
        return [divided(part) for part in value] if isinstance(value, (list, tuple)) else value / np.float64(scale)

    return {f"the result divided by {scale:g}": divided(result)}


def refill(old, new):
    for target, values in zip(old, new, strict=True):
        if isinstance(target, list):
            refill(target, values)
        else:
            target[...] = values


def second_call(function, old, new, *others):
    """Call the function on the old arrays, write the new values into them, and call it again."""
    arguments = deepcopy(old)
    function(*arguments, *others)
    refill(arguments, new)
    return {"the result of a second call, with new values in the same arrays": function(*arguments, *others)}


@question("train_perceptron")
def test_train_perceptron_example(check):
    X, y = np.array([[2.0, 1.0], [1.0, 3.0], [3.0, 0.0]]), np.array([1.0, -1.0, 1.0])
    check(lambda hw: hw.train_perceptron(X, y, np.zeros(2), 0.0, 1.0, 1), example=([1, -2], 0))


@question("train_perceptron")
def test_train_perceptron_counts_a_score_of_zero_as_a_mistake(check):
    X = np.array([[1.0, 2.0, -0.5]])
    for y in (np.array([1.0]), np.array([-1.0])):
        check(lambda hw: hw.train_perceptron(X, y, np.array([2.0, -1.0, 1.0]), 0.5, 0.25, 1))


@question("train_perceptron")
@pytest.mark.parametrize(
    ("N", "D", "lr", "epochs"), [(9, 3, 1.0, 1), (8, 2, 0.5, 4), (5, 3, 0.5, 0), (7, 1, 2.0, 3), (60, 8, 0.25, 20)]
)
def test_train_perceptron(check, rng, N, D, lr, epochs):
    X, y, w0, b0 = perceptron_case(rng, N, D)
    check(lambda hw: hw.train_perceptron(X, y, w0, b0, lr, epochs))


@question("train_perceptron")
def test_train_perceptron_leaves_a_barely_right_example_alone(check):
    X = np.array([[1.0, 2.0]])
    check(lambda hw: hw.train_perceptron(X, np.ones(1), np.zeros(2), 1e-20, 0.5, 1))


@question("train_perceptron")
def test_train_perceptron_keeps_nothing_between_calls(check, rng):
    old, new = (perceptron_case(rng, 5, 3)[:3] for _ in range(2))
    check(lambda hw: second_call(hw.train_perceptron, old, new, 0.75, 0.5, 2))


@question("sigmoid")
def test_sigmoid_example(check):
    z = np.array([-2.0, 0.0, 2.0])
    check(lambda hw: hw.sigmoid(z), example=[0.12, 0.5, 0.88], within=0.005)


@question("sigmoid")
@pytest.mark.parametrize("shape", [(1,), (3, 4), (2, 1, 5), (40, 25)])
def test_sigmoid(check, rng, shape):
    z = rng.uniform(-4, 4, shape)
    check(lambda hw: hw.sigmoid(z))


@question("sigmoid")
@pytest.mark.parametrize("values", [[-1000.0, 1.0], [-1.0, 1000.0], [-1000.0, -40.0, -12.0]])
def test_sigmoid_far_from_zero(check, values):
    z = np.array(values)
    check(lambda hw: hw.sigmoid(z))


@question("sigmoid")
def test_sigmoid_of_a_transposed_array(check, rng):
    z = rng.uniform(-4, 4, (2, 3))
    check(lambda hw: hw.sigmoid(z.T))


@question("sigmoid")
def test_sigmoid_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(5)] for _ in range(2))
    check(lambda hw: second_call(hw.sigmoid, old, new))


@question("binary_cross_entropy")
def test_binary_cross_entropy_example(check):
    logits, targets = np.array([0.0, 2.0]), np.array([1.0, 0.0])
    check(lambda hw: hw.binary_cross_entropy(logits, targets), example=(1.41, [-0.25, 0.44]), within=0.005)


@question("binary_cross_entropy")
@pytest.mark.parametrize("N", [1, 7, 300])
def test_binary_cross_entropy(check, rng, N):
    logits, targets = binary_case(rng, N)
    check(lambda hw: hw.binary_cross_entropy(logits, targets))


@question("binary_cross_entropy")
@pytest.mark.parametrize(("logit", "target"), [(-1000.0, 1.0), (1000.0, 0.0), (1000.0, 1.0), (-1e5, 0.0)])
def test_binary_cross_entropy_of_a_large_logit(check, logit, target):
    logits, targets = np.array([logit, 0.5, -1.25]), np.array([target, 0.0, 1.0])
    check(lambda hw: hw.binary_cross_entropy(logits, targets))


@question("binary_cross_entropy")
def test_binary_cross_entropy_keeps_nothing_between_calls(check, rng):
    old, new = (binary_case(rng, 5) for _ in range(2))
    check(lambda hw: second_call(hw.binary_cross_entropy, old, new))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_example(check):
    logits, labels = np.log([[1.0, 2.0, 5.0]]), np.array([1])
    check(lambda hw: hw.softmax_cross_entropy(logits, labels), example=(np.log(4), [[1 / 8, -6 / 8, 5 / 8]]))


@question("softmax_cross_entropy")
@pytest.mark.parametrize(("N", "C"), [(6, 4), (5, 5), (3, 1), (64, 10)])
def test_softmax_cross_entropy(check, rng, N, C):
    logits, labels = class_case(rng, N, C)
    check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_of_a_confident_mistake(check):
    logits, labels = np.array([[0.0, 1000.0]]), np.array([0])
    check(lambda hw: hw.softmax_cross_entropy(logits, labels), example=(1000, [[-1, 1]]))


@question("softmax_cross_entropy")
@pytest.mark.parametrize("offsets", [(1000, 1000, 1000), (-1e5, 0, 1e5)])
def test_softmax_cross_entropy_of_large_rows(check, rng, offsets):
    logits, labels = class_case(rng, 3, 4)
    logits += np.array(offsets)[:, None]
    check(lambda hw: hw.softmax_cross_entropy(logits, labels))


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_keeps_nothing_between_calls(check, rng):
    old, new = (class_case(rng, 5, 3) for _ in range(2))
    check(lambda hw: second_call(hw.softmax_cross_entropy, old, new))


@question("linear_forward")
def test_linear_forward_example(check):
    x, W, b = np.array([[1.0, 2.0]]), np.array([[1.0, 0.0, -1.0], [2.0, 3.0, 0.0]]), np.array([1.0, 1.0, 0.0])
    check(lambda hw: hw.linear_forward(x, W, b), example=[[6, 7, -1]])


@question("linear_forward")
@pytest.mark.parametrize(("N", "D_in", "D_out"), LAYERS)
def test_linear_forward(check, rng, N, D_in, D_out):
    x, W, b, _ = layer_case(rng, N, D_in, D_out)
    check(lambda hw: hw.linear_forward(x, W, b))


@question("linear_forward")
@pytest.mark.parametrize("scale", SCALES)
def test_linear_forward_on_any_scale(check, rng, scale):
    x, W, b, _ = layer_case(rng, 5, 3, 4)
    check(lambda hw: unscaled(hw.linear_forward(scale * x, W, scale * b), scale))


@question("linear_forward")
def test_linear_forward_keeps_nothing_between_calls(check, rng):
    old, new = (layer_case(rng, 5, 3, 4)[:3] for _ in range(2))
    check(lambda hw: second_call(hw.linear_forward, old, new))


@question("linear_backward")
def test_linear_backward_example(check):
    x, W, dout = np.array([[1.0, 2.0]]), np.array([[1.0, 0.0, -1.0], [2.0, 3.0, 0.0]]), np.array([[1.0, -2.0, 3.0]])
    check(lambda hw: hw.linear_backward(dout, x, W), example=([[-2, -4]], [[1, -2, 3], [2, -4, 6]], [1, -2, 3]))


@question("linear_backward")
@pytest.mark.parametrize(("N", "D_in", "D_out"), LAYERS)
def test_linear_backward(check, rng, N, D_in, D_out):
    x, W, _, dout = layer_case(rng, N, D_in, D_out)
    check(lambda hw: hw.linear_backward(dout, x, W))


@question("linear_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_linear_backward_on_any_scale(check, rng, scale):
    x, W, _, dout = layer_case(rng, 5, 3, 4)
    check(lambda hw: unscaled(hw.linear_backward(scale * dout, x, W), scale))


@question("linear_backward")
def test_linear_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(5, 4), rng.randn(5, 3), rng.randn(3, 4)] for _ in range(2))
    check(lambda hw: second_call(hw.linear_backward, old, new))


@question("relu_backward")
def test_relu_backward_example(check):
    dout, z = np.array([5.0, 6.0, -7.0, 8.0]), np.array([-1.0, 0.0, 2.0, 1e-12])
    check(lambda hw: hw.relu_backward(dout, z), example=[0, 0, -7, 8])


@question("relu_backward")
@pytest.mark.parametrize("shape", [(9,), (3, 5), (2, 1, 6), (40, 25)])
def test_relu_backward(check, rng, shape):
    dout, z = rng.randn(*shape), rng.randn(*shape)
    check(lambda hw: hw.relu_backward(dout, z))


@question("relu_backward")
def test_relu_backward_barely_above_zero(check):
    dout, z = np.array([2.0, -3.0, 4.0]), np.array([1e-20, 1.0, -1e-20])
    check(lambda hw: hw.relu_backward(dout, z))


@question("relu_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_relu_backward_on_any_scale(check, rng, scale):
    dout, z = rng.randn(2, 5, 3)
    check(lambda hw: unscaled(hw.relu_backward(scale * dout, z), scale))


@question("relu_backward")
def test_relu_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(5, 3), rng.randn(5, 3)] for _ in range(2))
    check(lambda hw: second_call(hw.relu_backward, old, new))


@question("numerical_gradient")
def test_numerical_gradient_example(check):
    x = np.array([2.0])
    check(lambda hw: hw.numerical_gradient(lambda v: float(v[0] ** 3), x, 0.1), example=[12.01], exact_dtype=True)


@question("numerical_gradient")
@pytest.mark.parametrize(("shape", "h"), [((4,), 0.5), ((2, 3), 1e-5), ((2, 1, 3), 0.1), ((12, 10), 1e-4)])
def test_numerical_gradient(check, rng, shape, h):
    f, x = curved_function(rng, shape), rng.randn(*shape)
    check(lambda hw: hw.numerical_gradient(f, x, h), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_at_a_transposed_array(check, rng):
    f, x = curved_function(rng, (3, 2)), rng.randn(2, 3)
    check(lambda hw: hw.numerical_gradient(f, x.T, 1e-3), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_with_the_default_step(check):
    x = np.array([0.3, 1e-30, -0.7])
    check(lambda hw: hw.numerical_gradient(ripples, x), exact_dtype=True)


@question("numerical_gradient")
def test_numerical_gradient_with_a_tiny_step(check):
    x = np.array([0.0, 1e-9])
    check(
        lambda hw: hw.numerical_gradient(lambda v: float(np.sum(1e18 * np.asarray(v) ** 3)), x, 1e-9), exact_dtype=True
    )


@question("numerical_gradient")
@pytest.mark.parametrize("scale", SCALES)
def test_numerical_gradient_on_any_scale(check, rng, scale):
    f, x = curved_function(rng, (3,)), rng.uniform(0.5, 2, 3)
    check(lambda hw: unscaled(hw.numerical_gradient(lambda v: scale * f(v), x, 0.01), scale))


def handout_network():
    return np.array([[2.0]]), [np.array([[3.0]]), np.array([[1.5]])], [np.array([-4.0]), np.array([0.0])]


@question("mlp_forward")
def test_mlp_forward_example(check):
    x, weights, biases = handout_network()
    check(lambda hw: hw.mlp_forward(x, weights, biases), example=[[3]])


@question("mlp_forward")
@pytest.mark.parametrize(("N", "widths"), NETWORKS)
def test_mlp_forward(check, rng, N, widths):
    x, weights, biases, _ = network_case(rng, N, widths)
    check(lambda hw: hw.mlp_forward(x, weights, biases))


@question("mlp_forward")
def test_mlp_forward_with_large_activations(check):
    x, weights, biases = handout_network()
    check(lambda hw: hw.mlp_forward(1000 * x, weights, biases))


@question("mlp_forward")
@pytest.mark.parametrize("scale", SCALES)
def test_mlp_forward_on_any_scale(check, rng, scale):
    x, weights, biases, _ = network_case(rng, 5, (3, 6, 4))
    check(lambda hw: unscaled(hw.mlp_forward(scale * x, weights, [scale * b for b in biases]), scale))


@question("mlp_forward")
def test_mlp_forward_when_two_layers_share_their_weights(check, rng):
    x, weights, biases, _ = network_case(rng, 5, (5, 6, 5, 6))
    weights[-1] = weights[0]
    check(lambda hw: hw.mlp_forward(x, weights, biases))


@question("mlp_forward")
def test_mlp_forward_keeps_nothing_between_calls(check, rng):
    old, new = (network_case(rng, 5, (3, 6, 4))[:3] for _ in range(2))
    check(lambda hw: second_call(hw.mlp_forward, old, new))


@question("mlp_backward")
def test_mlp_backward_example(check):
    x, weights, biases = handout_network()
    gradients = ([[-18]], [[[-12]], [[-8]]], [[-6], [-4]])
    check(lambda hw: hw.mlp_backward(np.array([[-4.0]]), x, weights, biases), example=gradients)


@question("mlp_backward")
@pytest.mark.parametrize(("N", "widths"), [*NETWORKS, (3, (4, 7, 6, 8, 5, 7, 9, 6, 8, 7, 5, 6, 2))])
def test_mlp_backward(check, rng, N, widths):
    x, weights, biases, dout = network_case(rng, N, widths)
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
def test_mlp_backward_with_a_unit_at_exactly_zero(check, rng):
    x, weights, biases, dout = network_case(rng, 5, (3, 4, 2))
    weights[0][:, 1] = biases[0][1] = 0
    check(lambda hw: hw.mlp_backward(dout, x, weights, biases))


@question("mlp_backward")
def test_mlp_backward_with_large_activations(check):
    x, weights, biases = handout_network()
    check(lambda hw: hw.mlp_backward(np.array([[-4.0]]), 1000 * x, weights, biases))


@question("mlp_backward")
@pytest.mark.parametrize("scale", SCALES)
def test_mlp_backward_on_any_scale(check, rng, scale):
    x, weights, biases, dout = network_case(rng, 5, (3, 6, 4))
    check(lambda hw: unscaled(hw.mlp_backward(scale * dout, x, weights, biases), scale))


@question("mlp_backward")
def test_mlp_backward_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(5, 4), *network_case(rng, 5, (3, 6, 4))[:3]] for _ in range(2))
    check(lambda hw: second_call(hw.mlp_backward, old, new))


@question("sgd_step")
def test_sgd_step_example(check):
    params, grads = [np.array([[1.0, 2.0]]), np.array([3.0])], [np.array([[10.0, -20.0]]), np.array([5.0])]
    check(lambda hw: hw.sgd_step(params, grads, 0.1), example=[[[0, 4]], [2.5]])


@question("sgd_step")
@pytest.mark.parametrize(
    ("shapes", "lr"),
    [([(4,)], 0.5), ([(3, 4), (4,), (4, 1), (1,)], 0.03), ([(2, 3, 4), (2, 3, 4)], 1.5), ([(30, 20), (20,)], 0.1)],
)
def test_sgd_step(check, rng, shapes, lr):
    params, grads = ([rng.randn(*shape) for shape in shapes] for _ in range(2))
    check(lambda hw: hw.sgd_step(params, grads, lr))


@question("sgd_step")
def test_sgd_step_with_huge_gradients(check, rng):
    params, grads = [rng.randn(2, 3)], [1e4 * rng.randn(2, 3)]
    check(lambda hw: hw.sgd_step(params, grads, 1e-3))


@question("sgd_step")
@pytest.mark.parametrize("scale", SCALES)
def test_sgd_step_on_any_scale(check, rng, scale):
    params, grads = ([scale * rng.randn(3, 4), scale * rng.randn(5)] for _ in range(2))
    check(lambda hw: unscaled(hw.sgd_step(params, grads, 0.5), scale))


@question("sgd_step")
def test_sgd_step_keeps_nothing_between_calls(check, rng):
    old, new = ([[rng.randn(5)], [rng.randn(5)]] for _ in range(2))
    check(lambda hw: second_call(hw.sgd_step, old, new, 0.5))
