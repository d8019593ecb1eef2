"""The public tests of homework 2. Run them with `pytest`; you need not read or change this file."""

from itertools import pairwise, product

import numpy as np
import pytest

from hwkit.testing import SECOND_CALL, call, cases, either, large, size_one, tiny, when

question = pytest.mark.question


def quarters(rng, *shape):
    """Multiples of 1/4. Their sums and products are exact, so no order of adding can turn a tie."""
    return rng.randint(-8, 9, shape) / 4


def signs(rng, shape):
    """As many of 1 as of -1, shuffled."""
    return (-1.0) ** rng.permutation(np.prod(shape)).reshape(shape)


@question("train_perceptron")
def test_train_perceptron_example(check):
    X, y = np.array([[2.0, 1.0], [1.0, 3.0], [3.0, 0.0]]), np.array([1.0, -1.0, 1.0])
    check(lambda hw: hw.train_perceptron(X, y, np.zeros(2), 0.0, 1.0, 1), example=([1, -2], 0))


EPOCHS = when("epochs is not 1", 0.4, {"epochs": [4, 3, 2, 20]}, {"epochs": [2, 20], "lean": 200})


@cases(
    "train_perceptron",
    when("the learning rate is not 1", 0.35, lr=[0.5, 2.0, 0.25, 0.125]),
    EPOCHS,
    when("epochs is 0", 0.1, epochs=0, within=EPOCHS, alone=True),
    when("the inputs are all 0", 0.1, epochs=6, blank=True, within=EPOCHS, alone=True, is_cause=False),
    when("a score is exactly 0", 0.1, margin=0, label=[1.0, -1.0], alone=True),
    when(
        "a score is very near 0",
        0.1,
        {"margin": [2.0**-70, 2.0**-70, -(2.0**-70)], "start": 0},
        {"margin": [2.0**-14, 2.0**-14, -(2.0**-14), -(2.0**-14)]},
        label=[1.0, -1.0],
        alone=True,
    ),
    size_one("N", "D"),
    SECOND_CALL,
    knobs={"N": [9, 6, 12, 60], "D": [3, 6, 2, 8], "lr": 1.0, "epochs": 1},
)
def test_train_perceptron(rng, N, D, lr, epochs, start=1, lean=0, blank=False, margin=None, label=1.0):
    X, y, w0 = quarters(rng, N, D), signs(rng, N), start * quarters(rng, D)
    b0 = 0.75 + 2**-9  # No sum of steps cancels the second term, so no score is 0.
    if lean:  # The weights start so far off that nearly every visit is a mistake.
        X, w0 = y[:, None] * (X + 3), w0 - lean
    if blank:  # Only the bias can learn, and it takes several epochs.
        X, y, b0 = np.zeros((N, D)), -np.ones(N), b0 + 4 * N
    if margin is not None:  # One example, twice.
        X, y = np.tile(X[0] + 3, (2, 1)), np.full(2, label)
        b0 = float(label * margin - X[0] @ w0)
    return call(X, y, w0, b0, lr, epochs)


# For a function of an array of any shape. The shape is the first `axes` numbers of `sizes`.
ANY_SHAPE = {"sizes": [(5, 3, 2), (4, 4, 3, 2), (8, 2), (40, 25)], "axes": 1}
SEVERAL_AXES = when("the array has several axes", 0.3, axes=2)
MANY_AXES = when("the array has more than two axes", 0.1, axes=[3, 4], within=SEVERAL_AXES, alone=True)
TRANSPOSED = when("the array is the transpose of another", 0.1, order="F", within=SEVERAL_AXES, alone=True)
AXES = (
    either(when("the array has one axis", 0.3, axes=1), SEVERAL_AXES),
    MANY_AXES,
    when("an axis has size 1", 0.1, sizes=[(1, 1), (4, 1), (1, 1), (1, 3)], alone=True),
    when("an axis has size 1", 0.1, sizes=[(2, 1, 5), (2, 3, 1, 4)], within=MANY_AXES, alone=True),
    SECOND_CALL,
)


@question("sigmoid")
def test_sigmoid_example(check):
    check(lambda hw: hw.sigmoid(np.array([-2.0, 0.0, 2.0])), example=[0.12, 0.5, 0.88], within=0.005)


