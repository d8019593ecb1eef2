"""Classic wrong answers to homework 1, model-written, each with the sentence that a student is shown."""

import numpy as np

from autograder.catalog import banned, edit, mistake, reference

edit("add_bias", "ones_last", {"[ones, X]": "[X, ones]"}, "the ones are the last column; they belong first.", cost=0.4)
edit(
    "add_bias",
    "zeros",
    {"np.ones": "np.zeros"},
    "the new column holds zeros, so the bias would have no effect.",
    cost=0.6,
)
edit(
    "add_bias",
    "row_of_ones",
    {"(len(X), 1)": "(1, X.shape[1])", "axis=1": "axis=0"},
    "a row of ones is added. Each example is a row, and it needs one more feature.",
    cost=0.8,
)

edit(
    "mse_loss",
    "sum_for_mean",
    {"np.mean": "np.sum"},
    "the squared errors are summed, and the loss is their mean.",
    cost=0.4,
)
edit("mse_loss", "half", {"np.mean": "0.5 * np.mean"}, "there is a factor of 1/2, which this loss does not have.")
edit(
    "mse_loss",
    "broadcast_square",
    {"X @ w - y": "X @ w[:, None] - y"},
    "the loss is that of every prediction against every target. Do your residuals broadcast to N x N?",
    cost=0.4,
)
edit(
    "mse_loss",
    "square_of_mean",
    {"np.mean(residuals**2)": "np.mean(residuals) ** 2"},
    "the residuals are averaged before they are squared, so errors of opposite sign cancel.",
    cost=0.6,
)
edit("mse_loss", "root", {"np.mean(residuals**2)": "np.mean(residuals**2) ** 0.5"}, "this is the root of the loss.")
edit(
    "mse_loss",
    "rounded",
    {"np.mean(residuals**2)": "np.mean(residuals**2).round(4)"},
    "the loss is rounded. Return all of its digits.",
)
edit(
    "mse_loss",
    "mean_over_features",
    {"np.mean(residuals**2)": "np.sum(residuals**2) / len(w)"},
    "the sum is divided by the number of features, not of examples.",
    cost=0.4,
)

edit(
    "gaussian_nll",
    "no_constant",
    {"0.5 * np.log(2 * np.pi * variance) + ": ""},
    "the term from the density's normalising constant is missing.",
    cost=0.5,
)
edit(
    "gaussian_nll",
    "sigma_as_variance",
    {"sigma**2": "sigma"},
    "sigma stands where the variance belongs. The variance is its square.",
)
edit("gaussian_nll", "summed", {"return ": "return len(y) * "}, "the examples' terms are summed, not averaged.")
edit("gaussian_nll", "not_negated", {"return ": "return -"}, "this is the log-likelihood itself, not its negative.")
edit(
    "gaussian_nll",
    "lost_root",
    {"0.5 * np.log": "np.log"},
    "the term from the normalising constant is twice too large. The constant has a square root.",
)


edit(
    "gaussian_nll",
    "sigma_floored",
    {"sigma**2": "max(sigma, 1e-3) ** 2"},
    "a small sigma is raised to a floor. It is above 0, so use it as given.",
)


@mistake(
    "gaussian_nll",
    "the result is not finite for a distant target. If you compute the density, take its logarithm on paper first.",
)
def log_of_density(X, y, w, sigma):
    density = np.exp(-((y - X @ w) ** 2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))
    return -np.log(density).mean()


@mistake(
    "gaussian_nll",
    "the result is not finite for many examples. A product over them overflows or underflows; add up logarithms.",
)
def log_of_product(X, y, w, sigma):
    constants = np.full(len(y), sigma * np.sqrt(2 * np.pi))
    return np.log(constants.prod()) / len(y) + reference.mse_loss(X, y, w) / (2 * sigma**2)


@mistake("fit_closed_form", "a column of ones is added, but X is the design matrix as given.")
def adds_bias(X, y):
    return np.linalg.lstsq(reference.add_bias(X), y, rcond=None)[0]


@mistake("fit_closed_form", "the weights come back as a column; they should be a flat vector.")
def column(X, y):
    return reference.fit_closed_form(X, y)[:, None]


@mistake("fit_closed_form", "the matrix is inverted element by element, which is not its inverse.", cost=0.7)
def elementwise_inverse(X, y):
    return (X.T @ X) ** -1 @ X.T @ y


@mistake(
    "fit_closed_form", "it works only when there are as many examples as features, as inverting X itself would.", cost=1
)
def inverts_x(X, y):
    return np.linalg.solve(X, y)


edit(
    "fit_closed_form",
    "cut_off",
    {"np.linalg.solve(R, Q.T @ y)": "np.linalg.lstsq(X, y, rcond=3e-3)[0]"},
    "small singular values are cut off. X has full rank, so every one of them counts.",
)


@mistake("fit_closed_form", "a small constant on the diagonal makes this ridge regression. X has full rank without it.")
def jitter(X, y):
    return np.linalg.solve(X.T @ X + 1e-3 * np.eye(X.shape[1]), X.T @ y)


