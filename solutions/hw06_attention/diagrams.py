"""Draws the handout's explanatory figures into the assignment's figures folder."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

FIGURES = Path(__file__).parents[2] / "assignments" / "hw06_attention" / "figures"
BLUE, ORANGE = "#9CCBE8", "#F5C48A"


def table(axes: Any, labels: Any, shaded: Any, colours: list[str], **text: str) -> None:
    rows, columns = shaded.shape
    axes.pcolormesh(shaded, cmap=ListedColormap(colours), edgecolors="gray", linewidth=0.5)
    for (row, column), label in np.ndenumerate(labels):
        axes.text(column + 0.5, row + 0.5, label, ha="center", va="center")
    axes.set_xticks(np.arange(columns) + 0.5, range(columns))
    axes.set_yticks(np.arange(rows) + 0.5, range(rows))
    axes.tick_params(length=0)
    axes.set(aspect="equal", ylim=(rows, 0), **text)


def masks() -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    causal, padding = np.tri(5, dtype=bool), np.tile([True, True, True, False, False], (5, 1))
    panels = {"Causal": causal, "Padding, length 3": padding, "Both": causal & padding}
    for axes, (title, mask) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        table(axes, np.where(mask, "T", "F"), mask, ["white", BLUE], title=title, xlabel="key", ylabel="query")
    return figure


def heads() -> Figure:
    figure = Figure(figsize=(9, 2.7), layout="constrained")
    x = np.arange(12).reshape(3, 4)
    whole, right, wrong = figure.subfigures(1, 3, wspace=0.1, squeeze=False)[0]
    whole.suptitle("Three tokens of width 4")
    table(whole.subplots(), x, x % 4 >= 2, [BLUE, ORANGE], title=" ", xlabel="feature", ylabel="token")
    for panel, title, parts in ((right, "Right", np.hsplit(x, 2)), (wrong, "Wrong: reshape alone", x.reshape(2, 3, 2))):
        panel.suptitle(title)
        for head, (axes, part) in enumerate(zip(panel.subplots(1, 2), parts, strict=True)):
            table(axes, part, part % 4 >= 2, [BLUE, ORANGE], title=f"head {head}", xlabel="feature")
            axes.collections[0].set_clim(0, 1)
    return figure


if __name__ == "__main__":
    for draw in (masks, heads):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=100, metadata={"Software": None})
