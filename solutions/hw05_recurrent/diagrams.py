"""Draws the handout's explanatory figures: `python diagrams.py`."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

FIGURES = Path(__file__).parents[2] / "assignments" / "hw05_recurrent" / "figures"
FORWARD, BACKWARD, FEEDBACK = "#222222", "#D55E00", "#0072B2"
Point = tuple[float, float]


def canvas(width: float, height: float) -> tuple[Figure, Any]:
    """A blank figure whose coordinates are inches."""
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.axis("off")
    return figure, axes


def label(
    axes: Any, x: float, y: float, text: str, colour: str = FORWARD, size: int = 13, align: str = "center"
) -> None:
    axes.text(x, y, text, color=colour, fontsize=size, ha=align, va="center")


def box(axes: Any, x: float, y: float, text: str, width: float = 1.0, height: float = 0.8, size: int = 12) -> None:
    corner = (x - width / 2, y - height / 2)
    axes.add_patch(FancyBboxPatch(corner, width, height, boxstyle="round,pad=0,rounding_size=0.1", facecolor="#E3F0F9"))
    label(axes, x, y, text, size=size)


def arrow(axes: Any, start: Point, end: Point, colour: str = FORWARD) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.5, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=style | {"linestyle": "--" if colour == BACKWARD else "-"})


def unrolled() -> Figure:
    figure, axes = canvas(10.6, 4.7)
    y = 2.3
    box(axes, 6.5, 4.2, "the loss $L$", width=7.0, height=0.5, size=13)
    for t in range(4):
        x = 0.5 + 3.0 * t  # The state; the step that makes it stands to its left.
        axes.text(
            x, y, f"$h_{t}$", fontsize=15, ha="center", va="center", bbox={"boxstyle": "circle,pad=0.55", "fc": "white"}
        )
        if t == 0:
            continue
        step = x - 1.5
        box(axes, step, y, f"step {t}\n$W, b$", width=0.9)
        for left, right, name in ((x - 2.72, step - 0.45, f"$c_{t - 1}$"), (step + 0.45, x - 0.28, f"$g_{t}$")):
            arrow(axes, (left, y + 0.12), (right, y + 0.12))
            arrow(axes, (right, y - 0.12), (left, y - 0.12), BACKWARD)
            label(axes, (left + right) / 2, y - 0.36, name, BACKWARD)
        arrow(axes, (x - 0.12, y + 0.28), (x - 0.12, 3.95))
        arrow(axes, (x + 0.12, 3.95), (x + 0.12, y + 0.28), BACKWARD)
        label(axes, x + 0.22, 3.3, f"$u_{t}$", BACKWARD, align="left")
        arrow(axes, (step - 0.15, 1.1), (step - 0.15, y - 0.4))
        arrow(axes, (step + 0.15, y - 0.4), (step + 0.15, 1.1), BACKWARD)
        label(axes, step - 0.2, 0.9, f"$x_{t}$")
        label(axes, step + 0.25, 0.9, f"$dx_{t}$", BACKWARD)
    for x, colour, text in ((0.4, FORWARD, "forward: values"), (2.9, BACKWARD, "backward: gradients")):
        arrow(axes, (x, 0.3), (x + 0.6, 0.3), colour)
        label(axes, x + 0.7, 0.3, text, colour, 12, "left")
    label(axes, 6.1, 0.3, "At a state, gradients add:  $g_t = u_t + c_t$", BACKWARD, 12, "left")
    return figure


def captioner() -> Figure:
    figure, axes = canvas(10.6, 3.7)
    y = 1.75
    box(axes, 0.75, y, "feature of\na picture of 2", width=1.3, size=11)
    arrow(axes, (1.4, y), (2.5, y))
    label(axes, 1.95, y + 0.22, "dense, tanh", size=10)
    label(axes, 1.95, y - 0.22, "$h_0$")
    for t, (read, said) in enumerate(zip(["<s>", "t", "w", "o"], ["t", "w", "o", "<e>"], strict=True), 1):
        x = 0.85 + 2.15 * t
        box(axes, x, y, f"step {t}")
        label(axes, x, 0.35, read, size=15)
        arrow(axes, (x, 0.55), (x, y - 0.4))
        label(axes, x + 0.08, 0.9, "embed", size=10, align="left")
        arrow(axes, (x, y + 0.4), (x, 3.05))
        label(axes, x + 0.08, 2.6, "score,\nchoose", size=10, align="left")
        label(axes, x, 3.27, said, size=15)
        if said != "<e>":
            arrow(axes, (x + 0.5, y), (x + 1.65, y))
            label(axes, x + 1.35, y + 0.22, f"$h_{t}$")
            axes.plot([x + 0.2, x + 0.95, x + 0.95], [3.27, 3.27, 0.35], color=FEEDBACK, linewidth=1.5)
            arrow(axes, (x + 0.95, 0.35), (x + 1.95, 0.35), FEEDBACK)
    return figure


if __name__ == "__main__":
    for draw in (unrolled, captioner):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=100, metadata={"Software": None})
