"""The hidden tests of homework 1."""

import numpy as np
import pytest
from test_public import SCALES, curve_case, fitting_case, linear_case, narrow_case, ridge_case, second_call, unscaled

question = pytest.mark.question
SHAPES = [(9, 4), (1, 3), (8, 1), (5, 5), (3, 7), (150, 10)]


@question("add_bias")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_add_bias(check, rng, N, d):
    X = rng.randn(N, d)
    check(lambda hw: hw.add_bias(X))


@question("add_bias")
def test_add_bias_when_a_column_is_already_ones(check, rng):
    X, _ = ridge_case(rng, 6, 3)
    check(lambda hw: hw.add_bias(X))


@question("add_bias")
def test_add_bias_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 8, 4)[:1] for _ in range(2))
    check(lambda hw: second_call(hw.add_bias, old, new))


@question("mse_loss")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_mse_loss(check, rng, N, d):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.mse_loss(X, y, w))


@question("mse_loss")
def test_mse_loss_when_small(check, rng):
    X, y, w = linear_case(rng, 8, 3)
    y, w = 1e-3 * y, 1e-3 * w
    check(lambda hw: hw.mse_loss(X, y, w))


@question("mse_loss")
@pytest.mark.parametrize("scale", SCALES)
def test_mse_loss_on_any_scale(check, rng, scale):
    X, y, w = linear_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.mse_loss(X, scale * y, scale * w), scale**2))


@question("mse_loss")
def test_mse_loss_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.mse_loss, old, new))


@question("gaussian_nll")
@pytest.mark.parametrize(
    ("N", "d", "sigma"), [(9, 4, 2.5), (1, 3, 1.0), (8, 1, 0.3), (3, 7, 20.0), (150, 10, 4.0), (150, 2, 500.0)]
)
def test_gaussian_nll(check, rng, N, d, sigma):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.gaussian_nll(X, y, w, sigma))


@question("gaussian_nll")
def test_gaussian_nll_of_an_outlier(check, rng):
    X, y, w = linear_case(rng, 7, 3)
    y[rng.randint(7)] -= 500
    check(lambda hw: hw.gaussian_nll(X, y, w, 1.2))


@question("gaussian_nll")
def test_gaussian_nll_can_be_negative(check, rng):
    X, _, w = linear_case(rng, 8, 3)
    y = X @ w + 0.001 * rng.randn(8)
    check(lambda hw: hw.gaussian_nll(X, y, w, 0.002))


@question("gaussian_nll")
def test_gaussian_nll_with_a_tiny_sigma(check, rng):
    X, y, w = linear_case(rng, 7, 3)
    y, w = 1e-7 * y, 1e-7 * w
    check(lambda hw: hw.gaussian_nll(X, y, w, 2e-6))


@question("gaussian_nll")
def test_gaussian_nll_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.gaussian_nll, old, new, 1.5))


@question("fit_closed_form")
@pytest.mark.parametrize(("N", "d"), [(11, 4), (5, 5), (7, 1), (1, 1), (150, 10)])
def test_fit_closed_form(check, rng, N, d):
    X, y = fitting_case(rng, N, d)
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_with_a_small_feature(check, rng):
    X, y = fitting_case(rng, 12, 4)
    X[:, 1] *= 0.005
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_with_similar_features(check, rng):
    X, y = narrow_case(rng, 11)
    check(lambda hw: hw.fit_closed_form(X, y), exact_dtype=True)


@question("fit_closed_form")
def test_fit_closed_form_when_every_feature_is_small(check, rng):
    X, y = fitting_case(rng, 8, 4)
    check(lambda hw: hw.fit_closed_form(1e-6 * X, 1e-6 * y), exact_dtype=True)


@question("fit_closed_form")
@pytest.mark.parametrize("scale", SCALES)
def test_fit_closed_form_on_any_scale(check, rng, scale):
    X, y = fitting_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.fit_closed_form(X, scale * y), scale))


@question("fit_closed_form")
def test_fit_closed_form_keeps_nothing_between_calls(check, rng):
    old, new = (fitting_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.fit_closed_form, old, new))


@question("mse_gradient")
@pytest.mark.parametrize(("N", "d"), SHAPES)
def test_mse_gradient(check, rng, N, d):
    X, y, w = linear_case(rng, N, d)
    check(lambda hw: hw.mse_gradient(X, y, w))


@question("mse_gradient")
def test_mse_gradient_when_large(check, rng):
    X, y, w = linear_case(rng, 8, 4)
    y, w = 1e6 * y, 1e6 * w
    check(lambda hw: {"the gradient in millions": np.asarray(hw.mse_gradient(X, y, w)) / 1e6})


