"""Runs your regression functions on real data and draws the results: `python experiment.py`."""

import argparse
import csv
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.lab import Lab, LabError, read_own_text, run

Array = NDArray[np.float64]


def read_table(path: Path) -> tuple[list[str], Array]:
    """The column names and the numbers of a CSV file. Empty rows and titles above the header are passed over."""
    lines = read_own_text(path).splitlines()
    last = next((line for line in reversed(lines) if line.strip(",;\t| ")), "")
    separator = next((mark for mark in "\t;|" if mark in last), ",")
    names: list[str] = []
    rows: list[list[float]] = []
    for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
        while cells and not cells[-1].strip():
            cells.pop()
        try:
            row = [float(cell) for cell in cells]
        except ValueError as error:
            if rows or any(cell[:1].isdigit() for cell in cells[1:2]):
                raise LabError(f"{path}, line {number}: {error}. Write plain numbers, such as 1234.5.") from None
            names = cells
            continue
        if row and (len(row) != len(rows[0] if rows else names or row) or not np.isfinite(row).all()):
            raise LabError(f"{path}, line {number}: every row needs one finite number in each column.")
        rows += [row] if row else []
    if len(rows) < 10 or len(rows[0]) < 2:
        raise LabError(f"{path} needs at least 10 rows of numbers, with the features first and the target last.")
    return names or [f"column {i + 1}" for i in range(len(rows[0]))], np.array(rows)


def load(path: Path | None) -> tuple[list[str], Array, Array]:
    """Feature names, standardised features and targets, in a fixed shuffle."""
    if path:
        names, table = read_table(path)
    else:
        from sklearn.datasets import load_diabetes

        data = load_diabetes()
        names, table = data.feature_names, np.column_stack([data.data, data.target])
    table = table[np.random.RandomState(0).permutation(len(table))]
    features = table[:, :-1]
    if np.linalg.matrix_rank(features - features.mean(0)) < features.shape[1]:
        raise LabError("A feature is constant or a combination of others, so least squares has no single answer.")
    return list(names[: features.shape[1]]), (features - features.mean(0)) / features.std(0), table[:, -1]


def predict_held_out(lab: Lab, features: Array, y: Array) -> None:
    hw, split = lab.hw, len(y) * 3 // 4
    X = np.asarray(hw.add_bias(features))
    w = np.asarray(hw.fit_closed_form(X[:split], y[:split]))
    error = hw.mse_loss(X[split:], y[split:], w) ** 0.5
    guess = hw.mse_loss(X[split:, :1], y[split:], y[:split].mean(keepdims=True)) ** 0.5
    lab.result("test_rmse", error, f"Root mean squared error on held-out rows: {error:.1f}")
    lab.result("baseline_rmse", guess, f"The same for always guessing the mean: {guess:.1f}")
    figure, axes = lab.figure(figsize=(5, 4.5))
    axes.scatter(y[split:], X[split:].dot(w), s=16, label="a held-out row")
    axes.axline((y.mean(), y.mean()), slope=1, color="gray", linestyle="--", label="a perfect prediction")
    axes.set(xlabel="true target", ylabel="predicted target", title="Least squares on held-out data")
    axes.legend()
    lab.save(figure, "predictions")


def one_feature(features: Array, y: Array) -> tuple[int, Array]:
    """The feature that predicts best alone: its column, and the design matrix of a line through it."""
    best = int(np.abs(np.corrcoef(features.T, y)[-1, :-1]).argmax())
    return best, np.array([[1.0, 0.5 * value] for value in features[:, best]])  # Halved, so the bowl is not round.


def descend(lab: Lab, names: list[str], features: Array, y: Array) -> None:
    hw = lab.hw
    best, X = one_feature(features, y)
    bottom = np.polyfit(X[:, 1], y, 1)[::-1]
    reach = 2 * y.std()
    biases, slopes = (centre + reach * np.linspace(-1.3, 1.3, 40) for centre in bottom)
    surface = [[hw.mse_loss(X, y, np.array([b, s])) for b in biases] for s in lab.progress(slopes, "loss surface")]
    figure, (left, right) = lab.figure(1, 2, figsize=(10, 4.2))
    left.contour(biases, slopes, surface, levels=14, colors="lightgray")
    for lr in (0.05, 0.4, 0.9, 1.02):
        path = np.array([hw.gradient_descent(X, y, bottom - 0.8 * reach, lr, steps) for steps in range(31)])
        if lr < 1:
            left.plot(*path.T, marker=".", linewidth=1)
        right.semilogy([hw.mse_loss(X, y, w) for w in path], label=f"learning rate {lr}")
    left.plot(*bottom, "k*", markersize=12, label="minimum")
    left.set(xlabel="bias", title="30 steps on the loss surface")
    left.set_ylabel(f"weight of {names[best]}", parse_math=False)
    right.set(xlabel="step", ylabel="mean squared error", title="The loss along each path")
    left.legend()
    right.legend()
    lab.save(figure, "descent")


