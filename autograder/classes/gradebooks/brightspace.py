"""Brightspace's export of grades. A column is headed `Title Points Grade <Numeric MaxPoints:100>`."""

from __future__ import annotations

import re

from autograder.classes.gradebooks.layout import Column, Layout, matching
from autograder.classes.tables import CsvTable

COLUMN = re.compile(r"(?P<title>.*?)\s+Points Grade\s*(?:<(?P<facts>.*)>)?", re.DOTALL | re.IGNORECASE)
POINTS = re.compile(r"Max\s*Points\s*:\s*([\d.,]+)", re.IGNORECASE)


def layout(table: CsvTable) -> Layout | None:
    titles = matching(COLUMN, table.header)
    has_own_columns = table.column("org defined id", "end-of-line indicator") is not None
    if table.column("org defined id", "username") is None or not (titles or has_own_columns):
        return None
    ids = {"sis": table.ids("org defined id"), "login": table.ids("username")}
    ends = table.texts("end-of-line indicator")
    has_ends = any(ends)
    people = {}
    for row, person in enumerate(table.people(table.names(), ids, table.texts("email"))):
        was_added = has_ends and not ends[row]  # By someone, such as a row of totals.
        if person.id and not was_added:
            people[row] = person
    columns = [_column(index, match) for index, match in titles.items()]
    return Layout("Brightspace", people, columns)


def _column(index: int, match: re.Match[str]) -> Column:
    points = POINTS.search(match["facts"] or "")
    return Column(index, match["title"], possible=points[1] if points else "")