@question("mse_gradient")
def test_mse_gradient_when_small(check, rng):
    X, y, w = linear_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.mse_gradient(X, 1e-9 * y, 1e-9 * w), 1e-9))


@question("mse_gradient")
def test_mse_gradient_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.mse_gradient, old, new))


@question("gradient_descent")
@pytest.mark.parametrize(
    ("N", "d", "lr", "steps"),
    [(9, 4, 0.03, 1), (9, 4, 0.03, 5), (6, 3, 0.1, 0), (1, 2, 0.04, 3), (5, 5, 0.6, 3), (150, 10, 0.01, 20)],
)
def test_gradient_descent(check, rng, N, d, lr, steps):
    X, y, w0 = linear_case(rng, N, d)
    check(lambda hw: hw.gradient_descent(X, y, w0, lr, steps))


@question("gradient_descent")
def test_gradient_descent_never_stops_early(check, rng):
    X, y, w0 = linear_case(rng, 8, 3)
    y, w0 = 1e-4 * y, 1e-4 * w0  # Every step is tiny, yet together they go a long way.
    check(lambda hw: hw.gradient_descent(X, y, w0, 5e-4, 300))


@question("gradient_descent")
def test_gradient_descent_when_the_loss_grows(check, rng):
    X, y, w0 = linear_case(rng, 7, 1)
    lr = 1.1 / float(np.mean(X**2))  # Each step overshoots, and ends 1.2 times as far from the minimum.
    check(lambda hw: hw.gradient_descent(X, y, w0, lr, 4))


@question("gradient_descent")
def test_gradient_descent_on_a_nearly_flat_loss(check, rng):
    X, y, w0 = linear_case(rng, 9, 3)
    X, y = 1e-5 * X, 1e-5 * y
    check(lambda hw: hw.gradient_descent(X, y, w0, 3e8, 5))


@question("gradient_descent")
def test_gradient_descent_for_many_steps(check, rng):
    X, y, w0 = linear_case(rng, 4, 2)
    check(lambda hw: hw.gradient_descent(X, y, w0, 1e-4, 1500))


@question("gradient_descent")
def test_gradient_descent_with_tiny_steps_on_a_steep_loss(check, rng):
    X, y, w0 = linear_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.gradient_descent(1e3 * X, 1e-6 * y, 1e-9 * w0, 3e-8, 5), 1e-9))


@question("gradient_descent")
def test_gradient_descent_with_large_gradients(check, rng):
    X, y, w0 = linear_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.gradient_descent(X, 1e9 * y, 1e9 * w0, 0.03, 3), 1e9))


@question("gradient_descent")
def test_gradient_descent_keeps_nothing_between_calls(check, rng):
    old, new = (linear_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.gradient_descent, old, new, 0.03, 2))


@question("polynomial_features")
@pytest.mark.parametrize(("N", "degree"), [(6, 3), (5, 0), (7, 1), (1, 4), (4, 3), (80, 9)])
def test_polynomial_features(check, rng, N, degree):
    x = rng.uniform(-2, 2, N)
    x[1:3] = np.array([0.0, -1.5])[: N - 1]
    check(lambda hw: hw.polynomial_features(x, degree))


@question("polynomial_features")
def test_polynomial_features_of_large_inputs(check, rng):
    x = rng.uniform(500, 2000, 6) * np.array([1, -1, 1, 1, -1, -1])
    check(lambda hw: hw.polynomial_features(x, 8))


@question("polynomial_features")
def test_polynomial_features_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(8)] for _ in range(2))
    check(lambda hw: second_call(hw.polynomial_features, old, new, 2))


@question("gaussian_basis")
@pytest.mark.parametrize(("N", "M", "width"), [(6, 4, 0.6), (5, 5, 1.7), (1, 3, 1.0), (4, 1, 2.5), (80, 12, 0.3)])
def test_gaussian_basis(check, rng, N, M, width):
    x, centers = rng.uniform(-2, 2, N), rng.uniform(-2, 2, M)
    check(lambda hw: hw.gaussian_basis(x, centers, width))


@question("gaussian_basis")
def test_gaussian_basis_with_narrow_and_repeated_bumps(check, rng):
    x, centers = rng.uniform(-1e-4, 1e-4, 6), rng.uniform(-1e-4, 1e-4, 4)
    centers[-1] = centers[0]
    check(lambda hw: hw.gaussian_basis(x, centers, 7e-5))


@question("gaussian_basis")
def test_gaussian_basis_keeps_nothing_between_calls(check, rng):
    old, new = ([rng.randn(8), rng.randn(6)] for _ in range(2))
    check(lambda hw: second_call(hw.gaussian_basis, old, new, 1.5))


