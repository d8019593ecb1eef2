"""Numbers of points, as a gradebook's language writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # A thousand and more, or a few with three decimals.
WITH_DECIMALS = re.compile(r"-?[\d.,\s'’]*(?P<mark>[.,])\d+(E[+-]?\d+)?", re.IGNORECASE)
IN_THOUSANDS = re.compile(r"-?\d{1,3}([.,]\d{3})+")
FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋", "0123456789.,-+")
SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3})")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that shows it beyond doubt."""
    for cell in map(str.strip, cells):
        match = WITH_DECIMALS.fullmatch(cell)
        if match and not EITHER.fullmatch(cell) and cell.count(match["mark"]) == 1:
            return match["mark"]
    return None


def parse(cell: str, mark: str | None) -> float | None:
    """The number in a cell. None for anything else, and for one such as 1,000 where nothing shows the decimal mark."""
    cell = SPACING.sub("", cell.translate(FULL_WIDTH).strip().removeprefix("'"))
    mark = decimal_mark([cell]) or mark
    if mark is None and EITHER.fullmatch(cell):
        return None
    whole, _, decimals = cell.partition(mark or ".")
    if IN_THOUSANDS.fullmatch(whole):
        whole = re.sub("[.,]", "", whole)
    try:
        value = float(f"{whole}.{decimals}" if decimals else whole)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def written(value: float | None, mark: str | None = None) -> str:
    """A number with at most two decimals."""
    if value is None:
        return ""
    text = f"{value:z.2f}".rstrip("0").rstrip(".")
    return text.replace(".", mark or ".")
