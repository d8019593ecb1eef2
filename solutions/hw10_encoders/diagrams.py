"""Draws the handout's two explanatory figures: `python solutions/hw10_encoders/diagrams.py`."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

FIGURES = Path(__file__).parents[2] / "assignments" / "hw10_encoders" / "figures"
GREY, BLUE, ORANGE = "#EEEEEE", "#CFE6F5", "#FAD9B8"


def canvas(width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    return figure, axes


def box(axes: Any, x: float, y: float, text: str, colour: str = GREY, width: float = 0.95) -> None:
    axes.add_patch(Rectangle((x - width / 2, y - 0.19), width, 0.38, facecolor=colour, edgecolor="gray"))
    axes.text(x, y, text, ha="center", va="center")


def arrow(axes: Any, x: float, start: float, end: float) -> None:
    axes.annotate("", (x, end), (x, start), arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})


def masking() -> None:
    figure, axes = canvas(8.6, 3.5)
    text = ["[CLS]", "the", "dog", "barked", "loudly", "[SEP]"]
    changes = {1: ("[MASK]", "masked, 80%"), 3: ("spoon", "random, 10%"), 4: ("loudly", "kept, 10%")}
    for y, label in ((3.15, "text"), (2.15, "inputs"), (0.35, "scored on")):
        axes.text(1, y, label, ha="right", va="center")
    for t, token in enumerate(text):
        x = 1.7 + 1.25 * t
        shown, action = changes.get(t, (token, ""))
        box(axes, x, 3.15, token)
        box(axes, x, 2.15, shown, ORANGE if action else GREY)
        arrow(axes, x, 2.96, 2.34)
        arrow(axes, x, 1.96, 1.44)
        if action:
            axes.text(x, 2.7, action, ha="center", va="center", fontsize=9, backgroundcolor="white")
            arrow(axes, x, 1.06, 0.54)
            box(axes, x, 0.35, token, ORANGE)
    box(axes, 4.825, 1.25, "encoder: every position sees all six", BLUE, 7.2)
    figure.savefig(FIGURES / "masking.png", dpi=100, metadata={"Software": None})


def blocks() -> None:
    figure, axes = canvas(8, 4.9)
    after = ["self-attention", "+", "norm1", "up, activation, down", "+", "norm2"]
    first = ["norm1", "self-attention", "+", "norm2", "up, activation, down", "+"]
    for x, title, steps in ((1.8, "Norm after: BERT", after), (5.8, "Norm first: ViT", first)):
        axes.text(x, 4.7, title, ha="center", va="center", fontsize=12)
        for i, step in enumerate(steps):
            y = 3.95 - 0.68 * i
            arrow(axes, x, y + 0.49, y + 0.19)
            colour = GREY if step == "+" else ORANGE if step.startswith("norm") else BLUE
            box(axes, x, y, step, colour, 0.4 if step == "+" else 1.9)
            if step == "+":
                top = 3.95 - 0.68 * (i // 3 * 3) + 0.39
                axes.plot([x, x + 1.35, x + 1.35], [top, top, y], color="black", linewidth=1)
                axes.annotate("", (x + 0.2, y), (x + 1.35, y), arrowprops={"arrowstyle": "->", "shrinkA": 0})
        arrow(axes, x, 0.36, 0.06)
    figure.savefig(FIGURES / "blocks.png", dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    masking()
    blocks()
