"""Trains networks with your backward passes and draws the results: `python experiment.py`."""

import argparse
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwkit import mnist, stand_in
from hwkit.lab import COLOURS, Lab, LabError, run

Array = NDArray[np.float64]
Loss = Callable[[Array, Any], tuple[float, Array]]
SHADES = ["#9ECAE1", "#D3E6F2", "#F4F4F4", "#FBDFC9", "#F5B583"]  # From class 0 to class 1.
UNITS, STARTS, CURVE_STEPS, CURVE_RATE = 6, 10, 10_000, 0.01  # Of the network that fits a curve.
HIDDEN, BATCH, EPOCHS, RATE = 64, 32, 20, 0.2  # Of the network that reads digits.


class Network(NamedTuple):
    weights: list[Array]
    biases: list[Array]


def arrays(values: Any) -> list[Array]:
    return [np.asarray(value, dtype=np.float64) for value in values]


def random_network(rng: np.random.RandomState, widths: list[int], scale: float) -> Network:
    weights = [scale * rng.randn(*shape) for shape in pairwise(widths)]
    return Network(weights, [np.zeros(width) for width in widths[1:]])


def predict(hw: Any, net: Network, x: Array) -> Array:
    return np.asarray(hw.mlp_forward(x, *net), dtype=np.float64)


def descend(hw: Any, net: Network, dweights: Any, dbiases: Any, lr: float) -> Network:
    weights = hw.sgd_step(net.weights, arrays(dweights), lr)
    return Network(arrays(weights), arrays(hw.sgd_step(net.biases, arrays(dbiases), lr)))


def train_step(hw: Any, net: Network, x: Array, y: Any, loss: Loss, lr: float) -> tuple[Network, float]:
    """Forward, loss, backward, update. Returns the new network and the loss of the old one."""
    value, dout = loss(predict(hw, net, x), y)
    _, dweights, dbiases = hw.mlp_backward(np.asarray(dout, dtype=np.float64), x, *net)
    return descend(hw, net, dweights, dbiases, lr), float(value)


def check_gradients(lab: Lab) -> None:
    hw, rng = lab.hw, np.random.RandomState(0)
    net, x, labels = random_network(rng, [4, 6, 5, 3], 0.7), rng.randn(8, 4), rng.randint(3, size=8)

    def loss(first: Array) -> float:
        logits = predict(hw, Network([first, *net.weights[1:]], net.biases), x)
        return float(hw.softmax_cross_entropy(logits, labels)[0])

    def rounded_loss(first: Array) -> float:
        return float(np.float32(loss(first)))

    dout = np.asarray(hw.softmax_cross_entropy(predict(hw, net, x), labels)[1])
    exact = np.asarray(hw.mlp_backward(dout, x, *net)[1][0])

    def error(f: Callable[[Array], float], h: float) -> float:
        return float(np.abs(hw.numerical_gradient(f, net.weights[0], h) - exact).max())

    steps = np.logspace(-12, 0, 25)
    figure, axes = lab.figure(figsize=(6.5, 4))
    for label, f in (("loss in float64", loss), ("loss rounded to float32", rounded_loss)):
        axes.loglog(steps, [error(f, h) for h in steps], marker=".", label=label)
    axes.set(xlabel="step h", ylabel="largest difference", title="Central differences against backpropagation")
    axes.legend()
    gap = error(loss, 1e-5)
    lab.result("gradient_gap", gap, f"Backpropagation and central differences differ by {gap:.0e} at h = 1e-5.")
    lab.save(figure, "gradient_check")


def clusters(rng: np.random.RandomState) -> tuple[Array, Array, Array]:
    """Points around the four pairs of truth values, with their targets for AND and for XOR."""
    corners = np.tile([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]], (20, 1))
    x, on = corners + 0.22 * rng.randn(*corners.shape), (corners > 0).sum(axis=1)
    return x, (on == 2).astype(float), (on == 1).astype(float)


class Classifier(NamedTuple):
    key: str
    title: str
    targets: Array
    chances: Callable[[Array], Any]  # Of class 1, for each row.