@mistake(
    "fit_closed_form", "a matrix of small features is refused. It has full rank, however small its determinant is."
)
def determinant_guard(X, y):
    if abs(np.linalg.det(X.T @ X)) < 1e-10:
        raise ValueError("singular matrix")
    return reference.fit_closed_form(X, y)


@mistake("fit_closed_form", "tiny weights come back as 0. Return them as they are, with no rounding or threshold.")
def small_weights_zeroed(X, y):
    w = reference.fit_closed_form(X, y)
    return np.where(abs(w) < 1e-6, 0, w)


@banned("fit_closed_form")
def with_sklearn(X, y):
    from sklearn.linear_model import LinearRegression

    return LinearRegression(fit_intercept=False).fit(X, y).coef_


edit("mse_gradient", "lost_two", {"2 / len": "1 / len"}, "the factor 2 from differentiating the square is missing.")
edit("mse_gradient", "not_averaged", {"2 / len(y)": "2"}, "this is the gradient of the sum, and the loss is a mean.")
edit(
    "mse_gradient",
    "sign",
    {"X @ w - y": "y - X @ w"},
    "the gradient has the wrong sign, so it points downhill. Is the residual the wrong way round?",
)
edit(
    "mse_gradient",
    "clipped",
    {"2 / len(y) * (X.T @ residuals)": "np.clip(2 / len(y) * (X.T @ residuals), -1000, 1000)"},
    "large entries are clipped. Return the gradient as it is.",
)
edit(
    "mse_gradient",
    "broadcast_square",
    {"X @ w - y": "X @ w[:, None] - y"},
    "every prediction is compared with every target. Do your residuals broadcast to N x N?",
    cost=0.4,
)


@mistake("mse_gradient", "values from an earlier call are reused. An array can change between calls.")
def cached_products(X, y, w):
    cache = vars(cached_products).setdefault("cache", {})
    _, gram, moments = cache.setdefault(id(X), (X, X.T @ X, X.T @ y))
    return 2 / len(y) * (gram @ w - moments)


@mistake("gradient_descent", "the descent stops when the weights barely change. Take every step.")
def stops_when_settled(X, y, w0, lr, steps):
    w = w0
    for _ in range(steps):
        previous, w = w, w - lr * reference.mse_gradient(X, y, w)
        if np.allclose(w, previous):
            break
    return w


edit(
    "gradient_descent",
    "clipped",
    {"mse_gradient(X, y, w)": "np.clip(mse_gradient(X, y, w), -1000, 1000)"},
    "a large gradient is clipped, so the weights hardly move. Use it as it is.",
)
edit("gradient_descent", "ascent", {"w - lr": "w + lr"}, "the steps go up the gradient, not down it.", cost=0.4)
edit(
    "gradient_descent",
    "stale_gradient",
    {"(X, y, w)": "(X, y, w0)"},
    "every step uses the gradient at the starting weights, not at the current ones.",
    cost=0.5,
)
edit("gradient_descent", "one_more", {"range(steps)": "range(steps + 1)"}, "the loop takes one step too many.")
edit("gradient_descent", "one_fewer", {"range(steps)": "range(1, steps)"}, "the loop takes one step too few.")
edit(
    "gradient_descent", "from_zero", {"w = w0": "w = 0 * w0"}, "the descent starts from zeros and ignores w0.", cost=0.4
)
edit(
    "gradient_descent",
    "stops_when_flat",
    {"w - lr": "w - (np.linalg.norm(mse_gradient(X, y, w)) > 1e-6) * lr"},
    "the descent stops when the gradient is small. Take every step.",
)
edit(
    "gradient_descent",
    "from_zero_and_stops_when_flat",
    {"w = w0": "w = 0 * w0", "w - lr": "w - (np.linalg.norm(mse_gradient(X, y, w)) > 1e-6) * lr"},
    "the descent ignores w0, and it also stops when the gradient is small. Start from w0 and take every step.",
    cost=0.6,
)
edit(
    "gradient_descent",
    "stops_when_worse",
    {"w - lr": "min(w - lr", "(X, y, w)": "(X, y, w), w, key=lambda v: mse_loss(X, y, v))"},
    "a step that raises the loss is refused. Take every step, even at too high a rate.",
)
edit(
    "gradient_descent",
    "capped",
    {"range(steps)": "range(min(steps, 1000))"},
    "the number of steps has a limit of its own. Take every step.",
)
edit(
    "gradient_descent",
    "in_place",
    {"w = w - lr": "w -= lr"},
    "w0 itself is changed. Giving an array a second name does not copy it.",
)

edit(
    "polynomial_features",
    "no_constant",
    {"(degree + 1)\n": "(1, degree + 1)\n"},
    "the column for power 0 is missing.",
    cost=0.4,
)
edit(
    "polynomial_features",
    "clipped",
    {"x[:, None] ** powers": "np.clip(x[:, None] ** powers, -1e6, 1e6)"},
    "large powers are clipped. Return them as they are.",
)
edit("polynomial_features", "no_top", {"(degree + 1)\n": "(degree)\n"}, "the powers stop one short of the degree.")
edit(
    "polynomial_features",
    "descending",
    {"** powers": "** powers[::-1]"},
    "the powers run from the highest down; they should start at 0.",
)
edit(
    "polynomial_features",
    "transposed",
    {"x[:, None] ** powers": "x ** powers[:, None]"},
    "each power is a row. A design matrix has one row for each input.",
)

