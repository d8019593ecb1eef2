"""Draws a wrong matrix or image beside the expected one: `pytest --pictures`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hwkit.core.feedback.differences import worst_index
from hwkit.core.values.compare import Comparison, Mismatch

MAX_PICTURES = 3
MAX_LABELLED = 80  # Up to this many cells, each shows its number.


def draw(parts: list[Comparison], folder: Path, test: str) -> Iterator[Path]:
    """Save a picture of each wrong output with two or more axes, and yield its path."""
    drawable = [part for part in parts if part.wrong and _has_matrix(part.actual) and _has_matrix(part.expected)]
    for part in drawable[:MAX_PICTURES]:
        stem = re.sub(r"\W+", "_", f"{test} {part.name}").strip("_")
        path = folder / f"{stem}.png"
        drawn = figure(part)
        folder.mkdir(exist_ok=True)
        drawn.savefig(path, dpi=100)
        yield path


def figure(part: Comparison) -> Any:
    """Expected, actual and their difference. Of more than two axes, it shows the slice that the message names."""
    from matplotlib.figure import Figure

    expected = part.expected.astype(float)
    actual = part.actual.astype(float)
    where = _slice_to_show(part)
    where_in_actual = where if actual.shape == expected.shape else (0,) * (actual.ndim - 2)
    # One scale for both, so that equal numbers look equal.
    limit = max(_largest(expected[where]), _largest(actual[where_in_actual]))
    panels = [
        (f"expected {expected.shape}", expected[where], limit),
        (f"yours {actual.shape}", actual[where_in_actual], limit),
    ]
    if actual.shape == expected.shape:
        with np.errstate(all="ignore"):
            difference = np.where(actual == expected, 0, actual - expected)[where]
        panels.append((f"yours minus expected {actual.shape}", difference, _largest(difference)))

    drawn = Figure(figsize=(4.2 * len(panels), 4), layout="constrained")
    title = part.name
    if where:
        title += f", at [{', '.join(map(str, where))}, :, :]"
    drawn.suptitle(title)
    for axes, panel in zip(drawn.subplots(1, len(panels)), panels, strict=True):
        _draw_panel(axes, *panel)
    return drawn


def _slice_to_show(part: Comparison) -> tuple[int, ...]:
    if part.mismatch is Mismatch.VALUES:
        return worst_index(part)[:-2]
    return (0,) * (part.expected.ndim - 2)


def _draw_panel(axes: Any, title: str, matrix: Any, limit: float) -> None:
    from matplotlib import colormaps

    colours = colormaps["RdBu_r"].with_extremes(bad="gray")
    image = axes.imshow(matrix, cmap=colours, vmin=-limit, vmax=limit, aspect="auto")
    axes.figure.colorbar(image, ax=axes)
    axes.set(title=title, xlabel="column", ylabel="row")
    axes.locator_params(integer=True, min_n_ticks=1)
    if matrix.size <= MAX_LABELLED:
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > 0.6 * limit else "black"
            axes.text(column, row, f"{value:.2g}", ha="center", va="center", fontsize=8, color=colour)


def _has_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim >= 2 and value.size > 0


def _largest(matrix: Any) -> float:
    finite = matrix[np.isfinite(matrix)]
    return np.abs(finite).max(initial=1e-12)