def map_classes(lab: Lab, name: str, x: Array, models: list[Classifier]) -> None:
    ticks = np.linspace(-2, 2, 120)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    figure, panels = lab.figure(1, len(models), figsize=(7.4, 3.8), sharey=True)
    for axes, (key, title, targets, model) in zip(panels, models, strict=True):
        accuracy = float(np.mean((np.ravel(model(x)) > 0.5) == targets))
        lab.result(key, accuracy, f"{title}: {accuracy:.0%} right.")
        chances = np.reshape(model(grid), (len(ticks), -1))
        image = axes.contourf(ticks, ticks, chances, levels=np.linspace(0, 1, 6), colors=SHADES)
        for target, marker in enumerate("o^"):
            points = x[targets == target].T
            axes.scatter(*points, s=22, marker=marker, color=COLOURS[target], edgecolor="k", label=f"class {target}")
        axes.set(title=f"{title}: {accuracy:.0%}", xlabel="first input")
    panels[0].set(ylabel="second input")
    figure.colorbar(image, ax=panels, label="probability of class 1", shrink=0.8)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    lab.save(figure, name)


def try_perceptron(lab: Lab) -> None:
    x, both, xor = clusters(np.random.RandomState(0))

    def perceptron(targets: Array) -> Callable[[Array], Array]:
        w, b = arrays(lab.hw.train_perceptron(x, 2 * targets - 1, np.zeros(2), 0.0, 1.0, 50))
        return lambda at: (w[0] * at[:, 0] + w[1] * at[:, 1] + b > 0).astype(float)

    models = [
        Classifier("and_perceptron", "AND, perceptron", both, perceptron(both)),
        Classifier("xor_perceptron", "XOR, perceptron", xor, perceptron(xor)),
    ]
    map_classes(lab, "perceptron", x, models)


def separate_xor(lab: Lab) -> None:
    hw, rng = lab.hw, np.random.RandomState(0)
    x, _, xor = clusters(rng)
    start = random_network(rng, [2, 8, 1], 0.7)

    def loss(out: Array, targets: Array) -> tuple[float, Array]:
        value, dlogits = hw.binary_cross_entropy(out[:, 0], targets)
        return value, np.asarray(dlogits)[:, None]

    def layer(k: int, at: Array) -> Array:
        return np.asarray(hw.linear_forward(at, plain.weights[k], plain.biases[k]))

    plain = bent = start
    for _ in lab.progress(range(500), "XOR"):
        bent, _ = train_step(hw, bent, x, xor, loss, 0.2)
        middle = layer(0, x)
        top = arrays(hw.linear_backward(loss(layer(1, middle), xor)[1], middle, plain.weights[1]))
        bottom = hw.linear_backward(top[0], x, plain.weights[0])
        plain = descend(hw, plain, [bottom[1], top[1]], [bottom[2], top[2]], 0.2)

    models = [
        Classifier("xor_linear", "XOR, no activation", xor, lambda at: hw.sigmoid(layer(1, layer(0, at)))),
        Classifier("xor_mlp", "XOR, with ReLU", xor, lambda at: hw.sigmoid(predict(hw, bent, at))),
    ]
    map_classes(lab, "xor", x, models)


def errors(outputs: list[Array], y: Array) -> list[float]:
    """The mean squared error of each of these predictions of y."""
    from sklearn.metrics import mean_squared_error

    columns = np.hstack(outputs)
    if not np.isfinite(columns).all():
        raise LabError("The network's output is no longer finite. Test your answers first.")
    return list(mean_squared_error(np.tile(y, len(outputs)), columns, multioutput="raw_values"))


def hinges(seed: int) -> Network:
    """One hidden layer whose units bend at random places among the data."""
    rng = np.random.RandomState(seed)
    slopes = rng.choice([-1.0, 1.0], UNITS)
    return Network([slopes[None], 0.3 * rng.randn(UNITS, 1)], [rng.uniform(-1, 1, UNITS), np.zeros(1)])


def coast(now: list[Array], before: list[Array]) -> list[Array]:
    """Momentum: repeat 90% of the last move. Plain descent needs ten times the steps to settle."""
    return [new + 0.9 * (new - old) for new, old in zip(now, before, strict=True)]