NEGATIVE = when("some numbers are negative", 0.5, signed=True)
TAIL = np.array([1000, 800, 720, 100, 45, 20, 12])
SPREAD = (0, 1e-3, -1e-3, 0.5, -1.5, 6, -6, 9, -9, *TAIL, *-TAIL)


@cases(
    "sigmoid",
    *AXES,
    TRANSPOSED,
    when("the array is the transpose of another", 0.1, order="F", within=MANY_AXES, alone=True),
    NEGATIVE,
    when("a number is exactly 0", 0.1, among=(0, 1), alone=True),
    large(among=[TAIL, -TAIL, SPREAD, (-1000, 1), (-1, 1000)], sizes=(23, 2), within=NEGATIVE, cost=0.2),
    knobs=ANY_SHAPE,
)
def test_sigmoid(rng, sizes, axes, order="C", signed=False, among=None):
    shape = sizes[:axes]
    z = rng.uniform(0.01, 4, shape) * (signs(rng, shape) if signed else 1)
    if among is not None:
        z = np.resize(rng.permutation(among), shape) * rng.uniform(0.99, 1, shape)
    return call(np.array(z, order=order))


@question("binary_cross_entropy")
def test_binary_cross_entropy_example(check):
    logits, targets = np.array([0.0, 2.0]), np.array([1.0, 0.0])
    check(lambda hw: hw.binary_cross_entropy(logits, targets), example=(1.41, [-0.25, 0.44]), within=0.005)


