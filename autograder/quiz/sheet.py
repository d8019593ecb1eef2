"""How much room a paper takes in print. Everything on it is set in rows of one height."""

from __future__ import annotations

import math
from collections.abc import Iterable

from autograder.quiz.record import PrintedItem
from hwkit.core.quiz.items import rows_of

HEIGHT = 256  # Millimetres on a sheet of Letter, which is shorter than A4.
ROOMY_ROW = 4.0
MOST_ROWS = 85  # With more, the type would be under 7.5 points.
HEAD_ROWS = 3.5
GAP_ROWS = 1.2  # Around the code of an item.
TEXT_COLUMNS = 92  # Beside an item's number.
CHOICE_COLUMNS = {4: 22, 2: 50}  # By how many choices stand side by side.


def across(choices: list[str]) -> int:
    """How many of these choices fit side by side."""
    longest = max(map(len, choices))
    return max((count for count, columns in CHOICE_COLUMNS.items() if longest <= columns), default=1)


def item_rows(item: PrintedItem) -> float:
    text = math.ceil(len(item.text) / TEXT_COLUMNS)
    return GAP_ROWS + text + rows_of(item.code.split("\n")) + len(item.choices) / across(item.choices)


def rows(items: Iterable[PrintedItem]) -> float:
    return HEAD_ROWS + sum(map(item_rows, items))


def row_height(items: list[PrintedItem]) -> float:
    """In millimetres, so that the paper fits on one side."""
    return round(min(ROOMY_ROW, HEIGHT / rows(items)), 2)