class CurveTraining(NamedTuple):
    """The long run on the sine wave, with your functions. `stand_ins.py` has a function of the same name."""

    hw: Any

    def fit_curve(self, net: Network, x: Array, y: Array, steps: int, lr: float) -> tuple[Network, list[float]]:
        outputs, previous = [], net
        for _ in range(steps):
            ahead = Network(coast(net.weights, previous.weights), coast(net.biases, previous.biases))
            previous = net
            outputs.append(predict(self.hw, ahead, x))
            _, dweights, dbiases = self.hw.mlp_backward((outputs[-1] - y) * (2 / y.size), x, *ahead)
            net = descend(self.hw, ahead, dweights, dbiases, lr)
        return net, errors(outputs, y)


def learn_basis(lab: Lab) -> None:
    hw = lab.hw
    x, grid = np.linspace(-1, 1, 30)[:, None], np.linspace(-1, 1, 300)[:, None]
    y = np.sin(1.5 * np.pi * x) + 0.05 * np.random.RandomState(0).randn(*x.shape)
    code = stand_in.choose(
        lab,
        "mlp_forward, mlp_backward and sgd_step",
        yours=CurveTraining(hw),
        trial=lambda code: {"the losses of 20 steps": code.fit_curve(hinges(0), x, y, 20, CURVE_RATE)[1]},
        steps=[lambda code: code.fit_curve(hinges(0), x, y, 100, CURVE_RATE)],
        seconds=30 * 100 / (CURVE_STEPS * (STARTS + 1)),
    )

    def units(net: Network, at: Array) -> Array:
        """The hidden activations, read out through an identity layer."""
        return predict(hw, Network([net.weights[0], np.eye(UNITS)], [net.biases[0], np.zeros(UNITS)]), at)

    def fit(net: Network, inputs: Array) -> tuple[Network, list[float]]:
        layers, losses = code.fit_curve(net, inputs, y, CURVE_STEPS, CURVE_RATE)
        return Network(*layers), losses

    runs = [fit(hinges(seed), x) for seed in lab.progress(range(STARTS), "ten starts")]
    finals = [losses[-1] for _, losses in runs]
    best = int(np.argmin(finals))
    start = hinges(best)
    top, fixed_losses = fit(Network(start.weights[1:], start.biases[1:]), units(start, x))
    fixed = Network(start.weights[:1] + top.weights, start.biases[:1] + top.biases)
    lab.result("start_losses", finals, f"Final errors of the ten starts: {np.sort(finals).round(4)}")
    lab.result("fixed_loss", fixed_losses[-1], f"The best start with its units held fixed: {fixed_losses[-1]:.4f}")

    figure, rows = lab.figure(2, 3, figsize=(12, 6.4), sharex=True, sharey="col")
    for (left, middle, right), name, net in zip(rows, ("Fixed", "Learned"), (fixed, runs[best][0]), strict=True):
        basis, error = units(net, grid), errors([predict(hw, net, x)], y)[0]
        left.plot(grid, basis, label=[f"unit {j + 1}" for j in range(UNITS)])
        middle.plot(grid, basis * net.weights[1][:, 0])
        right.plot(x, y, "o", color="gray", markersize=4, label="data")
        right.plot(grid, predict(hw, net, grid), "k", label="network")
        left.set(title=f"{name} basis functions", ylabel="activation")
        middle.set(title="Each times its output weight", ylabel="contribution")
        right.set(title=f"Their sum plus a bias: error {error:.4f}", ylabel="y")
    for axes in rows[1]:
        axes.set(xlabel="x")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=UNITS)
    rows[0, 2].legend(loc="upper left", bbox_to_anchor=(0.15, 1))
    lab.save(figure, "basis")

    figure, (left, right) = lab.figure(1, 2, figsize=(10, 4))
    for seed, (net, losses) in enumerate(runs):
        style = {"color": COLOURS[seed % 5], "linestyle": "-" if seed < 5 else "--", "linewidth": 1.2}
        left.plot(grid, predict(hw, net, grid), **style)
        right.semilogy(losses, label=f"start {seed + 1}", **style)
    left.plot(x, y, "o", color="gray", markersize=4, zorder=0)
    left.set(xlabel="x", ylabel="y", title="Ten starts, one data set")
    right.set(xlabel="step", ylabel="mean squared error", title="Where each one settles")
    figure.legend(loc="outside right center")
    lab.save(figure, "minima")


