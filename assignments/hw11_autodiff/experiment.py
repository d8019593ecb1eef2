"""Puts your engine to work: `python experiment.py`."""

import argparse
import gc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit import mnist, stand_in
from hwkit.lab import COLOURS, Lab, LabError, run

Array = NDArray[np.float64]
Batch = tuple[Array, NDArray[np.int64]]
Model = Callable[[Any, list[Any], Array], Any]  # From an engine, its tensors of the weights, and inputs, to logits.
BATCH = 32
HIDDEN, EPOCHS = 64, 20  # Of the network that reads digits.
KEYS, STATE, STEPS, GAPS = 4, 16, 150, [3, 10, 20, 30]  # Of the networks that remember.
SECONDS = {"digit classifier": 0.01, "plain network": 0.04, "LSTM": 0.1}  # For one step, at the longest gap.


def gradients(engine: Any, model: Model, weights: list[Array], batch: Batch) -> list[Array]:
    """The whole backward pass of any model."""
    leaves = [engine.Tensor(weight) for weight in weights]
    engine.cross_entropy(model(engine, leaves, batch[0]), batch[1]).backward()
    if any(leaf.grad is None for leaf in leaves):
        raise LabError("After backward, a weight has no gradient. Run the tests to find out why.")
    return [np.asarray(leaf.grad, dtype=np.float64) for leaf in leaves]


def accuracy(engine: Any, model: Model, weights: list[Array], batch: Batch) -> float:
    leaves, (inputs, labels) = [engine.Tensor(weight) for weight in weights], batch
    parts = [inputs[start : start + 100] for start in range(0, len(inputs), 100)]
    guesses = np.concatenate([np.asarray(model(engine, leaves, part).data).argmax(1) for part in parts])
    return float(np.mean(guesses == labels))


def choose_engine(lab: Lab, name: str, model: Model, weights: list[Array], batch: Batch) -> Any:
    """Check your gradients against torch's. Returns your engine, unless it is too slow to train with."""
    import stand_ins

    def step(engine: Any, examples: int) -> list[Array]:
        return gradients(engine, model, weights, (batch[0][:examples], batch[1][:examples]))

    gap = np.max(list(map(stand_in.gap, step(lab.hw, 2), step(stand_ins, 2))))
    if not gap <= stand_in.TOLERANCE:
        raise LabError(f"Your gradients of the {name} differ from torch's. Run the tests to find out why.")
    print(f"Your gradients of the {name} agree with torch's, to {gap:.0e} of the largest.")
    return stand_in.choose(
        lab,
        name,
        trial=lambda engine: {"the gradients": step(engine, 2)},
        steps=[partial(step, examples=1), partial(step, examples=BATCH)],
        seconds=SECONDS[name],
    )


def train(engine: Any, model: Model, weights: list[Array], batches: Iterable[Batch], rate: float, adam: bool) -> None:
    """Change the weights in place. torch's optimiser only takes the steps: the gradients are the engine's."""
    import torch

    shared = [torch.from_numpy(weight) for weight in weights]
    optimiser = (torch.optim.Adam if adam else torch.optim.SGD)(shared, lr=rate)
    for batch in batches:
        for weight, gradient in zip(shared, gradients(engine, model, weights, batch), strict=True):
            weight.grad = torch.tensor(gradient)
        if adam:
            torch.nn.utils.clip_grad_norm_(shared, 1.0)
        optimiser.step()


