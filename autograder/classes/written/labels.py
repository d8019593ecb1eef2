"""What the column `question` of a sheet holds if its row is a mark: `W1`, or `zero:` and a question's name."""

from __future__ import annotations

import re

ZERO = "zero:"
WRITTEN = re.compile(r"W\d+", re.IGNORECASE)
OF_ZERO = re.compile(rf"{ZERO}\s*(?P<name>[\w.]+)", re.IGNORECASE)


def read(cell: str) -> str:
    """The label in its usual form. It is empty if the row is no mark."""
    if WRITTEN.fullmatch(cell):
        return cell.upper()
    match = OF_ZERO.fullmatch(cell)
    return of_zero(match["name"]) if match else ""


def of_zero(question: str) -> str:
    """The label of the marks for answers to this question that the tests give 0."""
    return ZERO + question


def is_zero(label: str) -> bool:
    return label.startswith(ZERO)
