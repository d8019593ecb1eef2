"""Draws the handout's figure of a beam: `python diagrams.py`."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

TOKENS = ["<e>", "A", "B", "C"]
# The probabilities of TOKENS after each live beam, and the height at which those four candidates are centred.
BRANCHES = {
    "": ([0.04, 0.5, 0.4, 0.06], 0.0),
    "A": ([0.1, 0.2, 0.3, 0.4], 2.3),
    "B": ([0.05, 0.8, 0.09, 0.06], -2.3),
    "A C": ([0.5, 0.29, 0.12, 0.09], 2.3),
    "B A": ([0.7, 0.05, 0.1, 0.15], -2.3),
}
GREEDY, BEST = "A C <e>", "B A <e>"
BLUE, ORANGE, GRAY = "#0072B2", "#D55E00", "#B0B0B0"
LIVE = {"facecolor": "#D6EAF8", "edgecolor": "black"}
FINISHED = {"facecolor": "#FCE8A8", "edgecolor": "black"}
DROPPED = {"facecolor": "white", "edgecolor": GRAY}


def box(axes: Axes, x: float, y: float, text: str, style: dict[str, str]) -> None:
    colour = "#606060" if style is DROPPED else "black"
    axes.text(x, y, text, ha="center", va="center", color=colour, bbox={"boxstyle": "round,pad=0.35", **style})


def branch(axes: Axes, beam: str, step: int, height: float, probability: float) -> None:
    """Draw the candidates that extend `beam`, and then those that extend the live ones among them."""
    probs, centre = BRANCHES[beam]
    for place, (token, p) in enumerate(zip(TOKENS, probs, strict=True)):
        child, y = f"{beam} {token}".strip(), centre + (1.5 - place) * (1 if beam else 1.9)
        colour = BLUE if BEST.startswith(child) else ORANGE if GREEDY.startswith(child) else GRAY
        axes.plot(
            [step - 1, step - 0.78, step - 0.45, step],
            [height, height, y, y],
            color=colour,
            linewidth=1 if colour == GRAY else 2.5,
            linestyle="--" if colour == ORANGE else "-",
            zorder=1 if colour == GRAY else 2,
        )
        axes.text(step - 0.35, y + 0.1, f"× {p:g}", ha="center", va="bottom", fontsize=9)
        style = LIVE if child in BRANCHES else FINISHED if child in (GREEDY, BEST) else DROPPED
        box(axes, step, y, f"{child}:  {probability * p:.3g}", style)
        if style is LIVE:
            branch(axes, child, step + 1, y, probability * p)


def main() -> None:
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    axes = figure.subplots()
    box(axes, 0, 0, "prompt:  1", LIVE)
    branch(axes, "", 1, 0, 1)
    for step in (1, 2, 3):
        axes.text(step, 4.6, f"Step {step}", ha="center", weight="bold")
    axes.set(xlim=(-0.2, 3.25), ylim=(-4.3, 5), title="Beam search with two beams")
    axes.axis("off")
    legend = [
        Patch(label="chosen: live", facecolor=LIVE["facecolor"], edgecolor="black"),
        Patch(label="chosen: finished", facecolor=FINISHED["facecolor"], edgecolor="black"),
        Patch(label="dropped", facecolor="white", edgecolor=GRAY),
        Line2D([], [], color=BLUE, linewidth=2.5, label="beam search's result"),
        Line2D([], [], color=ORANGE, linewidth=2.5, linestyle="--", label="greedy decoding"),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=5, frameon=False)
    path = Path(__file__).parents[2] / "assignments" / "hw08_decoding" / "figures" / "beam.png"
    figure.savefig(path, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
