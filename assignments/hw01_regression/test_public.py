"""The public tests of homework 1. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from hwkit.testing import SECOND_CALL, call, cases, large, long_axis, second_call, size_one, tiny, when

question = pytest.mark.question


def linear(rng, N, d, scale=1):
    """A design matrix, targets, and weights that miss each target by 2.5 to 4 times `scale`, more often from below."""
    X, w = rng.uniform(-1.5, 2.5, (N, d)), rng.randn(d)
    misses = rng.uniform(2.5, 4, N) * np.where(rng.permutation(N) % 3 == 1, -1, 1)
    return X, scale * (X @ w + misses), scale * w


def three_points():
    return np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), np.array([1.0, 2.0, 2.0])


SIZES = {"N": [7, 9, 4, 200], "d": [3, 4, 2, 12]}
FEW = when("there are no more examples than features", 0.15, N=[5, 3], d=[5, 7], alone=True)
SHAPES = (FEW, when("an axis has size 1", 0.1, N=1, d=[3, 1], within=FEW, alone=True), size_one("d"))
SCALES = (tiny(scale=[1e-3, 1e-9]), large(scale=[1e6, 1e9]))


@question("add_bias")
def test_add_bias_example(check):
    X = np.array([[2.5, 3.0], [4.0, 5.0], [6.0, 7.0]])
    check(lambda hw: hw.add_bias(X), example=[[1, 2.5, 3], [1, 4, 5], [1, 6, 7]])


@cases("add_bias", *SHAPES, when("a column is all ones already", 0.15, ones=[0, 2]), SECOND_CALL, knobs=SIZES)
def test_add_bias(rng, N, d, ones=None):
    X = rng.randn(N, d)
    if ones is not None:
        X[:, ones] = 1
    return call(X)


@question("mse_loss")
def test_mse_loss_example(check):
    X, y = three_points()
    check(lambda hw: hw.mse_loss(X, y, np.array([0.0, 2.0])), example=5 / 3)


@cases("mse_loss", *SHAPES, *SCALES, SECOND_CALL, knobs=SIZES)
def test_mse_loss(rng, N, d, scale=1):
    return call(*linear(rng, N, d, scale)).divided_by(scale**2)


@cases(
    "gaussian_nll",
    *SHAPES,
    when(
        "a target lies hundreds of standard deviations away",
        0.2,
        outlier=[375, -420],
        alone=True,
        worded="a target lies many standard deviations away",
    ),
    when("sigma is tiny", 0.1, sigma=[2e-3, 1e-5, 2e-6], alone=True),
    long_axis(N=200, d=[12, 2], sigma=[3.0, 500.0]),
    SECOND_CALL,
)
def test_gaussian_nll(rng, N=[7, 9, 5, 8, 12], d=[3, 4, 2, 2, 5], sigma=[1.5, 0.7, 1.0, 0.3, 20.0], outlier=0):
    X, y, w = linear(rng, N, d, sigma / 2)
    y[rng.randint(N)] += outlier * sigma
    return call(X, y, w, sigma)


def independent(rng, N, d):
    """Features and targets. Strong diagonal entries keep the condition number low, however the rest falls."""
    return rng.uniform(-1, 1, (N, d)) + (d + 1) * np.eye(N, d), 3 * rng.randn(N) + 2


def nearly_dependent(rng, N):
    """A column of ones and two features that are nearly the same. The condition number is about 800."""
    Q, _ = np.linalg.qr(np.column_stack([np.ones(N), rng.randn(N, 2)]))
    _, u, v = np.sqrt(N) * Q.T
    X = np.column_stack([np.ones(N), u, u + v / 400])
    return X, X @ rng.uniform(1, 3, 3) + 0.01 * rng.randn(N)


@question("fit_closed_form")
def test_fit_closed_form_example(check):
    X, y = three_points()
    check(lambda hw: hw.fit_closed_form(X, y), example=[7 / 6, 1 / 2], exact_dtype=True)


SQUARE = when("there are as many examples as features", 0.1, N=[4, 5], d=[4, 5], alone=True)


@cases(
    "fit_closed_form",
    when(
        "a feature is small, or nearly repeats another",
        0.2,
        {"unit": 1, "shrink": [0.02, 0.005]},
        {"unit": 1, "similar": True, "N": [8, 11]},
        {"unit": 1e-6},
    ),
    SQUARE,
    when("an axis has size 1", 0.1, N=1, d=1, within=SQUARE, alone=True),
    size_one("d"),
    *SCALES,
    SECOND_CALL,
    knobs=SIZES,
    exact_dtype=True,
)
def test_fit_closed_form(rng, N, d, unit=30, shrink=1, similar=False, scale=1):
    X, y = nearly_dependent(rng, N) if similar else independent(rng, N, d)
    X[:, d // 2] *= shrink
    return call(unit * X, unit * scale * y).divided_by(scale)


@cases("mse_gradient", *SHAPES, *SCALES, SECOND_CALL, knobs=SIZES)
def test_mse_gradient(rng, N, d, scale=1):
    return call(*linear(rng, N, d, scale)).divided_by(scale)


STARTED = when("the starting weights are not 0", 0.4, start=1)
CREEPING = when(
    "the steps or the gradients are tiny",
    0.2,
    {"lr": 1e-4, "steps": 300},
    {"lr": 5e-4, "steps": 300, "scale": 1e-4},
    {"unit": 1e-5, "steps": 5},
    {"unit": 1e3, "steps": 5, "scale": 1e-9},
    within=STARTED,
    alone=True,
)
# Without these, an answer that ignores w0 could also stop early at no further cost.
CREEPING_FROM_ZERO = when(
    CREEPING.condition.text,
    CREEPING.condition.cost,
    {"lr": 1e-4, "steps": 300},
    {"lr": 1e-8, "steps": 300, "N": 7, "d": 3},
    {"unit": 1e-5, "steps": 5},
    {"unit": 1e3, "steps": 5, "scale": 1e-9},
    alone=True,
)
MANY_STEPS = when(
    "there are over a thousand steps",
    0.1,
    {"N": 4, "d": 2, "steps": [1500]},
    within=CREEPING_FROM_ZERO,
    alone=True,
    worded="there are very many steps",
)


@cases(
    "gradient_descent",
    STARTED,
    CREEPING,
    CREEPING_FROM_ZERO,
    MANY_STEPS,
    when("steps is 0", 0.1, steps=0, within=STARTED, alone=True),
    when("the rate is so high that the loss grows", 0.15, lr=[1.1, 1.5], steps=[3, 4]),
    *SHAPES,
    large(scale=1e9),
    SECOND_CALL,
    knobs=SIZES,
)
def test_gradient_descent(rng, N, d, lr=[0.03, 0.02, 0.07, 0.01], steps=[2, 5, 1, 20], start=0, unit=1, scale=1):
    """`unit` makes the loss flat or steep, and the rate makes up for it. `scale` is the size of the weights."""
    X, y, _ = linear(rng, N, d, scale)
    if lr > 1:  # With orthogonal features of this size, every step overshoots in every direction.
        X = np.sqrt(N) * np.linalg.qr(X)[0]
    w0 = scale * rng.randn(d) if start else np.zeros(d)
    return call(unit * X, unit * y, w0, lr / unit**2, steps).divided_by(scale)


@question("polynomial_features")
def test_polynomial_features_example(check):
    x = np.array([2.0, 0.0, -3.0])
    check(lambda hw: hw.polynomial_features(x, 3), example=[[1, 2, 4, 8], [1, 0, 0, 0], [1, -3, 9, -27]])


NEGATIVE = when("some inputs are negative", 0.3, sign=-1)


@cases(
    "polynomial_features",
    NEGATIVE,
    when("an input is 0", 0.15, zero=True),
    when("the degree is 0", 0.1, degree=0),
    size_one("N"),
    large(scale=1000, degree=[7, 8], within=NEGATIVE),
    SECOND_CALL,
)
def test_polynomial_features(rng, N=[5, 4, 7, 100], degree=[2, 3, 1, 9], sign=1, zero=False, scale=1):
    x = scale * rng.uniform(0.2, 2, N)
    x[::2] *= sign
    if zero:
        x[1] = 0
    return call(x, degree)


UNSORTED = when("the centres are not in increasing order", 0.2, unsorted=True)


@cases(
    "gaussian_basis",
    UNSORTED,
    when("a centre is repeated", 0.1, repeat=True, within=UNSORTED),
    when("the bumps are very narrow", 0.1, scale=[1e-4, 1e-6]),
    size_one("N", "M"),
    SECOND_CALL,
    knobs={"N": [5, 4, 3, 6, 100], "M": [3, 4, 5, 2, 15], "width": [0.7, 1.7, 1.0, 2.5, 0.3]},
)
def test_gaussian_basis(rng, N, M, width, unsorted=False, repeat=False, scale=1):
    x, centers = rng.uniform(-2, 2, N), np.roll(np.sort(rng.uniform(-2, 2, M)), int(unsorted))
    if repeat:
        centers[-1] = centers[0]
    return call(scale * x, scale * centers, scale * width)


BIASED = when(
    "the best bias is not 0", 0.4, offset=[5, -7, 6, 5], worded="the features or the targets do not have mean 0"
)
DEPENDENT = when(
    "the columns are linearly dependent", 0.2, {"N": [3, 4], "d": [6, 7]}, {"copy": 1}, within=BIASED, alone=True
)


@cases(
    "fit_ridge",
    BIASED,
    DEPENDENT,
    when("a feature is constant", 0.1, N=[7, 9], d=4, copy=0, within=DEPENDENT, alone=True),
    when(
        "lam is 0 or tiny",
        0.15,
        {"lam": 0.0},
        {"lam": [0.0, 1e-7, 3e-7], "similar": True},
        {"lam": 5e-7, "shrink": 1e-3},
        within=BIASED,
        alone=True,
    ),
    when("the bias is the only weight", 0.1, d=1, within=BIASED, alone=True),
    tiny(scale=1e-9, within=BIASED),
    large(scale=1e9, within=BIASED),
    SECOND_CALL,
    knobs=SIZES,
    exact_dtype=True,
)
def test_fit_ridge(rng, N, d, lam=[0.5, 0.1, 50.0, 3.0], offset=0, copy=None, similar=False, shrink=1, scale=1):
    X, y = nearly_dependent(rng, N) if similar else independent(rng, N, d)
    X, y = (shrink * X, y + offset) if offset else (X - X.mean(axis=0), y - y.mean())
    X[:, 0] = 1
    if copy is not None:
        X[:, 2] = X[:, copy]
    return call(X, scale * y, lam).divided_by(scale)


def curves(rng, best, N=12, M=8, top=5, decoy=False, scale=1):
    """Training and validation data that agree in their terms up to degree `best`, and disagree in those above.

    Chebyshev's polynomials are orthogonal at these inputs, so that degree wins by a wide margin.
    """
    x_train, x_val = (np.cos(np.pi * (rng.permutation(n) + 0.5) / n) for n in (N, M))
    above = (np.arange(top + 1) - best).clip(min=0)
    terms = rng.uniform(0.8, 1, top + 1) * rng.choice([-1, 1], top + 1) * 0.1**above
    held_out = terms * np.where(above, -3, 1)
    if decoy:  # A line does worse than a constant.
        terms[1], held_out[1] = 0.3, 0
    y_train, y_val = chebval(x_train, terms) + 1e-3 * rng.randn(N), chebval(x_val, held_out) + 1e-3 * rng.randn(M)
    return x_train, scale * y_train, x_val, scale * y_val


LISTED = when(
    "the candidates are not 0, 1, 2, ... in order",
    0.4,
    {"degrees": (5, 1, 3, 2), "best": (3,)},
    {"degrees": (6, 0, 4, 2), "best": (2, 4)},
    {"degrees": (1, 3, 4, 6), "best": (3, 4)},
    {"degrees": (0, 5, 1), "best": (3,)},
    {"degrees": (6, 2, 4, 1, 3), "best": (2, 3, 4)},
)
AT_AN_END = when("the first or the last candidate wins", 0.15, best=[(0,), (5,)])


@cases(
    "choose_degree",
    LISTED,
    when("there is only one candidate", 0.1, degrees=[(4,), (3,)], within=LISTED, alone=True),
    AT_AN_END,
    when("there are just enough points for the fit", 0.1, N=6, best=(5,), within=AT_AN_END, alone=True),
    when("the error rises before it falls", 0.25, decoy=True, best=(3, 4)),
    tiny(scale=1e-4),
    large(scale=1e6),
    knobs={"N": [12, 10, 9, 40], "M": [8, 10, 12, 30], "decoy": False, "scale": 1},
)
def test_choose_degree(rng, degrees=(0, 1, 2, 3, 4, 5), best=[(1, 2), (3, 4), (2, 3), (1, 4)], **data):
    return call(*curves(rng, rng.choice(best), top=max(degrees), **data), list(degrees))


CLOSE = when("the best candidates come close to each other", 0.25, is_cause=False)


@cases("choose_degree", always=CLOSE)
def test_choose_degree_of_noisy_cubics(check, rng, N=[10, 9, 12, 35], M=[4, 9, 8, 25]):
    for _ in range(12):
        cubic = rng.randn(4)
        x_train, x_val = np.linspace(-1, 1, N) + rng.uniform(-0.02, 0.02, N), rng.uniform(-1, 1, M)
        y_train, y_val = (np.polyval(cubic, x) + 0.4 * rng.randn(len(x)) for x in (x_train, x_val))
        check(lambda hw: hw.choose_degree(x_train, y_train, x_val, y_val, [0, 1, 2, 3, 4, 5]))


@cases("choose_degree", always=CLOSE)
def test_choose_degree_fits_with_no_penalty(rng, N=[5, 6]):
    """The fitted line is just too steep to beat a constant. Shrink its slope a little, and it wins."""
    x_train, x_val = np.linspace(-0.003, 0.003, N), rng.uniform(-0.003, 0.003, N - 1)
    return call(x_train, 1000 * x_train, x_val, 495 * x_val, [0, 1])


@cases("choose_degree", always=SECOND_CALL)
def test_choose_degree_again(check, rng, winners=[(1, 4), (2, 3), (2, 4)]):
    old, new = (curves(rng, best) for best in winners)
    check(lambda hw: second_call(hw.choose_degree, old, new, [0, 1, 2, 3, 4, 5]))