def compare_methods(lab: Lab, features: Array, y: Array) -> None:
    _, X = one_feature(features, y)
    bottom = np.asarray(lab.hw.fit_closed_form(X, y))
    gap = np.abs(np.asarray(lab.hw.gradient_descent(X, y, bottom - 2 * y.std(), 0.4, 100)) - bottom).max()
    lab.result("descent_gap", gap, f"After 100 steps at rate 0.4, descent is within {gap:.1e} of the closed form.")


def sine_samples() -> tuple[Array, Array, Array, Array]:
    """Training inputs and targets, then validation inputs and targets."""
    rng = np.random.RandomState(3)
    x, x_val = np.linspace(-1, 1, 14), rng.uniform(-1, 1, 100)
    y, y_val = (np.sin(np.pi * inputs) + 0.25 * rng.randn(len(inputs)) for inputs in (x, x_val))
    return x, y, x_val, y_val


def draw_samples(axes: Any, x: Array, y: Array, title: str) -> None:
    axes.plot(x, y, "ko", markersize=4, label="training data")
    axes.set(xlabel="x", ylabel="y", xticks=[-1, -0.5, 0, 0.5, 1], ylim=(-2, 2), title=title)
    axes.legend()


def overfit(lab: Lab) -> None:
    hw, degrees, grid = lab.hw, list(range(12)), np.linspace(-1, 1, 300)
    x, y, x_val, y_val = sine_samples()
    chosen = int(hw.choose_degree(x, y, x_val, y_val, degrees))
    lab.result("degree", chosen, f"Held-out data choose degree {chosen}.")
    fits = [hw.fit_closed_form(np.asarray(hw.polynomial_features(x, k)), y) for k in degrees]
    figure, (left, right) = lab.figure(1, 2, figsize=(9, 4))
    for k in sorted({1, chosen, 11}):
        left.plot(grid, np.dot(hw.polynomial_features(grid, k), fits[k]), label=f"degree {k}")
    draw_samples(left, x, y, "Polynomials")
    for label, inputs, targets in (("training", x, y), ("validation", x_val, y_val)):
        errors = [hw.mse_loss(np.asarray(hw.polynomial_features(inputs, k)), targets, fits[k]) for k in degrees]
        lab.result(f"{label}_errors", errors, f"{label.capitalize()} error by degree: {np.round(errors, 2)}")
        right.semilogy(degrees, errors, marker="o", label=label)
    right.set(xlabel="degree", ylabel="mean squared error", title="Error by degree")
    right.legend()
    lab.save(figure, "overfitting")


def restrain(lab: Lab) -> None:
    hw, grid = lab.hw, np.linspace(-1, 1, 300)
    x, y, _, _ = sine_samples()
    bumps, dense = (hw.add_bias(np.asarray(hw.gaussian_basis(at, np.linspace(-1, 1, 20), 0.12))) for at in (x, grid))
    figure, axes = lab.figure(figsize=(5.5, 4))
    for lam in (1e-6, 0.03, 1.0):
        axes.plot(grid, np.dot(dense, hw.fit_ridge(np.asarray(bumps), y, lam)), label=f"lam = {lam:g}")
    draw_samples(axes, x, y, "20 Gaussian bumps with ridge")
    lab.save(figure, "ridge")


def experiment(lab: Lab) -> None:
    names, features, y = load(lab.args.data)
    predict_held_out(lab, features, y)
    descend(lab, names, features, y)
    compare_methods(lab, features, y)
    overfit(lab)
    restrain(lab)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="your own CSV file of numbers, with the target in the last column")
    run(experiment, Path(__file__).with_name("regression.py"), parser)
