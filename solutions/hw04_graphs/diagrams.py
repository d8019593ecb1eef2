"""Draws the handout's explanatory figures into the assignment's figures folder."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

FIGURES = Path(__file__).parents[2] / "assignments" / "hw04_graphs" / "figures"
BLUE, ORANGE, RED = "#9CCBE8", "#F5C48A", "#B34700"
Point = tuple[float, float]


def node(axes: Any, at: Point, number: int, colour: str = BLUE) -> None:
    axes.scatter(*at, s=520, color=colour, edgecolors="gray")
    axes.text(*at, number, ha="center", va="center")


def arrow(axes: Any, source: Point, target: Point, bend: float = 0) -> None:
    style = {"arrowstyle": "-|>", "color": "black", "shrinkA": 12, "shrinkB": 12}
    axes.annotate("", target, source, arrowprops=style | {"connectionstyle": f"arc3,rad={bend}"})


def table(axes: Any, values: Any, shaded: Any, colour: str = "black", **text: str) -> None:
    rows, columns = values.shape
    axes.pcolormesh(shaded, cmap="Blues", vmin=0, vmax=2.5, edgecolors="gray", linewidth=0.5)
    for (row, column), value in np.ndenumerate(values):
        axes.text(column + 0.5, row + 0.5, value, ha="center", va="center", color=colour)
    axes.set_xticks(np.arange(columns) + 0.5, range(columns))
    axes.set_yticks(np.arange(rows) + 0.5, range(rows))
    axes.tick_params(length=0)
    axes.set(aspect="equal", ylim=(rows, 0), **text)


def graph() -> Figure:
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    picture, listed, matrix = (figure.add_subplot(1, 3, place) for place in (1, 2, 3))
    places, edges = [(0.5, 1.0), (0.0, 0.0), (1.0, 0.0), (1.4, 1.0)], np.array([[0, 0, 1, 2], [1, 2, 2, 1]])
    for number, at in enumerate(places):
        node(picture, at, number)
    for source, target in edges.T:
        arrow(picture, places[source], places[target], 0.2 if source else 0)
    picture.set(xlim=(-0.3, 1.7), ylim=(-0.3, 1.3), title="A graph")
    picture.axis("off")
    table(listed, edges, 0 * edges, title="Its edge list", xlabel="edge")
    listed.set_yticks([0.5, 1.5], ["source", "target"])
    adjacency = np.array([[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]])
    table(matrix, adjacency, adjacency, title="Its adjacency matrix", xlabel="source", ylabel="target")
    return figure


def grid() -> Figure:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    kernel, *panels = figure.subplots(1, 3, width_ratios=[1, 2, 2], gridspec_kw={"wspace": 0.15}, squeeze=False)[0]
    table(kernel, np.arange(9).reshape(3, 3), np.zeros((3, 3)), RED, title="Kinds of edge", xlabel="v", ylabel="u")
    for axes, target in zip(panels, (5, 0), strict=True):
        r, c = divmod(target, 4)
        for row, column in np.ndindex(3, 4):
            node(axes, (column, row), 4 * row + column, ORANGE if (row, column) == (r, c) else BLUE)
            if max(abs(row - r), abs(column - c)) == 1:
                arrow(axes, (column, row), (c, r))
                kind, box = 3 * (row - r + 1) + column - c + 1, {"color": "white", "pad": 1}
                at = 0.6 * column + 0.4 * c, 0.6 * row + 0.4 * r
                axes.text(*at, kind, color=RED, ha="center", va="center", bbox=box)
        axes.set(
            xlim=(-0.4, 3.4), ylim=(2.3, -0.3), aspect="equal", title=f"Into node {target} (and kind 4, from itself)"
        )
        axes.axis("off")
    return figure


if __name__ == "__main__":
    for draw in (graph, grid):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=100, metadata={"Software": None})