class DigitTraining(NamedTuple):
    """The long run on the digits, with your functions. `stand_ins.py` has functions of the same names."""

    hw: Any

    def learn_batch(self, net: Network, x: Array, labels: NDArray[np.int64], lr: float) -> Network:
        return train_step(self.hw, net, x, labels, self.hw.softmax_cross_entropy, lr)[0]

    def classify(self, net: Network, x: Array) -> NDArray[np.int64]:
        return predict(self.hw, net, x).argmax(axis=1)


def try_small_batch(code: Any) -> dict[str, Any]:
    rng = np.random.RandomState(0)
    net = Network([rng.randn(5, 6), rng.randn(6, 3)], [rng.randn(6), rng.randn(3)])
    return {"the weights after one step": code.learn_batch(net, rng.randn(7, 5), rng.randint(3, size=7), RATE)}


def read_digits(lab: Lab, train: mnist.Digits, test: mnist.Digits) -> None:
    hw, rng = lab.hw, np.random.RandomState(0)
    x, x_test = (part.images.reshape(-1, 28 * 28) for part in (train, test))
    net = random_network(rng, [28 * 28, HIDDEN, 10], 0.01)
    per_epoch = max(1, len(x) // BATCH)
    passes = EPOCHS if len(x) <= 10_000 else EPOCHS // 4
    batches = [rows for _ in range(passes) for rows in np.array_split(rng.permutation(len(x)), per_epoch)]

    code = stand_in.choose(
        lab,
        "layers, softmax_cross_entropy and sgd_step",
        yours=DigitTraining(hw),
        trial=try_small_batch,
        steps=[lambda code: code.learn_batch(net, x[:BATCH], train.labels[:BATCH], RATE)],
        seconds=20 / len(batches),
    )
    judged = len(x_test)

    def accuracy(inputs: Array, labels: NDArray[np.int64]) -> float:
        return float(np.mean(code.classify(net, inputs[:judged]) == labels[:judged]))

    history = []
    for done, rows in enumerate(lab.progress(batches, "MNIST"), 1):
        net = Network(*code.learn_batch(net, x[rows], train.labels[rows], RATE))
        if done % per_epoch == 0:
            history.append((done / per_epoch, accuracy(x, train.labels), accuracy(x_test, test.labels)))
    epochs, seen, unseen = np.array(history).T
    lab.result("train_accuracy", seen[-1], f"Accuracy on {min(judged, len(x)):,} training digits: {seen[-1]:.1%}")
    lab.result("test_accuracy", unseen[-1], f"Accuracy on {judged:,} held-out digits: {unseen[-1]:.1%}")

    figure, axes = lab.figure(figsize=(6.5, 4))
    axes.plot(epochs, 100 * seen, marker=".", label="training digits")
    axes.plot(epochs, 100 * unseen, marker=".", label="held-out digits")
    axes.axhline(91, color="gray", linestyle="--", label="the goal, 91%")
    axes.set(xlabel="epoch", ylabel="accuracy (%)", title=f"A 784-{HIDDEN}-10 network on MNIST")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="lower right")
    lab.save(figure, "mnist")

    figure, panels = lab.figure(3, 8, figsize=(9, 4))
    strongest = np.argsort(-np.linalg.norm(net.weights[1], axis=1))[: panels.size]
    limit = np.quantile(np.abs(net.weights[0][:, strongest]), 0.998)
    for axes, unit in zip(panels.flat, strongest, strict=True):
        image = axes.imshow(net.weights[0][:, unit].reshape(28, 28), cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set_title(f"favours {net.weights[1][unit].argmax()}", fontsize="small")
        axes.set_axis_off()
    figure.colorbar(image, ax=panels, label="weight of the pixel", shrink=0.7)
    figure.suptitle(f"Incoming weights of the {panels.size} hidden units with the largest outgoing weights")
    lab.save(figure, "weights")


def experiment(lab: Lab) -> None:
    train, test = mnist.load(lab.args.mnist)
    check_gradients(lab)
    try_perceptron(lab)
    separate_xor(lab)
    learn_basis(lab)
    read_digits(lab, train, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, metavar="FOLDER", help=mnist.FOLDER_HELP)
    run(experiment, Path(__file__).with_name("backprop.py"), parser)
