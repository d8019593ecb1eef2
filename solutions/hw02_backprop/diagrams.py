"""Draws the computation graphs of the handout: `python diagrams.py FOLDER`."""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

FORWARD, BACKWARD = "#0072B2", "#D55E00"
Point = tuple[float, float]


def canvas(width: float, low: float, high: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, high - low))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(low, high))
    axes.set_axis_off()
    return figure, axes


def node(axes: Any, at: Point, text: str, operation: bool = True) -> Any:
    """A shaded box for an operation, or a white one for a value. Returns its outline."""
    box = {"boxstyle": "round,pad=0.55", "facecolor": "#E8E8E8" if operation else "white"}
    return axes.text(*at, text, ha="center", va="center", fontsize=13, bbox=box).get_bbox_patch()


def arrow(axes: Any, start: Point, end: Point, colour: str, outlines: tuple[Any, Any]) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.5, "patchA": outlines[0], "patchB": outlines[1]}
    axes.annotate("", end, start, arrowprops=style | {"linestyle": "--" if colour == BACKWARD else "-"})


def edge(axes: Any, nodes: dict[Point, Any], start: Point, end: Point, value: str, gradient: str) -> None:
    """A value's arrow from `start` to `end`, and beside it the gradient's arrow back."""
    (x0, y0), (x1, y1) = start, end
    level = y0 == y1
    for side, colour, text in ((1, FORWARD, value), (-1, BACKWARD, gradient)):
        dx, dy = (0, 0.08 * side) if level else (-0.08 * side, 0)
        a, b = (x0 + dx, y0 + dy), (x1 + dx, y1 + dy)
        if side > 0:
            arrow(axes, a, b, colour, (nodes[start], nodes[end]))
        else:
            arrow(axes, b, a, colour, (nodes[end], nodes[start]))
        across = "center" if level else "right" if side > 0 else "left"
        along = "center" if not level else "bottom" if side > 0 else "top"
        at = ((x0 + x1) / 2 + 2.2 * dx, (y0 + y1) / 2 + 2.2 * dy)
        axes.text(*at, text, color=colour, ha=across, va=along, fontsize=12)


def graph(path: Path, names: list[str], edges: list[tuple[str, str]], inputs: dict[int, tuple[str, str, str]]) -> None:
    """A chain of operations from an input to the loss. `inputs` feed operations from above."""
    gap = 1.9 if len(names) > 6 else 2.2
    figure, axes = canvas(gap * (len(names) - 1) + 1, -1.2, 2)
    places = [(0.5 + gap * i, 0.0) for i in range(len(names))]
    nodes = {at: node(axes, at, names[i], 0 < i < len(names) - 1) for i, at in enumerate(places)}
    for (start, end), labels in zip(pairwise(places), edges, strict=True):
        edge(axes, nodes, start, end, *labels)
    for i, (name, value, gradient) in inputs.items():
        above = (places[i][0], 1.55)
        nodes[above] = node(axes, above, name, False)
        edge(axes, nodes, above, places[i], value, gradient)
    axes.text(0.25, -1, "solid, forward: values", color=FORWARD, fontsize=12)
    axes.text(2.6, -1, "dashed, backward: gradients of the loss", color=BACKWARD, fontsize=12)
    figure.savefig(path, dpi=90, metadata={"Software": None})


def main(folder: Path) -> None:
    values = [("x", 2, -18), ("u", 6, -6), ("z", 2, -6), ("a", 2, -6), ("s", 3, -4), ("L", 4, 1)]
    parameters = {1: ("w", 3, -12), 2: ("b", -4, -6), 4: ("v", 1.5, -8)}

    def labels(name: str, value: float, gradient: float) -> tuple[str, str]:
        return f"${name} = {value}$", rf"$\bar{{{name}}} = {gradient}$"

    graph(
        folder / "graph.png",
        ["$x$", r"$\times$", "$+$", "ReLU", r"$\times$", "$(s-5)^2$", "$L$"],
        [labels(*value) for value in values],
        {i: (f"${value[0]}$", *labels(*value)) for i, value in parameters.items()},
    )
    chain = [("a_0", "D_0"), ("z_0", "D_1"), ("a_1", "D_1"), ("z_1", "D_2")]
    graph(
        folder / "mlp_graph.png",
        ["$x$", "linear", "ReLU", "linear", "loss", "$L$"],
        [*((f"${v}$  $(N, {d})$", rf"$\bar{{{v[0]}}}{v[1:]}$") for v, d in chain), ("$L$", "$1$")],
        {i: (f"$W_{k}, b_{k}$", f"$W_{k}, b_{k}$", rf"$\bar{{W}}_{k}, \bar{{b}}_{k}$") for k, i in enumerate((1, 3))},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