@cases(
    "binary_cross_entropy",
    when("a logit is far from 0", 0.3, far=list(product([1000, -1000, 45, -45, 1e5, -1e5, 7, -7], [0, 1])), N=5),
    when("the targets are all the same, or the logits all lie in [0, 1]", 0.1, only=[0.0, 1.0], alone=True),
    size_one("N"),
    SECOND_CALL,
)
def test_binary_cross_entropy(rng, N=[4, 2, 9, 300], far=None, only=None):
    logits, targets = rng.uniform(-3, 3, N), (1 + signs(rng, N)) / 2
    if far:
        logits[N // 2], targets[N // 2] = far
    if only is not None:  # These look like probabilities, and are not.
        logits, targets = np.r_[0.0, rng.rand(4)], np.full(5, only)
    return call(logits, targets)


@question("softmax_cross_entropy")
def test_softmax_cross_entropy_examples(check):
    logits, confident = np.log([[1.0, 2.0, 5.0]]), np.array([[0.0, 1000.0]])
    check(lambda hw: hw.softmax_cross_entropy(logits, np.array([1])), example=(np.log(4), [[1 / 8, -6 / 8, 5 / 8]]))
    check(lambda hw: hw.softmax_cross_entropy(confident, np.array([0])), example=(1000, [[-1, 1]]))


FAR = when("the logits are far from 0", 0.3, offsets=[1000, -1000])
ABSENT = when("a class never occurs", 0.2, absent=True, C=[6, 5], N=[4, 7], alone=True)


@cases(
    "softmax_cross_entropy",
    FAR,
    when(
        "some logits lie far below others",
        0.2,
        {"offsets": 0, "gap": [40, 1000, 1e5]},
        {"offsets": [(1000, 0, -1000, 300), (-1e5, 1e5, 0, 2000)]},
        within=FAR,
        alone=True,
    ),
    ABSENT,
    when("several logits tie", 0.1, ties=True, alone=True),
    size_one("C"),
    when("an axis has size 1", 0.1, N=1, within=ABSENT, alone=True),
    SECOND_CALL,
)
def test_softmax_cross_entropy(rng, N=[6, 5, 7, 64], C=[4, 5, 2, 10], offsets=0, gap=0, absent=False, ties=False):
    """The logits stay exact when a row is moved by thousands, and those of a row all differ."""
    logits = np.array([rng.permutation(193)[:C] - 96 for _ in range(N)]) / 64 + np.resize(offsets, (N, 1))
    labels = rng.permutation(np.resize([3, 1, 3] if absent else np.arange(C), N))
    if gap:  # Another class far above, the label far above, the label far below, another class far below.
        logits[np.arange(4), (labels[:4] + np.array([1, 0, 0, 1])) % C] += gap * np.array([1, 1, -1, -1])
    if ties:
        logits[0], logits[1, [1, -1]] = 0, 2
    return call(logits, labels)


@question("linear_forward")
def test_linear_forward_example(check):
    x, W, b = np.array([[1.0, 2.0]]), np.array([[1.0, 0.0, -1.0], [2.0, 3.0, 0.0]]), np.array([1.0, 1.0, 0.0])
    check(lambda hw: hw.linear_forward(x, W, b), example=[[6, 7, -1]])


# Each layer is (N, D_in, D_out).
LAYERS = [(5, 3, 4), (3, 6, 3), (6, 4, 4), (32, 20, 12)]
THIN_LAYERS = [(1, 3, 2), (6, 1, 3), (3, 5, 1)]
BIASED = when("the biases are not 0", 0.4, bias=1, layer=[*LAYERS, (4, 4, 4)])
SIGNED = when("some numbers are negative", 0.35, signed=True)


@cases(
    "linear_forward",
    BIASED,
    SIGNED,
    when("an axis has size 1", 0.1, layer=THIN_LAYERS, within=BIASED),
    when("the numbers are tiny", 0.1, scale=1e-9, within=BIASED),
    when("the numbers are large", 0.15, scale=1e9, within=BIASED),
    SECOND_CALL,
)
def test_linear_forward(rng, layer=[(4, 3, 4), (3, 5, 3), (5, 5, 5), (9, 2, 9)], bias=0, signed=False, scale=1):
    N, D_in, D_out = layer
    x, W, b = (rng.uniform(0.1, 2, shape) for shape in [(N, D_in), (D_in, D_out), D_out])
    if signed:
        x, W, b = (array * signs(rng, array.shape) for array in (x, W, b))
    return call(scale * x, W, scale * bias * b).divided_by(scale)


@question("linear_backward")
def test_linear_backward_example(check):
    x, W, dout = np.array([[1.0, 2.0]]), np.array([[1.0, 0.0, -1.0], [2.0, 3.0, 0.0]]), np.array([[1.0, -2.0, 3.0]])
    check(lambda hw: hw.linear_backward(dout, x, W), example=([[-2, -4]], [[1, -2, 3], [2, -4, 6]], [1, -2, 3]))


OBLONG = when("W is not square", 0.3, layer=[(5, 3, 4), (3, 6, 3), (4, 4, 2), (32, 20, 12)])


@cases(
    "linear_backward",
    OBLONG,
    when("an axis has size 1", 0.1, layer=THIN_LAYERS, within=OBLONG),
    tiny(scale=1e-9),
    large(scale=1e9),
    SECOND_CALL,
)
def test_linear_backward(rng, layer=[(5, 3, 3), (4, 4, 4), (3, 5, 5), (9, 6, 6)], scale=1):
    N, D_in, D_out = layer
    dout = rng.randn(N, D_out) if D_out > 1 else -rng.uniform(0.1, 2, (N, 1))  # A lone entry of db must not cancel.
    return call(scale * dout, rng.randn(N, D_in), rng.randn(D_in, D_out)).divided_by(scale)


@question("relu_backward")
def test_relu_backward_example(check):
    dout, z = np.array([5.0, 6.0, -7.0, 8.0]), np.array([-1.0, 0.0, 2.0, 1e-12])
    check(lambda hw: hw.relu_backward(dout, z), example=[0, 0, -7, 8])


DOWNHILL = when("some entries of dout are negative", 0.4, signed=True)


@cases(
    "relu_backward",
    *AXES,
    DOWNHILL,
    when("z is exactly 0", 0.1, factors=(0.0, -0.0, 1)),
    when("z is very near 0", 0.1, factors=(1e-20, 1e-20, 1e-20, 1), alone=True),
    tiny(scale=1e-9, within=DOWNHILL),
    large({"scale": [1e9, 100]}, {"factors": (500,)}, within=DOWNHILL),
    knobs=ANY_SHAPE,
)
def test_relu_backward(rng, sizes, axes, signed=False, factors=(1,), scale=1):
    shape = sizes[:axes]
    dout, z = rng.uniform(0.05, 2, shape), rng.uniform(0.05, 3, shape) * signs(rng, shape)
    z.flat[:2] = abs(z.flat[:2]) * [1, -1][: z.size]
    if signed:
        dout *= signs(rng, shape)
        dout.flat[0] = -1.5
    return call(scale * dout, z * np.resize(factors, shape)).divided_by(scale)


@question("numerical_gradient")
def test_numerical_gradient_example(check):
    x = np.array([2.0])
    check(lambda hw: hw.numerical_gradient(lambda v: float(v[0] ** 3), x, 0.1), example=[12.01], exact_dtype=True)


COARSE = when("h is not the usual small step", 0.3, h=[0.5, 0.1, 2.0], is_cause=False)


@cases(
    "numerical_gradient",
    *AXES,
    TRANSPOSED,
    COARSE,
    when("the slope along one entry depends on the others", 0.35, coupling=1),
    when("h is tiny", 0.1, h=0.5, unit=[2e-9, 2.0**-49], within=COARSE, alone=True),
    tiny(scale=1e-9),
    large(scale=1e9),
    knobs=ANY_SHAPE | {"sizes": [(5, 3, 2), (4, 4, 3, 2), (3, 2), (12, 10)], "order": "C"},
    exact_dtype=True,
)
def test_numerical_gradient(rng, sizes, axes, order, h=[1e-3, 5e-4, 1e-6, 1e-4], coupling=0, unit=1, scale=1):
    """`unit` shrinks the point and the step together, and `scale` is the size of the slopes."""
    shape = sizes[:axes]
    a, c = rng.uniform(0.5, 1.5, shape), coupling * rng.uniform(0.5, 1.5, shape) / np.prod(shape) ** 0.5

    def f(point):
        if np.shape(point) != shape:
            raise ValueError("f must be given an array of the shape of x")
        point = np.asarray(point) / unit
        return scale * unit * float(np.sum(a * point**3) + np.sum(c * point) ** 2)

    x = unit * rng.uniform(0.5, 2, shape) * signs(rng, shape)
    return call(f, np.array(x, order=order), unit * h).divided_by(scale)


@cases("numerical_gradient", always=when("h is left out", 0.1, is_cause=False), exact_dtype=True)
def test_numerical_gradient_with_the_default_step(rng):
    def ripples(point):
        """So fine that the estimated slope shows which step was used."""
        phase = 1e5 * np.asarray(point)
        return float(np.sum(np.sin(phase) + np.sin(1.7 * phase)) / 1e5)

    return call(ripples, np.r_[0.0, 1e-30, rng.uniform(-1, 1, 4)])  # Adding h to 1e-30 and taking it off gives 0.


def network(rng, N, widths, off=False, signed=False, last_bias=1, second=None, shared=False, positive=False):
    """x, weights and biases. No unit lies so near 0 that rounding could turn its ReLU.

    With `off`, the first example finds most of a layer's units on and its last ones off, so a gradient has many ways
    through. `second` then holds the second unit of each hidden layer at that value. With `positive`, no sum cancels.
    """
    x = rng.uniform(0.1, 2, (N, widths[0])) - signed
    x[0, 0] = -0.5 if signed else 0.5
    weights = [rng.uniform(*(0.2, 1) if positive else (-2, 2), (m, n)) / m**0.5 for m, n in pairwise(widths)]
    if signed:
        weights[-1][:, 0] = -abs(weights[-1][:, 0])
    else:
        weights[-1] = abs(weights[-1])
    if shared:
        weights[0] = weights[-1]
    a, biases = x, []
    for W in weights[:-1]:
        n = W.shape[1]
        levels = rng.uniform(0.3, 1, n)
        b = np.where(np.arange(n) < 0.75 * (n - 1), levels, -levels) - a[0] @ W if off else levels - (a @ W).min(axis=0)
        while (near := abs(a @ W + b).min(axis=0) < 1e-3).any():  # Each output is stepped over at most once.
            b += 3e-3 * near
        if second is not None:
            W[:, 1], b[1] = 0, second
        a = (a @ W + b).clip(min=0)
        biases.append(b)
    return x, weights, [*biases, last_bias * rng.uniform(0.3, 1, widths[-1]) * np.sign(weights[-1][0])]


NETWORK = {"N": [6, 5, 4, 16], "widths": [(3, 7, 2), (4, 6, 3), (4, 4, 4), (20, 24, 5)]}
NETWORK |= {"off": False, "signed": False, "shared": False, "positive": False}
OFF = when("a ReLU switches some units off", 0.6, off=[True] * 4)
DEEP = [(2, 6, 5, 8, 3), (6, 5, 6, 5), (4, 4, 4, 4, 4), (20, 24, 12, 5)]
DEPTH = when("the number of layers is not 2", 0.4, widths=DEEP, within=OFF)
VERY_DEEP = (4, 7, 6, 8, 5, 7, 9, 6, 8, 7, 5, 6, 2)
NETWORKS = (
    OFF,
    DEPTH,
    when("some inputs or outputs are negative", 0.35, signed=True),
    when("there is only one layer", 0.15, widths=[(3, 4), (4, 3)], within=DEPTH),
    when("there are more than ten layers", 0.1, N=3, widths=VERY_DEEP, within=DEPTH, alone=True),
    when("two layers share their weights", 0.1, widths=(5, 6, 5, 6), shared=True, within=DEPTH, alone=True),
    when(
        "an axis has size 1",
        0.1,
        {"N": 1, "widths": (4, 7, 5, 2)},
        {"N": 1, "widths": (3, 6, 1), "positive": True},
        {"widths": (1, 5, 1, 4, 1), "positive": True, "off": False},
        within=DEPTH,
        alone=True,
    ),
    tiny(scale=1e-9, within=OFF),
    large({"scale": 1e9}, {"gain": 1e6, "positive": True}, within=OFF),
    SECOND_CALL,
)


def handout_network():
    return np.array([[2.0]]), [np.array([[3.0]]), np.array([[1.5]])], [np.array([-4.0]), np.array([0.0])]


@question("mlp_forward")
def test_mlp_forward_example(check):
    check(lambda hw: hw.mlp_forward(*handout_network()), example=[[3]])


@cases("mlp_forward", *NETWORKS, when("the last layer's bias is not 0", 0.3, last_bias=1), knobs=NETWORK)
def test_mlp_forward(rng, last_bias=0, gain=1, scale=1, **net):
    x, weights, biases = network(rng, last_bias=last_bias, **net)
    return call(scale * gain * x, weights, [scale * b for b in biases]).divided_by(scale)


@question("mlp_backward")
def test_mlp_backward_example(check):
    gradients = ([[-18]], [[[-12]], [[-8]]], [[-6], [-4]])
    check(lambda hw: hw.mlp_backward(np.array([[-4.0]]), *handout_network()), example=gradients)


@cases(
    "mlp_backward",
    *NETWORKS,
    when("a ReLU's input is exactly 0", 0.1, second=0, widths=[(3, 6, 2), (3, 6, 5, 2)], within=DEPTH, alone=True),
    when("a ReLU's input is barely above 0", 0.1, second=1e-20, within=OFF, alone=True),
    knobs=NETWORK | {"second": None},
)
def test_mlp_backward(rng, gain=1, scale=1, **net):
    x, weights, biases = network(rng, **net)
    dout = rng.randn(len(x), len(biases[-1]))
    return call(scale * (abs(dout) if net["positive"] else dout), gain * x, weights, biases).divided_by(scale)


@question("sgd_step")
def test_sgd_step_example(check):
    params, grads = [np.array([[1.0, 2.0]]), np.array([3.0])], [np.array([[10.0, -20.0]]), np.array([5.0])]
    check(lambda hw: hw.sgd_step(params, grads, 0.1), example=[[[0, 4]], [2.5]])


RATE = when("the learning rate is not 1", 0.5, lr=[0.5, 0.03, 2.5])
MIXED = when(
    "the arrays differ in shape", 0.4, shapes=[((3, 4), (4,)), ((2, 4, 2, 3), (5,), (2, 3, 4)), ((30, 20), (20,))]
)


@cases(
    "sgd_step",
    RATE,
    MIXED,
    when("there is only one array", 0.1, shapes=[((4,),), ((3, 5),)], alone=True),
    when("an axis has size 1", 0.1, shapes=((4, 3), (3, 1), (1,), (1, 2), (2, 1, 3)), within=MIXED),
    when("a gradient is all 0", 0.1, last=0, alone=True),
    tiny(scale=1e-9, within=RATE),
    large({"scale": 1e9}, {"steep": 1e4, "lr": 1e-4}, within=RATE),
    SECOND_CALL,
    knobs={"shapes": [((4,),) * 2, ((3, 3),) * 3, ((2, 5),) * 2, ((2, 3, 4),) * 2]},
)
def test_sgd_step(rng, shapes, lr=1.0, last=1, steep=1, scale=1):
    params, grads = ([size * rng.randn(*shape) for shape in shapes] for size in (scale, scale * steep))
    grads[-1] *= last
    return call(params, grads, lr).divided_by(scale)
