"""Homework 1: linear regression.

N is the number of examples and d the number of features. Array arguments are float64 numpy arrays, and
no function changes its arguments.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def add_bias(X: Array) -> Array:
    """Put a column of ones in front of the features.

    Args:
        X: Features, shape (N, d).

    Returns:
        Shape (N, d + 1). Column 0 is all ones, and the columns of X follow in order.
    """
    # BEGIN SOLUTION
    ones = np.ones((len(X), 1))
    return np.concatenate([ones, X], axis=1)
    # END SOLUTION


def mse_loss(X: Array, y: Array, w: Array) -> float:
    """The mean squared error of a linear model: the mean over the N examples, with no factor of 1/2.

    Args:
        X: Design matrix, shape (N, d), used as given: no column is added.
        y: Targets, shape (N,).
        w: Weights, shape (d,).

    Returns:
        A single number.
    """
    # BEGIN SOLUTION
    residuals = X @ w - y  # (N,)
    return float(np.mean(residuals**2))
    # END SOLUTION


def gaussian_nll(X: Array, y: Array, w: Array, sigma: float) -> float:
    """The negative log-likelihood of the targets, if each is its prediction plus Gaussian noise.

    Use the natural logarithm, keep every constant term, and take the mean over the N examples. The
    result is finite even for a target that lies hundreds of standard deviations from its prediction.

    Args:
        X: Design matrix, shape (N, d), used as given.
        y: Targets, shape (N,).
        w: Weights, shape (d,).
        sigma: The noise's standard deviation, above 0.

    Returns:
        A single number.
    """
    # BEGIN SOLUTION
    # Only the second term depends on w, which is why least squares is maximum likelihood.
    variance = sigma**2
    return float(0.5 * np.log(2 * np.pi * variance) + mse_loss(X, y, w) / (2 * variance))
    # END SOLUTION


def fit_closed_form(X: Array, y: Array) -> Array:
    """The weights of the linear model with the lowest mean squared error.

    Args:
        X: Design matrix, shape (N, d) with N >= d, used as given. It has full column rank and a
            condition number below 1,000.
        y: Targets, shape (N,).

    Returns:
        Shape (d,), dtype float64.
    """
    # BEGIN SOLUTION
    # Solving the normal equations as written is right too, but it squares the condition number.
    # With X = QR they become R w = Q^T y, which does not.
    Q, R = np.linalg.qr(X)  # (N, d), (d, d)
    return np.linalg.solve(R, Q.T @ y)
    # END SOLUTION


def mse_gradient(X: Array, y: Array, w: Array) -> Array:
    """The gradient of a linear model's mean squared error with respect to w.

    That error is the mean over the N examples, with no factor of 1/2.

    Args:
        X: Design matrix, shape (N, d), used as given.
        y: Targets, shape (N,).
        w: Weights, shape (d,).

    Returns:
        Shape (d,).
    """
    # BEGIN SOLUTION
    residuals = X @ w - y  # (N,)
    return 2 / len(y) * (X.T @ residuals)
    # END SOLUTION


def gradient_descent(X: Array, y: Array, w0: Array, lr: float, steps: int) -> Array:
    """Descend the mean squared error from w0, by the gradient that ``mse_gradient`` gives for all N examples.

    Args:
        X: Design matrix, shape (N, d), used as given.
        y: Targets, shape (N,).
        w0: Starting weights, shape (d,).
        lr: Learning rate: a step is this many times the negative gradient.
        steps: The exact number of steps, 0 or more. Never stop early.

    Returns:
        The final weights, shape (d,).
    """
    # BEGIN SOLUTION
    w = w0
    for _ in range(steps):
        w = w - lr * mse_gradient(X, y, w)  # A new array: `-=` would write into the caller's w0.
    return w
    # END SOLUTION


def polynomial_features(x: Array, degree: int) -> Array:
    """The design matrix of a polynomial in one variable.

    Args:
        x: Inputs, shape (N,). They may be zero or negative.
        degree: The highest power, 0 or more.

    Returns:
        Shape (N, degree + 1). The row of an input x is [1, x, x^2, ..., x^degree].
    """
    # BEGIN SOLUTION
    powers = np.arange(degree + 1)
    return x[:, None] ** powers  # (N, 1) against (degree + 1,)
    # END SOLUTION


def gaussian_basis(x: Array, centers: Array, width: float) -> Array:
    """The design matrix of Gaussian bumps of height 1. It has no column of ones.

    Args:
        x: Inputs, shape (N,).
        centers: The bumps' centres, shape (M,), in any order.
        width: The bumps' standard deviation, above 0.

    Returns:
        Shape (N, M). Entry (i, j) is exp(-(x_i - c_j)^2 / (2 width^2)), where c_j is centre j.
    """
    # BEGIN SOLUTION
    distances = (x[:, None] - centers) / width  # (N, M), in widths
    return np.exp(-0.5 * distances**2)
    # END SOLUTION


def fit_ridge(X: Array, y: Array, lam: float) -> Array:
    """The weights that minimise the mean squared error plus lam times the sum of the squares of w[1:].

    w[0] is the bias, and is not penalised. Note that the error is a mean over the N examples, with no
    factor of 1/2, and the penalty a sum.

    Args:
        X: Design matrix, shape (N, d), whose column 0 is already all ones. If lam is above 0, its
            columns may be linearly dependent and N may be below d. Otherwise it has full column rank.
        y: Targets, shape (N,).
        lam: The strength of the penalty, 0 or more.

    Returns:
        Shape (d,), dtype float64.
    """
    # BEGIN SOLUTION
    N, d = X.shape
    penalised = np.eye(d)
    penalised[0, 0] = 0
    return np.linalg.solve(X.T @ X + N * lam * penalised, X.T @ y)
    # END SOLUTION


def choose_degree(x_train: Array, y_train: Array, x_val: Array, y_val: Array, degrees: list[int]) -> int:
    """Choose the degree of a polynomial on held-out data.

    Each candidate is fitted to the training data by least squares, with no penalty, and judged by its
    mean squared error on the validation data.

    Args:
        x_train: Training inputs, shape (N,). There are enough to determine every candidate's fit.
        y_train: Training targets, shape (N,).
        x_val: Validation inputs, shape (M,).
        y_val: Validation targets, shape (M,).
        degrees: One or more candidates, each 0 or more, in any order. No two have the same error.

    Returns:
        The degree with the lowest validation error, as an integer.
    """

    # BEGIN SOLUTION
    def validation_error(degree: int) -> float:
        w = fit_closed_form(polynomial_features(x_train, degree), y_train)
        return mse_loss(polynomial_features(x_val, degree), y_val, w)

    return min(degrees, key=validation_error)
    # END SOLUTION
