"""The public tests of homework 1. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest

question = pytest.mark.question
SHAPES = [(7, 3), (1, 4), (6, 1), (200, 12)]
SCALES = [1e-9, 1e9]


def linear_case(rng, N, d):
    """A design matrix, targets with a non-zero mean, and weights that do not fit them."""
    return rng.randn(N, d) + 0.5, 2 * rng.randn(N) + 1, rng.randn(d)


def fitting_case(rng, N, d):
    """Strong diagonal entries keep the condition number low, however the rest falls."""
    X = rng.uniform(-1, 1, (N, d)) + (d + 1) * np.eye(N, d)
    return X, 3 * rng.randn(N) + 2


def narrow_case(rng, N):
    """A column of ones and two features that are nearly the same. The condition number is about 800."""
    Q, _ = np.linalg.qr(np.column_stack([np.ones(N), rng.randn(N, 2)]))
    _, u, v = np.sqrt(N) * Q.T
    X = np.column_stack([np.ones(N), u, u + v / 400])
    return X, X @ rng.uniform(1, 3, 3) + 0.01 * rng.randn(N)


def ridge_case(rng, N, d):
    X, y = fitting_case(rng, N, d)
    X[:, 0] = 1
    return X, y + 5


def curve_case(rng, N, M):
    """Noisy training and validation samples of a random cubic."""
    a, b, c, d = rng.randn(4)
    x_train, x_val = np.linspace(-1, 1, N) + rng.uniform(-0.02, 0.02, N), rng.uniform(-1, 1, M)
    y_train, y_val = (a + x * (b + x * (c + x * d)) + 0.4 * rng.randn(len(x)) for x in (x_train, x_val))
    return x_train, y_train, x_val, y_val


def unscaled(result, scale):
    """Undo the scale of the inputs, so that tiny and huge results are held to the usual number of digits."""
    return {f"the result divided by {scale:g}": np.asarray(result) / np.float64(scale)}


def second_call(function, old, new, *others):
    """Call the function on the old arrays, write the new values into them, and call it again."""
    arrays = [array.copy() for array in old]
    function(*arrays, *others)
    for array, values in zip(arrays, new, strict=True):
        array[...] = values
    return {"the result of a second call, with new values in the same arrays": function(*arrays, *others)}


@question("add_bias")
def test_add_bias_example(check):
    X = np.array([[2.5, 3.0], [4.0, 5.0], [6.0, 7.0]])
    check(lambda hw: hw.add_bias(X), example=[[1, 2.5, 3], [1, 4, 5], [1, 6, 7]])


@question("add_bias")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_add_bias(check, rng, N, d):
    X = rng.randn(N, d)
    check(lambda hw: hw.add_bias(X))


@question("add_bias")
def test_add_bias_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 7, 3)[:1] for _ in range(2))
    check(lambda hw: second_call(hw.add_bias, old, new))


@question("mse_loss")
def test_mse_loss_example(check):
    X, y, w = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), np.array([1.0, 2.0, 2.0]), np.array([0.0, 2.0])
    check(lambda hw: hw.mse_loss(X, y, w), example=5 / 3)


@question("mse_loss")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_mse_loss(check, rng, N, d):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.mse_loss(X, y, w))


@question("mse_loss")
@pytest.mark.parametrize("scale", SCALES)
def test_mse_loss_on_any_scale(check, rng, scale):
    X, y, w = linear_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.mse_loss(X, scale * y, scale * w), scale**2))


@question("mse_loss")
def test_mse_loss_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.mse_loss, old, new))


@question("gaussian_nll")
@pytest.mark.parametrize(("N", "d", "sigma"), [(7, 3, 1.5), (5, 2, 1.0), (1, 4, 0.7), (200, 12, 3.0), (200, 2, 300.0)])
def test_gaussian_nll(check, rng, N, d, sigma):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.gaussian_nll(X, y, w, sigma))


@question("gaussian_nll")
def test_gaussian_nll_of_an_outlier(check, rng):
    X, y, w = linear_case(rng, 6, 2)
    y[2] += 300
    check(lambda hw: hw.gaussian_nll(X, y, w, 0.8))


@question("gaussian_nll")
def test_gaussian_nll_with_a_tiny_sigma(check, rng):
    X, y, w = linear_case(rng, 6, 2)
    y, w = 1e-7 * y, 1e-7 * w
    check(lambda hw: hw.gaussian_nll(X, y, w, 1e-5))


@question("gaussian_nll")
def test_gaussian_nll_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.gaussian_nll, old, new, 1.5))


@question("fit_closed_form")
def test_fit_closed_form_example(check):
    X, y = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), np.array([1.0, 2.0, 2.0])
    check(lambda hw: hw.fit_closed_form(X, y), example=[7 / 6, 1 / 2], exact_dtype=True)


@question("fit_closed_form")
@pytest.mark.parametrize(("N", "d"), [(9, 3), (4, 4), (6, 1), (200, 12)])
def test_fit_closed_form(check, rng, N, d):
    X, y = fitting_case(rng, N, d)
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_with_a_small_feature(check, rng):
    X, y = fitting_case(rng, 10, 3)
    X[:, 2] *= 0.02
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_with_similar_features(check, rng):
    X, y = narrow_case(rng, 8)
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_when_every_feature_is_small(check, rng):
    X, y = fitting_case(rng, 7, 3)
    check(lambda hw: hw.fit_closed_form(1e-6 * X, 1e-6 * y), exact_dtype=True)


@question("fit_closed_form")
@pytest.mark.parametrize("scale", SCALES)
def test_fit_closed_form_on_any_scale(check, rng, scale):
    X, y = fitting_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.fit_closed_form(X, scale * y), scale))


@question("fit_closed_form")
def test_fit_closed_form_keeps_nothing_between_calls(check, rng):
    old, new = (fitting_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.fit_closed_form, old, new))


@question("mse_gradient")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_mse_gradient(check, rng, N, d):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.mse_gradient(X, y, w))


@question("mse_gradient")
def test_mse_gradient_when_large(check, rng):
    X, y, w = linear_case(rng, 6, 3)
    y, w = 1e6 * y, 1e6 * w
    check(lambda hw: {"the gradient in millions": np.asarray(hw.mse_gradient(X, y, w)) / 1e6})


@question("mse_gradient")
def test_mse_gradient_when_small(check, rng):
    X, y, w = linear_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.mse_gradient(X, 1e-9 * y, 1e-9 * w), 1e-9))


@question("mse_gradient")
def test_mse_gradient_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.mse_gradient, old, new))


@question("gradient_descent")
@pytest.mark.parametrize(
    ("N", "d", "lr", "steps"),
    [(7, 3, 0.05, 1), (7, 3, 0.05, 4), (5, 2, 0.1, 0), (9, 2, 1e-4, 300), (200, 12, 0.02, 20)],
)
def test_gradient_descent(check, rng, N, d, lr, steps):
    X, y, w0 = linear_case(rng, N, d)
    check(lambda hw: hw.gradient_descent(X, y, w0, lr, steps))


@question("gradient_descent")
def test_gradient_descent_when_the_loss_grows(check, rng):
    X, y, w0 = linear_case(rng, 6, 1)
    lr = 1.1 / float(np.mean(X**2))  # Each step overshoots, and ends 1.2 times as far from the minimum.
    check(lambda hw: hw.gradient_descent(X, y, w0, lr, 3))


@question("gradient_descent")
def test_gradient_descent_on_a_nearly_flat_loss(check, rng):
    X, y, w0 = linear_case(rng, 6, 2)
    X, y = 1e-5 * X, 1e-5 * y
    check(lambda hw: hw.gradient_descent(X, y, w0, 3e8, 5))


@question("gradient_descent")
def test_gradient_descent_for_many_steps(check, rng):
    X, y, w0 = linear_case(rng, 4, 2)
    check(lambda hw: hw.gradient_descent(X, y, w0, 1e-4, 1200))


@question("gradient_descent")
def test_gradient_descent_with_tiny_steps_on_a_steep_loss(check, rng):
    X, y, w0 = linear_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.gradient_descent(1e3 * X, 1e-6 * y, 1e-9 * w0, 3e-8, 5), 1e-9))


@question("gradient_descent")
def test_gradient_descent_with_large_gradients(check, rng):
    X, y, w0 = linear_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.gradient_descent(X, 1e9 * y, 1e9 * w0, 0.03, 3), 1e9))


@question("gradient_descent")
def test_gradient_descent_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.gradient_descent, old, new, 0.03, 2))


@question("polynomial_features")
def test_polynomial_features_example(check):
    x = np.array([2.0, 0.0, -3.0])
    check(lambda hw: hw.polynomial_features(x, 3), example=[[1, 2, 4, 8], [1, 0, 0, 0], [1, -3, 9, -27]])


@question("polynomial_features")
@pytest.mark.parametrize(("N", "degree"), [(5, 2), (4, 0), (1, 3), (100, 9)])
def test_polynomial_features(check, rng, N, degree):
    x = rng.uniform(-2, 2, N)
    check(lambda hw: hw.polynomial_features(x, degree))


@question("polynomial_features")
def test_polynomial_features_of_large_inputs(check, rng):
    x = rng.uniform(500, 2000, 6) * np.array([1, -1, 1, 1, -1, -1])
    check(lambda hw: hw.polynomial_features(x, 7))


@question("polynomial_features")
def test_polynomial_features_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(7)] for _ in range(2))
    check(lambda hw: second_call(hw.polynomial_features, old, new, 2))


@question("gaussian_basis")
@pytest.mark.parametrize(("N", "M", "width"), [(5, 3, 0.7), (4, 4, 1.0), (1, 2, 2.0), (3, 1, 1.5), (100, 15, 0.4)])
def test_gaussian_basis(check, rng, N, M, width):
    x, centers = rng.uniform(-2, 2, N), rng.uniform(-2, 2, M)
    check(lambda hw: hw.gaussian_basis(x, centers, width))


@question("gaussian_basis")
def test_gaussian_basis_with_narrow_and_repeated_bumps(check, rng):
    x, centers = rng.uniform(-1e-4, 1e-4, 4), rng.uniform(-1e-4, 1e-4, 3)
    centers[-1] = centers[0]
    check(lambda hw: hw.gaussian_basis(x, centers, 5e-5))


@question("gaussian_basis")
def test_gaussian_basis_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(7), rng.randn(6)] for _ in range(2))
    check(lambda hw: second_call(hw.gaussian_basis, old, new, 1.5))


@question("fit_ridge")
@pytest.mark.parametrize(("N", "d", "lam"), [(9, 3, 0.5), (8, 4, 0.0), (3, 6, 0.2), (5, 1, 2.0), (200, 12, 3.0)])
def test_fit_ridge(check, rng, N, d, lam):
    X, y = ridge_case(rng, N, d)
    check(lambda hw: hw.fit_ridge(X, y, lam), exact_dtype=True)


@question("fit_ridge")
def test_fit_ridge_with_small_features_and_a_small_penalty(check, rng):
    X, y = ridge_case(rng, 8, 4)
    X[:, 1:] *= 1e-3
    check(lambda hw: hw.fit_ridge(X, y, 5e-7), exact_dtype=True)


@question("fit_ridge")
@pytest.mark.parametrize("lam", [0.0, 1e-7])
def test_fit_ridge_with_similar_features(check, rng, lam):
    X, y = narrow_case(rng, 8)
    check(lambda hw: hw.fit_ridge(X, y, lam), exact_dtype=True)


@question("fit_ridge")
def test_fit_ridge_with_a_constant_feature(check, rng):
    X, y = ridge_case(rng, 7, 4)
    X[:, 2] = 1
    check(lambda hw: hw.fit_ridge(X, y, 0.4), exact_dtype=True)


@question("fit_ridge")
@pytest.mark.parametrize("scale", SCALES)
def test_fit_ridge_on_any_scale(check, rng, scale):
    X, y = ridge_case(rng, 7, 3)
    check(lambda hw: unscaled(hw.fit_ridge(X, scale * y, 0.3), scale))


@question("fit_ridge")
def test_fit_ridge_keeps_nothing_between_calls(check, rng):
    old, new = (ridge_case(rng, 7, 3) for _ in range(2))
    check(lambda hw: second_call(hw.fit_ridge, old, new, 0.3))


@question("choose_degree")
@pytest.mark.parametrize(
    ("N", "M", "degrees"), [(12, 8, [0, 1, 2, 3, 4, 5]), (10, 7, [5, 1, 3, 2]), (9, 5, [4]), (40, 30, [6, 0, 2, 4])]
)
def test_choose_degree(check, rng, N, M, degrees):
    for _ in range(6):
        data = curve_case(rng, N, M)
        check(lambda hw: hw.choose_degree(*data, degrees))


@question("choose_degree")
def test_choose_degree_fits_with_no_penalty(check, rng):
    """The fitted line is just too steep to beat a constant. Shrink its slope a little, and it wins."""
    x_train, x_val = np.linspace(-0.003, 0.003, 5), rng.uniform(-0.003, 0.003, 4)
    y_train, y_val = 1000 * x_train, 495 * x_val
    check(lambda hw: hw.choose_degree(x_train, y_train, x_val, y_val, [1, 0]))


@question("choose_degree")
def test_choose_degree_with_just_enough_points(check, rng):
    x_train, x_val = np.linspace(-1, 1, 4), rng.uniform(-1, 1, 6)
    y_train, y_val = (x + x**2 + x**3 for x in (x_train, x_val))
    check(lambda hw: hw.choose_degree(x_train, y_train, x_val, y_val, [1, 3, 2]))


@question("choose_degree")
def test_choose_degree_keeps_nothing_between_calls(check, rng):
    x_train, x_val = np.linspace(-1, 1, 7), rng.uniform(-1, 1, 6)
    old, new = ((x_train, sign * x_train, x_val, x_val) for sign in (-1, 1))
    check(lambda hw: second_call(hw.choose_degree, old, new, [0, 1]))
