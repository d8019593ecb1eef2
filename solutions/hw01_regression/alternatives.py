"""Right answers to homework 1 written in other ways, model-written."""

import math

import numpy as np

from autograder.catalog import alternative, reference


def predictions(X, w):
    return [sum(feature * weight for feature, weight in zip(row, w)) for row in X]


@alternative("add_bias")
def inserted(X):
    return np.insert(X, 0, 1, axis=1)


@alternative("add_bias")
def row_by_row(X):
    return np.array([[1.0, *row] for row in X])


@alternative("mse_loss")
def loss_by_loops(X, y, w):
    return sum((target - guess) ** 2 for target, guess in zip(y, predictions(X, w))) / len(y)


@alternative("mse_loss")
def loss_by_norm(X, y, w):
    return np.linalg.norm(y - np.einsum("nd,d->n", X, w)) ** 2 / X.shape[0]


@alternative("gaussian_nll")
def nll_by_loops(X, y, w, sigma):
    terms = [
        ((t - p) / sigma) ** 2 / 2 + math.log(sigma) + math.log(math.tau) / 2 for t, p in zip(y, predictions(X, w))
    ]
    return math.fsum(terms) / len(terms)


@alternative("gaussian_nll")
def nll_from_the_total(X, y, w, sigma):
    error = y - X.dot(w)
    return (len(y) * np.log(sigma * np.sqrt(2 * np.pi)) + error.dot(error) / 2 / sigma / sigma) / len(y)


@alternative("fit_closed_form")
def explicit_inverse(X, y):
    return np.linalg.inv(X.T @ X) @ X.T @ y


@alternative("fit_closed_form")
def normal_equations(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


@alternative("fit_closed_form")
def pseudo_inverse(X, y):
    return np.linalg.pinv(X) @ y


@alternative("fit_closed_form")
def least_squares(X, y):
    return np.linalg.lstsq(X, y, rcond=None)[0]


@alternative("mse_gradient")
def gradient_by_loops(X, y, w):
    gradient = np.zeros(len(w))
    for row, target, guess in zip(X, y, predictions(X, w)):
        for j in range(len(w)):
            gradient[j] += 2 * (guess - target) * row[j] / len(y)
    return gradient


@alternative("mse_gradient")
def gradient_expanded(X, y, w):
    return 2 * (X.T @ X @ w - X.T @ y) / X.shape[0]


@alternative("gradient_descent")
def descent_on_a_copy(X, y, w0, lr, steps):
    w = np.array(w0)
    while steps > 0:
        w -= lr * gradient_by_loops(X, y, w)
        steps -= 1
    return w


@alternative("gradient_descent")
def descent_as_a_matrix_power(X, y, w0, lr, steps):
    rate, d = 2 * lr / len(y), len(w0)
    step = np.block([[np.eye(d) - rate * X.T @ X, rate * (X.T @ y)[:, None]], [np.zeros(d), 1]])
    return (np.linalg.matrix_power(step, steps) @ np.append(w0, 1))[:d]


@alternative("polynomial_features")
def vandermonde(x, degree):
    return np.polynomial.polynomial.polyvander(x, degree)


@alternative("polynomial_features")
def running_product(x, degree):
    columns = [np.ones_like(x)]
    for _ in range(degree):
        columns.append(columns[-1] * x)
    return np.column_stack(columns)


@alternative("gaussian_basis")
def basis_by_loops(x, centers, width):
    return np.array([[math.exp(-((a - c) ** 2) / (2 * width * width)) for c in centers] for a in x])


@alternative("gaussian_basis")
def basis_by_outer(x, centers, width):
    return np.e ** (np.square(np.subtract.outer(centers, x)).T / (-2 * width**2))


@alternative("fit_ridge")
def ridge_by_extra_rows(X, y, lam):
    rows = math.sqrt(lam * len(y)) * np.eye(X.shape[1])[1:]
    return np.linalg.lstsq(np.vstack([X, rows]), np.append(y, np.zeros(len(rows))), rcond=None)[0]


@alternative("fit_ridge")
def ridge_by_centring(X, y, lam):
    means = X[:, 1:].mean(axis=0)
    centred = X[:, 1:] - means
    slopes = np.linalg.inv(centred.T @ centred / len(y) + lam * np.eye(len(means))) @ (centred.T @ y / len(y))
    return np.append(y.mean() - means @ slopes, slopes)


@alternative("choose_degree")
def by_argmin(x_train, y_train, x_val, y_val, degrees):
    fits = [explicit_inverse(np.vander(x_train, degree + 1), y_train) for degree in degrees]
    return np.array(degrees)[np.argmin([np.sum((np.polyval(w, x_val) - y_val) ** 2) for w in fits])]


@alternative("choose_degree")
def best_so_far(x_train, y_train, x_val, y_val, degrees):
    best, lowest = None, math.inf
    for degree in sorted(degrees):
        w = reference.fit_ridge(running_product(x_train, degree), y_train, 0.0)
        error = loss_by_loops(running_product(x_val, degree), y_val, w)
        if error < lowest:
            best, lowest = degree, error
    return best
