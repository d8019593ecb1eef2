"""Draws the handout's diagrams of broadcasting, a backward pass and the LSTM: `python diagrams.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Arc, Rectangle
from matplotlib.text import Text
from numpy.typing import NDArray

FORWARD, BACK = "#0072B2", "#D55E00"
FILLS = np.array(["#BFE3F7", "#FBE3A6", "#C6EBD9"])
Point = tuple[float, float]


def arrow(axes: Axes, start: Point, end: Point, colour: str = "black", **style: object) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour, "linewidth": 1.3, **style})


def box(axes: Axes, place: Point, text: str, fill: str = "white", shape: str = "round,pad=0.45") -> Text:
    style = {"boxstyle": shape, "facecolor": fill, "edgecolor": "gray" if fill != "none" else "none"}
    return axes.text(*place, text, ha="center", va="center", fontsize=12, bbox=style)


def join(axes: Axes, start: Text, end: Text, colour: str = "black") -> None:
    arrow(axes, start.get_position(), end.get_position(), colour, patchA=start, patchB=end, shrinkA=8, shrinkB=8)


def grid(axes: Axes, centre: Point, entries: NDArray[np.generic], fills: NDArray[np.str_]) -> None:
    rows, columns = entries.shape
    for (row, column), entry in np.ndenumerate(entries):
        x, y = centre[0] + column - columns / 2, centre[1] + rows / 2 - row - 1
        fill = np.broadcast_to(fills, entries.shape)[row, column]
        axes.add_patch(Rectangle((x, y), 1, 1, facecolor=fill, edgecolor="gray"))
        axes.text(x + 0.5, y + 0.5, str(entry), ha="center", va="center", fontsize=12)


def broadcast() -> Figure:
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    gradient = np.arange(1, 7).reshape(2, 3)
    panels = [
        ("x of shape (3,): an axis is added", np.array([["p", "q", "r"]]), FILLS[None], 0),
        ("x of shape (2, 1): an axis is stretched", np.array([["p"], ["q"]]), FILLS[:2, None], 1),
    ]
    for axes, (title, x, fills, axis) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.set(xlim=(-2, 9.5), ylim=(-1.2, 4.4), aspect="equal", title=title)
        grid(axes, (0.5, 3), x, fills)
        grid(axes, (7, 3), np.broadcast_to(x, gradient.shape), fills)
        grid(axes, (7, 0), gradient, fills)
        grid(axes, (0.5, 0), gradient.sum(axis, keepdims=True), fills)
        arrow(axes, (2.3, 3), (5.2, 3), FORWARD)
        arrow(axes, (5.2, 0), (2.3, 0), BACK)
        axes.text(3.75, 3.25, "values\nare copied", ha="center", color=FORWARD)
        axes.text(3.75, 0.25, "gradients\nare summed", ha="center", color=BACK)
    return figure


def backward() -> Figure:
    figure = Figure(figsize=(8.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(-0.5, 4.6), ylim=(-0.55, 1.5))
    tensors = {
        "a": ((0, 0), "a = 3", "6 + 30 = 36"),
        "b": ((0, 1), "b = 2", "45"),
        "c": ((1.5, 1), "c = ab = 6", "9 + 6 = 15"),
        "d": ((2.7, 0), "d = c + a = 9", "6"),
        "L": ((4.1, 1), "L = cd = 54", "1"),
    }
    edges = [("c", "a", 30), ("c", "b", 45), ("d", "c", 6), ("d", "a", 6), ("L", "c", 9), ("L", "d", 6)]
    boxes = {}
    for name, ((x, y), text, gradient) in tensors.items():
        boxes[name] = box(axes, (x, y), text, "white" if name in "ab" else FILLS[0])
        axes.text(x, y + (0.22 if y else -0.25), f"grad {gradient}", ha="center", va="center", color=BACK, fontsize=11)
    for child, parent, share in edges:
        join(axes, boxes[child], boxes[parent], BACK)
        x, y = np.mean([tensors[child][0], tensors[parent][0]], axis=0)
        axes.text(x, y, str(share), ha="center", va="center", color=BACK, fontsize=12, backgroundcolor="white")
    axes.text(
        2.05, -0.5, "Each arrow is an edge, from a tensor to a parent, with the share that it carries.", ha="center"
    )
    return figure


def lstm() -> Figure:
    figure = Figure(figsize=(8.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(-0.4, 6.4), ylim=(-0.4, 3.5))
    parts = {
        name: box(axes, place, name, "none") for name, place in {"c": (0, 3), "c′": (6, 3), "h′": (6, 1.7)}.items()
    }
    signs = {"keep": ((2, 3), "×"), "add": ((3, 3), "+"), "write": ((3, 2), "×"), "show": ((5, 1.7), "×")}
    parts |= {name: box(axes, place, sign, shape="circle,pad=0.25") for name, (place, sign) in signs.items()}
    parts["tanh"] = box(axes, (5, 2.45), "tanh", shape="round,pad=0.3")
    axes.add_patch(Rectangle((0.6, -0.2), 3.8, 0.45, facecolor="#EEEEEE", edgecolor="gray"))
    axes.text(2.5, 0.02, "scores: $x W_x + h W_h + b$", ha="center", va="center", fontsize=12)
    box(axes, (-0.1, 0.02), "x, h", "none")
    arrow(axes, (0.15, 0.02), (0.6, 0.02))
    for x, (name, role) in enumerate({"i": "input", "f": "forget", "g": "candidate", "o": "output"}.items(), 1):
        squash, fill = ("tanh", FILLS[2]) if name == "g" else ("σ", FILLS[1])
        parts[name] = box(axes, (x, 1), f"{name}: {squash}\n{role}", fill, "round,pad=0.3")
        arrow(axes, (x, 0.25), (x, 1), patchB=parts[name], shrinkA=0, shrinkB=6)
    # The blocks stand in the order of their columns, so the input gate's arrow passes over the forget gate's.
    axes.plot([1, 1, 1.9], [1.33, 2, 2], color="black", linewidth=1.3)
    axes.add_patch(Arc((2, 2), 0.2, 0.24, theta2=180, linewidth=1.3))
    arrow(axes, (2.1, 2), (3, 2), patchB=parts["write"], shrinkA=0, shrinkB=8)
    for route in ("f keep", "g write", "write add", "o show", "tanh show", "show h′"):
        start, end = route.split()
        join(axes, parts[start], parts[end])
    for route in ("c keep", "keep add", "add c′"):
        start, end = route.split()
        join(axes, parts[start], parts[end], FORWARD)
    arrow(axes, (5, 3), (5, 2.45), patchB=parts["tanh"], shrinkA=0, shrinkB=5)
    axes.text(3, 3.3, "The cell state meets one product and one sum.", ha="center", color=FORWARD, fontsize=11)
    return figure


if __name__ == "__main__":
    for draw in (broadcast, backward, lstm):
        drawn = draw()
        for panel in drawn.axes:
            panel.set_axis_off()
        drawn.savefig(Path(sys.argv[1], f"{draw.__name__}.png"), dpi=100, metadata={"Software": None})