edit("gaussian_basis", "lost_two", {"-0.5 *": "-"}, "the 2 in the exponent's denominator is missing.")
edit("gaussian_basis", "width_as_variance", {"/ width": "/ width**0.5"}, "the width is not squared in the exponent.")
edit(
    "gaussian_basis",
    "precedence",
    {"/ width": "* width"},
    "the exponent is multiplied by the squared width. Does your denominator need parentheses?",
)
edit(
    "gaussian_basis",
    "normalised",
    {"distances**2)": "distances**2) / (width * np.sqrt(2 * np.pi))"},
    "the bumps are scaled as probability densities; each should have height 1.",
    cost=0.4,
)
edit(
    "gaussian_basis",
    "epsilon",
    {"/ width": "/ np.sqrt(width**2 + 0.5e-8)"},
    "a small constant in the denominator widens a narrow bump. The width is above 0, so none is needed.",
)
edit(
    "gaussian_basis",
    "repeats_dropped",
    {"- centers": "- np.array(list(dict.fromkeys(centers)))"},
    "a repeated centre is dropped. Every centre gets a column.",
)
edit(
    "gaussian_basis",
    "transposed",
    {"x[:, None] - centers": "x - centers[:, None]"},
    "each centre is a row. A design matrix has one row for each input.",
)

edit(
    "fit_ridge",
    "penalised_bias",
    {"[0, 0] = 0": "[0, 0] = 1"},
    "the bias is penalised along with the other weights.",
    cost=0.4,
)
edit(
    "fit_ridge", "last_is_bias", {"[0, 0] = 0": "[-1, -1] = 0"}, "the last weight is spared, but the bias is the first."
)
edit(
    "fit_ridge",
    "lost_n",
    {"N * lam": "lam"},
    "the penalty is weighed against the sum of the squared errors, and the loss is their mean.",
)
edit(
    "fit_ridge",
    "textbook_formula",
    {"N * lam * penalised": "lam * np.eye(d)"},
    "this is ridge for a summed loss with every weight penalised. Here the loss is a mean and the bias is free.",
    cost=0.5,
)
edit(
    "fit_ridge",
    "lam_floored",
    {"N * lam": "N * max(lam, 1e-6)"},
    "a small lam is raised to a floor. Use it as given, even when it is 0.",
)
edit(
    "fit_ridge",
    "small_lam_dropped",
    {"N * lam": "N * lam * (lam >= 1e-6)"},
    "a small lam is treated as 0. Use it as given: it matters when the features are small or similar.",
)
edit(
    "fit_ridge",
    "constants_spared",
    {
        "[0, 0] = 0": "[np.ptp(X, axis=0) == 0] = 0",
        "solve(": "lstsq(",
        "X.T @ y)": "X.T @ y, rcond=None)[0]",
    },
    "every constant column escapes the penalty. Only column 0 does.",
)
edit(
    "fit_ridge",
    "added_everywhere",
    {"N * lam * penalised": "N * lam * penalised.diagonal()"},
    "the penalty is broadcast over every row of the matrix; it belongs on the diagonal alone.",
    cost=0.5,
)

edit(
    "choose_degree",
    "training_error",
    {"(x_val, degree), y_val": "(x_train, degree), y_train"},
    "the candidates are judged on the training data, where a higher degree always wins.",
    cost=1,
)
edit(
    "choose_degree",
    "position",
    {"min(degrees, key=validation_error)": "degrees.index(min(degrees, key=validation_error))"},
    "the winner's position in the list is returned, not the degree.",
)
edit(
    "choose_degree",
    "exact_fit_skipped",
    {"min(degrees,": "min([k for k in degrees if k + 1 < len(x_train)],"},
    "a candidate with as many weights as training points is skipped. Its fit is determined, and it may win.",
)
edit("choose_degree", "worst", {"min(": "max("}, "the degree with the highest validation error is chosen.", cost=0.5)
edit(
    "choose_degree",
    "penalised",
    {"fit_closed_form(": "fit_ridge(", "degree), y_train)": "degree), y_train, 1e-6)"},
    "the candidates are fitted with a penalty. Use plain least squares.",
)
edit(
    "choose_degree",
    "fits_everything",
    {"(x_train, degree), y_train": "(np.r_[x_train, x_val], degree), np.r_[y_train, y_val]"},
    "the validation data take part in the fit, so they are no longer held out.",
    cost=0.6,
)


@banned("choose_degree")
def with_polyfit(x_train, y_train, x_val, y_val, degrees):
    return min(degrees, key=lambda k: np.mean((np.polyval(np.polyfit(x_train, y_train, k), x_val) - y_val) ** 2))


@banned("choose_degree")
def with_polynomial_class(x_train, y_train, x_val, y_val, degrees):
    fit = np.polynomial.Chebyshev.fit
    return min(degrees, key=lambda k: np.mean((fit(x_train, y_train, k)(x_val) - y_val) ** 2))
