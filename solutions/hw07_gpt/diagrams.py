"""Draws the handout's diagram of add-and-norm: `python diagrams.py FOLDER`."""

import sys
from itertools import pairwise
from pathlib import Path

from matplotlib.figure import Figure

ROWS = {
    "Norm after (norm_first=False)": ["x", "sublayer", "+", "layer norm", "output"],
    "Norm first (norm_first=True)": ["x", "layer norm", "sublayer", "+", "output"],
}
FILLS = {"sublayer": "#BFE3F7", "layer norm": "#FBE3A6"}
RESIDUAL = "#D55E00"


def draw(path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(2), ROWS.items(), strict=True):
        axes.set(xlim=(-0.3, 4.4), ylim=(-0.5, 1.1))
        axes.set_title(title, loc="left", fontsize=11)
        axes.axis("off")
        boxes = []
        for place, name in enumerate(names):
            outline = "black" if name in (*FILLS, "+") else "none"
            shape = "circle,pad=0.3" if name == "+" else "round,pad=0.5"
            style = {"boxstyle": shape, "facecolor": FILLS.get(name, "white"), "edgecolor": outline}
            boxes.append(axes.text(place, 0, name, ha="center", va="center", fontsize=12, bbox=style))
        for left, right in pairwise(range(len(names))):
            arrow = {"arrowstyle": "->", "patchA": boxes[left], "patchB": boxes[right], "shrinkA": 7, "shrinkB": 7}
            axes.annotate("", (right, 0), (left, 0), arrowprops=arrow)
        plus = names.index("+")
        axes.plot([0.3, 0.3, plus], [0, 0.7, 0.7], color=RESIDUAL, linewidth=1.5)
        arrow = {"arrowstyle": "->", "color": RESIDUAL, "linewidth": 1.5, "shrinkA": 0, "shrinkB": 12}
        axes.annotate("", (plus, 0), (plus, 0.7), arrowprops=arrow)
        axes.text((0.3 + plus) / 2, 0.78, "residual path: x, unchanged", ha="center", color=RESIDUAL)
    figure.savefig(path, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1], "add_and_norm.png"))
