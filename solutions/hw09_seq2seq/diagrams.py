"""Draws the handout's explanatory figures: `python diagrams.py FOLDER`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

ATTENTION, NETWORK, NORM, PLAIN = "#BFE0F5", "#F8DDA4", "#BFE8DA", "#EEEEEE"


def box(axes: Any, x: float, y: float, text: str, colour: str) -> None:
    axes.fill_between([x - 1.3, x + 1.3], y - 0.3, y + 0.3, facecolor=colour, edgecolor="black", linewidth=0.8)
    axes.text(x, y, text, ha="center", va="center", fontsize=9)


def path(axes: Any, *points: tuple[float, float], colour: str = "black") -> None:
    axes.plot(*zip(*points[:-1], strict=True), color=colour, linewidth=1)
    arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "linewidth": 1}
    axes.annotate("", points[-1], points[-2], arrowprops=arrow)


def column(axes: Any, x: float, boxes: list[tuple[str, str]], bypass: float) -> None:
    """Boxes from the bottom up. A residual path goes round the sublayer below each norm."""
    for y, (text, colour) in enumerate(boxes):
        box(axes, x, y, text, colour)
        if y:
            path(axes, (x, y - 0.7), (x, y - 0.3))
        if colour == NORM:
            side = x + 1.65 * bypass
            path(axes, (x, y - 1.58), (side, y - 1.58), (side, y), (x + 1.3 * bypass, y), colour="gray")


def architecture() -> Figure:
    figure = Figure(figsize=(8, 5.6), layout="constrained")
    axes = figure.subplots()
    norm, network = ("add, layer norm", NORM), ("feed-forward", NETWORK)
    embedding = ("embeddings + positions", PLAIN)
    column(axes, 0, [embedding, ("self-attention", ATTENTION), norm, network, norm], -1)
    attentions = [("causal self-attention", ATTENTION), norm, ("cross-attention", ATTENTION), norm]
    column(axes, 5, [embedding, *attentions, network, norm, ("logits", PLAIN)], 1)
    path(axes, (0, 4.3), (0, 4.9), (2.2, 4.9), (2.2, 3), (3.7, 3), colour="#0072B2")
    axes.text(1.1, 5, "memory (B, S, D)", ha="center", fontsize=9, color="#0072B2")
    axes.text(2.95, 3.1, "keys, values", ha="center", fontsize=9, color="#0072B2")
    for x, y, text in (
        (0, -0.8, "source:  c  a  t"),
        (5, -0.8, "inputs:  <s>  K  AE  T"),
        (5, 7.55, "targets:  K  AE  T  <e>"),
    ):
        axes.text(x, y, text, ha="center")
    for edge, top, text, side in ((-1.9, 4.3, "encoder layer, repeated", -1), (6.9, 6.3, "decoder layer, repeated", 1)):
        axes.plot(
            [edge, edge + 0.1 * side, edge + 0.1 * side, edge], [0.4, 0.4, top, top], color="black", linewidth=0.8
        )
        axes.text(edge + 0.3 * side, (0.4 + top) / 2, text, rotation=90, ha="center", va="center")
    axes.set(xlim=(-2.5, 7.5), ylim=(-1, 7.9))
    axes.axis("off")
    return figure


def masks() -> Figure:
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    source, inputs, real = ["c", "a", "t", "pad", "pad"], ["<s>", "K", "AE", "T"], [1, 1, 1, 0, 0]
    panels = [
        ("Encoder self-attention", source, source, np.array([real] * 5)),
        ("Decoder self-attention", inputs, inputs, np.tri(4)),
        ("Cross-attention", inputs, source, np.array([real] * 4)),
    ]
    for axes, (title, queries, keys, visible) in zip(figure.subplots(1, 3), panels, strict=True):
        axes.pcolormesh(visible, cmap=ListedColormap([PLAIN, "#0072B2"]), edgecolor="white")
        axes.set_xticks(np.arange(len(keys)) + 0.5, keys)
        axes.set_yticks(np.arange(len(queries)) + 0.5, queries)
        axes.set(title=title, xlabel="key", ylabel="query", aspect="equal", ylim=(len(queries), 0))
    return figure


if __name__ == "__main__":
    for draw in (architecture, masks):
        draw().savefig(Path(sys.argv[1], f"{draw.__name__}.png"), dpi=100, metadata={"Software": None})