@question("fit_ridge")
@pytest.mark.parametrize(
    ("N", "d", "lam"), [(11, 4, 0.3), (9, 3, 0.0), (4, 7, 0.5), (6, 1, 1.5), (7, 2, 50.0), (150, 10, 2.0)]
)
def test_fit_ridge(check, rng, N, d, lam):
    X, y = ridge_case(rng, N, d)
    check(lambda hw: hw.fit_ridge(X, y, lam), exact_dtype=True)


@question("fit_ridge")
def test_fit_ridge_with_a_repeated_feature(check, rng):
    X, y = ridge_case(rng, 10, 4)
    X[:, 3] = X[:, 1]
    check(lambda hw: hw.fit_ridge(X, y, 0.1), exact_dtype=True)


@question("fit_ridge")
def test_fit_ridge_with_small_features_and_a_small_penalty(check, rng):
    X, y = ridge_case(rng, 9, 5)
    X[:, 1:] *= 1e-3
    check(lambda hw: hw.fit_ridge(X, y, 5e-7), exact_dtype=True)


@question("fit_ridge")
@pytest.mark.parametrize("lam", [0.0, 3e-7])
def test_fit_ridge_with_similar_features(check, rng, lam):
    X, y = narrow_case(rng, 11)
    check(lambda hw: hw.fit_ridge(X, y, lam), exact_dtype=True)


@question("fit_ridge")
def test_fit_ridge_with_a_constant_feature(check, rng):
    X, y = ridge_case(rng, 9, 4)
    X[:, 2] = 1
    check(lambda hw: hw.fit_ridge(X, y, 0.7), exact_dtype=True)


@question("fit_ridge")
@pytest.mark.parametrize("scale", SCALES)
def test_fit_ridge_on_any_scale(check, rng, scale):
    X, y = ridge_case(rng, 8, 4)
    check(lambda hw: unscaled(hw.fit_ridge(X, scale * y, 0.3), scale))


@question("fit_ridge")
def test_fit_ridge_keeps_nothing_between_calls(check, rng):
    old, new = (ridge_case(rng, 8, 4) for _ in range(2))
    check(lambda hw: second_call(hw.fit_ridge, old, new, 0.3))


@question("choose_degree")
@pytest.mark.parametrize(
    ("N", "M", "degrees"),
    [(11, 6, [0, 1, 2, 3, 4, 5]), (10, 4, [6, 2, 4, 1, 3]), (8, 6, [3]), (9, 9, [5, 0]), (35, 25, [1, 5, 2, 6, 3])],
)
def test_choose_degree(check, rng, N, M, degrees):
    cases = [curve_case(rng, N, M) for _ in range(12)]
    check(lambda hw: {f"data set {i}": hw.choose_degree(*data, degrees) for i, data in enumerate(cases)})


@question("choose_degree")
def test_choose_degree_on_any_scale(check, rng):
    cases = [(x, scale * y, x_val, scale * y_val) for scale in (1e-4, 1e6) for x, y, x_val, y_val in
             (curve_case(rng, 12, 8) for _ in range(4))]  # fmt: skip
    check(lambda hw: {f"data set {i}": hw.choose_degree(*data, [6, 0, 1, 3]) for i, data in enumerate(cases)})


@question("choose_degree")
def test_choose_degree_fits_with_no_penalty(check, rng):
    """The fitted line is just too steep to beat a constant. Shrink its slope a little, and it wins."""
    x_train, x_val = np.linspace(-0.003, 0.003, 6), rng.uniform(-0.003, 0.003, 5)
    y_train, y_val = 1000 * x_train, 495 * x_val
    check(lambda hw: hw.choose_degree(x_train, y_train, x_val, y_val, [1, 0]))


@question("choose_degree")
def test_choose_degree_with_just_enough_points(check, rng):
    x_train, x_val = np.linspace(-1, 1, 5), rng.uniform(-1, 1, 6)
    y_train, y_val = (x + x**2 + x**4 for x in (x_train, x_val))
    check(lambda hw: hw.choose_degree(x_train, y_train, x_val, y_val, [1, 4, 2]))


@question("choose_degree")
def test_choose_degree_keeps_nothing_between_calls(check, rng):
    x_train, x_val = np.linspace(-1, 1, 8), rng.uniform(-1, 1, 6)
    old, new = ((x_train, sign * x_train, x_val, x_val) for sign in (-1, 1))
    check(lambda hw: second_call(hw.choose_degree, old, new, [0, 1]))
