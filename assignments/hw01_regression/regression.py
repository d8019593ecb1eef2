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
    raise NotImplementedError("add_bias")


def mse_loss(X: Array, y: Array, w: Array) -> float:
    """The mean squared error of a linear model: the mean over the N examples, with no factor of 1/2.

    Args:
        X: Design matrix, shape (N, d), used as given: no column is added.
        y: Targets, shape (N,).
        w: Weights, shape (d,).

    Returns:
        A single number.
    """
    raise NotImplementedError("mse_loss")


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
    raise NotImplementedError("gaussian_nll")


def fit_closed_form(X: Array, y: Array) -> Array:
    """The weights of the linear model with the lowest mean squared error.

    Args:
        X: Design matrix, shape (N, d) with N >= d, used as given. It has full column rank and a
            condition number below 1,000.
        y: Targets, shape (N,).

    Returns:
        Shape (d,), dtype float64.
    """
    raise NotImplementedError("fit_closed_form")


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
    raise NotImplementedError("mse_gradient")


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
    raise NotImplementedError("gradient_descent")


def polynomial_features(x: Array, degree: int) -> Array:
    """The design matrix of a polynomial in one variable.

    Args:
        x: Inputs, shape (N,). They may be zero or negative.
        degree: The highest power, 0 or more.

    Returns:
        Shape (N, degree + 1). The row of an input x is [1, x, x^2, ..., x^degree].
    """
    raise NotImplementedError("polynomial_features")


def gaussian_basis(x: Array, centers: Array, width: float) -> Array:
    """The design matrix of Gaussian bumps of height 1. It has no column of ones.

    Args:
        x: Inputs, shape (N,).
        centers: The bumps' centres, shape (M,), in any order.
        width: The bumps' standard deviation, above 0.

    Returns:
        Shape (N, M). Entry (i, j) is exp(-(x_i - c_j)^2 / (2 width^2)), where c_j is centre j.
    """
    raise NotImplementedError("gaussian_basis")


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
    raise NotImplementedError("fit_ridge")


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

    raise NotImplementedError("choose_degree")