def draw_graph(lab: Lab) -> None:
    """One neuron with a squared error, and a penalty on its weight."""
    w, x, b, y = map(lab.hw.Tensor, (0.5, 2.0, -0.4, -1.0))
    p, r = w * x, w * w
    z = p + b
    a = z.tanh()
    e = a + y
    s = e * e
    loss = s + r
    names = {w: "w", x: "x", b: "b", y: "y", p: "p = w * x", r: "r = w * w", z: "z = p + b", a: "a = tanh z"}
    names |= {e: "e = a + y", s: "s = e * e", loss: "L = s + r"}
    places = {w: (0, 0), x: (0, 1), p: (1, 1), b: (1, 2), z: (2, 1), a: (3, 1), y: (3, 2), e: (4, 1), s: (5, 1)}
    places |= {r: (3, 0), loss: (6, 0.5)}
    loss.backward()
    figure, axes = lab.figure(figsize=(10, 3.4))
    boxes = {}
    for number, tensor in enumerate(lab.hw.topological_order(loss), 1):
        text = f"{number}.  {names[tensor]}\ndata {float(tensor.data):.3f}\ngrad {float(tensor.grad):.3f}"
        style = {"boxstyle": "round,pad=0.4", "facecolor": "#BFDFF2" if tensor.edges else "white", "edgecolor": "gray"}
        boxes[tensor] = axes.text(*places[tensor], text, ha="center", va="center", bbox=style, fontsize="small")
        for turn, parent in enumerate(tensor.parents):
            bend = (0.5 - turn) / 6 * (tensor.parents.count(parent) - 1)
            ends = {"patchA": boxes[parent].get_bbox_patch(), "patchB": boxes[tensor].get_bbox_patch()}
            arrow = {"arrowstyle": "->", "connectionstyle": f"arc3,rad={bend}", **ends}
            axes.annotate("", places[tensor], places[parent], arrowprops=arrow)
    axes.set(xlim=(-0.5, 6.5), ylim=(2.5, -0.5), title="A graph, numbered in your topological order. Leaves are white.")
    axes.set_axis_off()
    lab.result("weight_gradient", float(w.grad), f"In the drawn graph, w has the gradient {float(w.grad):.3f}.")
    lab.save(figure, "graph")


def perceptron(engine: Any, weights: list[Any], images: Array) -> Any:
    W1, b1, W2, b2 = weights
    z = engine.Tensor(images).reshape((len(images), -1)) @ W1 + b1
    return (z * engine.Tensor(np.asarray(z.data) > 0)) @ W2 + b2  # A ReLU is a product with a constant mask.


def read_digits(lab: Lab) -> None:
    training, test = mnist.load(lab.args.mnist)
    rng, count = np.random.RandomState(0), len(training.labels)
    weights = [0.01 * rng.randn(28 * 28, HIDDEN), np.zeros(HIDDEN), 0.01 * rng.randn(HIDDEN, 10), np.zeros(10)]
    epochs, per_epoch = EPOCHS if count <= 10_000 else EPOCHS // 4, max(1, count // BATCH)
    rows = [part for _ in range(epochs) for part in np.array_split(rng.permutation(count), per_epoch)]
    engine = choose_engine(lab, "digit classifier", perceptron, weights, training)
    batches = ((training.images[part], training.labels[part]) for part in lab.progress(rows, "digits"))
    train(engine, perceptron, weights, batches, 0.2, adam=False)
    score = accuracy(engine, perceptron, weights, test)
    found = {"accuracy": score, "on_your_engine": engine is lab.hw}
    lab.result("digits", found, f"The digit classifier gets {score:.1%} of {len(test.labels):,} held-out digits right.")


def sequences(rng: np.random.RandomState, count: int, gap: int) -> Batch:
    """One-hot symbols, shape (count, 1 + gap, 2 KEYS): a key, which is the label, and then `gap` distractors."""
    symbols = KEYS + rng.randint(KEYS, size=(count, 1 + gap))
    symbols[:, 0] -= KEYS
    return np.eye(2 * KEYS)[symbols], symbols[:, 0].astype(np.int64)


