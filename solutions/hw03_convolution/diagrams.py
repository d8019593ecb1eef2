"""Draws the handout's explanatory figures: `python diagrams.py`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

FIGURES = Path(__file__).parents[2] / "assignments" / Path(__file__).parent.name / "figures"
BLUE, ORANGE, PALE_BLUE, PALE_GREY = "#0072B2", "#D55E00", "#BFDFF2", "#E4E4E4"


def grid(axes: Any, labels: Any, colours: Any = "white", top: float = 0, left: float = 0) -> None:
    """Draw a table of unit cells. Rows run downwards."""
    colours = np.broadcast_to(colours, np.shape(labels))
    for (row, column), label in np.ndenumerate(labels):
        corner = (left + column, top + row)
        axes.add_patch(Rectangle(corner, 1, 1, facecolor=colours[row, column], edgecolor="#999999", linewidth=0.6))
        axes.text(corner[0] + 0.5, corner[1] + 0.54, str(label).replace("-", "−"), ha="center", va="center")


def outline(axes: Any, top: float, left: float, side: int, colour: str = BLUE, style: str = "-") -> None:
    axes.add_patch(Rectangle((left, top), side, side, fill=False, edgecolor=colour, linewidth=2.5, linestyle=style))


def frame(axes: Any, height: float, width: float, title: str = "") -> None:
    axes.set(xlim=(-0.2, width + 0.2), ylim=(height + 0.2, -0.2), aspect="equal")
    axes.set_title(title, fontsize="medium")
    axes.set_axis_off()


def border(height: int, width: int) -> Any:
    """Cell colours for an image with a padding of 1."""
    return np.where(np.pad(np.ones((height, width)), 1), "white", PALE_GREY)


def sliding_window() -> Figure:
    image = np.array([list(map(int, row)) for row in "100001 010010 001100 100010 010010 001010".split()])
    kernel = 2 * np.eye(3, dtype=int) - 1
    output = np.array([[3, -1, -3, -1], [-3, 1, 0, -3], [-3, -3, 0, 1], [3, -2, -2, -1]])
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    for axes, (i, j) in zip(figure.subplots(1, 3), [(0, 0), (0, 1), (3, 0)], strict=True):
        window, result = np.full(image.shape, "white", "U7"), np.full(output.shape, "white", "U7")
        window[i : i + 3, j : j + 3] = result[i, j] = PALE_BLUE
        done = np.arange(16).reshape(4, 4) <= 4 * i + j
        grid(axes, image, window, left=2)
        outline(axes, i, j + 2, 3)
        grid(axes, kernel, PALE_BLUE, top=7.5)
        grid(axes, np.where(done, output.astype(str), ""), result, top=7.5, left=5)
        outline(axes, 7.5 + i, 5 + j, 1)
        axes.annotate("", (4.8, 9), (3.2, 9), arrowprops={"arrowstyle": "->"})
        axes.text(1.7, 3, "image", ha="right", va="center")
        axes.text(1.5, 7.2, "filter", ha="center")
        axes.text(7, 7.2, "output", ha="center")
        frame(axes, 11.5, 9.5, f"window ({i}, {j}) gives {output[i, j]}".replace("-", "−"))
    return figure


def offsets() -> Figure:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, (u, v) in zip(figure.subplots(1, 3), [(0, 0), (0, 1), (2, 2)], strict=True):
        colours, marks = border(5, 7), np.full((7, 9), "")
        marks[u : u + 6 : 2, v : v + 8 : 2] = "●"
        grid(axes, marks, colours)
        outline(axes, 0, 0, 3)
        frame(axes, 7, 9, f"the pixels that offset ({u}, {v}) meets")
    figure.supxlabel("3 × 3 filter, stride 2. Grey is padding. The first window is outlined.", fontsize="medium")
    return figure


def backward() -> Figure:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    colours, marks = border(6, 8), np.full((8, 10), "", "U3")
    marks[2:5, 2:4], marks[2:5, 4], marks[2:5, 5:7] = "a", "a+b", "b"
    colours[2:5, 4] = PALE_BLUE
    grid(left, marks, colours)
    outline(left, 2, 2, 3)
    outline(left, 2, 4, 3, ORANGE, "--")
    frame(left, 8, 10, "windows a and b each add their share")
    counts = np.zeros((8, 10), dtype=int)
    for i, j in np.ndindex(3, 4):
        counts[2 * i : 2 * i + 3, 2 * j : 2 * j + 3] += 1
    grid(right, counts, border(6, 8))
    frame(right, 8, 10, "how many windows cover each pixel")
    figure.supxlabel("3 × 3 filter, stride 2. Grey is padding, which is cut off to leave dx.", fontsize="medium")
    return figure


if __name__ == "__main__":
    for draw in (sliding_window, offsets, backward):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=100, metadata={"Software": None})
