"""Draws a wrong matrix or image beside the expected one: `pytest --pictures`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hwkit.core.values.compare import Comparison

MAX_PICTURES = 3
MAX_LABELLED = 80  # Up to this many cells, each shows its number.


def draw(parts: list[Comparison], folder: Path, test: str) -> Iterator[Path]:
    """Save a picture of each wrong output with two or more axes, and yield its path."""
    drawable = [
        part
        for part in parts
        if part.wrong
        and all(isinstance(x, np.ndarray) and x.ndim >= 2 and x.size for x in (part.actual, part.expected))
    ]
    for part in drawable[:MAX_PICTURES]:
        path = folder / (re.sub(r"\W+", "_", f"{test} {part.name}").strip("_") + ".png")
        figure = _figure(part)
        folder.mkdir(exist_ok=True)
        figure.savefig(path, dpi=100)
        yield path


def _figure(part: Comparison) -> Any:
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    expected, actual = part.expected.astype(float), part.actual.astype(float)
    panels, where = {"expected": expected, "yours": actual}, (0,) * (expected.ndim - 2)
    if expected.shape == actual.shape:
        with np.errstate(all="ignore"):
            difference = panels["yours minus expected"] = np.where(actual == expected, 0, actual - expected)
        worst = np.nan_to_num(np.abs(difference), nan=np.inf).argmax()
        where = tuple(int(index) for index in np.unravel_index(worst, difference.shape)[:-2])
    matrices = {title: a[where if a.shape == expected.shape else (0,) * (a.ndim - 2)] for title, a in panels.items()}
    reach = [np.abs(matrix[np.isfinite(matrix)]).max(initial=1e-12) for matrix in matrices.values()]
    reach[:2] = [max(reach[:2])] * 2  # One scale for both, so that equal numbers look equal.
    figure = Figure(figsize=(4.2 * len(panels), 4), layout="constrained")
    figure.suptitle(part.name + (f", at [{', '.join(map(str, where))}, :, :]" if where else ""))
    colours = colormaps["RdBu_r"].with_extremes(bad="gray")
    for axes, (title, matrix), limit in zip(figure.subplots(1, len(panels)), matrices.items(), reach, strict=True):
        figure.colorbar(axes.imshow(matrix, cmap=colours, vmin=-limit, vmax=limit, aspect="auto"), ax=axes)
        axes.set(title=f"{title} {panels[title].shape}", xlabel="column", ylabel="row")
        axes.locator_params(integer=True, min_n_ticks=1)
        if matrix.size <= MAX_LABELLED:
            for (row, column), value in np.ndenumerate(matrix):
                colour = "white" if abs(value) > 0.6 * limit else "black"
                axes.text(column, row, f"{value:.2g}", ha="center", va="center", fontsize=8, color=colour)
    return figure