def recurrent(engine: Any, weights: list[Any], inputs: Array, steps: list[Any] | None = None) -> Any:
    """An LSTM or a plain network, by the width of the weights. `steps` receives the tensor of each input."""
    Wx, Wh, b, W_out = weights
    h = c = engine.Tensor(np.zeros((len(inputs), STATE)))
    steps = [] if steps is None else steps
    steps += map(engine.Tensor, inputs.swapaxes(0, 1))
    for x in steps:
        if b.shape[0] == STATE:
            h = (b + h @ Wh + x @ Wx).tanh()
        else:
            h, c = engine.lstm_cell(x, h, c, Wx, Wh, b)
    return h @ W_out


def starting_weights(rng: np.random.RandomState, forget_bias: float | None) -> list[Array]:
    width = STATE if forget_bias is None else 4 * STATE
    shapes = [(2 * KEYS, width), (STATE, width), (STATE, KEYS)]
    Wx, Wh, W_out = (rng.uniform(-1, 1, shape) / np.sqrt(STATE) for shape in shapes)
    return [Wx, Wh, (np.arange(width) // STATE == 1) * float(forget_bias or 0), W_out]


def reach(engine: Any, weights: list[Array], batch: Batch) -> list[float]:
    """The size of the gradient of each input, from the last one back."""
    steps: list[Any] = []
    gradients(engine, partial(recurrent, steps=steps), weights, batch)
    return [float(np.linalg.norm(np.asarray(x.grad))) for x in reversed(steps)]


def remember(lab: Lab) -> None:
    gc.freeze()  # A graph is thousands of objects. Python should not search all of torch for garbage each time.
    figure, (left, right) = lab.figure(1, 2, figsize=(10, 4))
    networks = {"plain network": None, "LSTM with forget bias 0": 0.0, "LSTM with forget bias 3": 3.0}
    engines: dict[str, Any] = {}
    for (name, bias), marker, colour in zip(networks.items(), "s^o", COLOURS, strict=False):
        rng = np.random.RandomState(lab.args.seed)
        start, longest = starting_weights(rng, bias), sequences(rng, BATCH, GAPS[-1])
        kind = name.partition(" with")[0]
        engine = engines[kind] = engines.get(kind) or choose_engine(lab, kind, recurrent, start, longest)
        sizes, scores = reach(engine, start, longest), []
        for gap in lab.progress(GAPS, name):
            weights = [weight.copy() for weight in start]
            train(engine, recurrent, weights, (sequences(rng, BATCH, gap) for _ in range(STEPS)), 0.005, adam=True)
            scores.append(accuracy(engine, recurrent, weights, sequences(rng, 400, gap)))
        fading = sizes[-1] / sizes[0]
        told = ", ".join(f"{score:.0%} at {gap}" for gap, score in zip(GAPS, scores, strict=True))
        lab.result(
            name,
            {"accuracy_by_gap": scores, "fading": fading, "on_your_engine": engine is lab.hw},
            f"The {name} recalls, by gap: {told}. "
            f"Before training, the key's gradient is {fading:.1g} times the last input's.",
        )
        left.semilogy(sizes, color=colour, marker=marker, markevery=5, label=name)
        right.plot(GAPS, 100 * np.array(scores), color=colour, marker=marker, label=name)
    right.axhline(100 / KEYS, color="gray", linestyle="--")
    right.text(GAPS[0], 100 / KEYS - 6, "guessing", color="gray")
    left.set(xlabel="steps before the last", ylabel="size of the input's gradient", title="Before training")
    right.set(xlabel="gap", ylabel="keys recalled (%)", xticks=GAPS, ylim=(0, 104), title="After training")
    left.legend()
    lab.save(figure, "memory")
    gc.unfreeze()


def experiment(lab: Lab) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    draw_graph(lab)
    torch.set_num_threads(1)  # On arrays this small, several threads mostly wait for each other.
    with threadpool_limits(1):
        read_digits(lab)
        remember(lab)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, metavar="FOLDER", help=mnist.FOLDER_HELP)
    parser.add_argument(
        "--seed", type=int, default=1, choices=range(100), metavar="N", help="from 0 to 99: other sequences and weights"
    )
    run(experiment, Path(__file__).with_name("autodiff.py"), parser)
