"""Brightspace's export of grades. A column is headed `Title Points Grade <Numeric MaxPoints:100>`."""

from __future__ import annotations

import re

from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.roster import Person
from autograder.classes.tables import Table

COLUMN = re.compile(r"(?P<title>.*?)\s+Points Grade\s*(?:<(?P<facts>.*)>)?", re.DOTALL | re.IGNORECASE)
POINTS = re.compile(r"Max\s*Points\s*:\s*([\d.,]+)", re.IGNORECASE)


def layout(table: Table) -> Layout | None:
    matches = {index: match for index, cell in enumerate(table.header) if (match := COLUMN.fullmatch(cell.strip()))}
    marked = table.column("org defined id", "end-of-line indicator") is not None
    if table.column("org defined id", "username") is None or not (matches or marked):
        return None
    columns = [
        Column(index, match["title"], points[1] if (points := POINTS.search(match["facts"] or "")) else "")
        for index, match in matches.items()
    ]
    cells = zip(table.names(), table.ids("org defined id"), table.ids("username"), table.texts("email"), strict=True)
    ends = table.texts("end-of-line indicator")  # A row that someone added, such as a total, has none.
    people = {
        row: Person.of(name, {"sis": sis, "login": login}, email)
        for row, (name, sis, login, email) in enumerate(cells)
        if (sis or login) and (ends[row] or not any(ends))
    }
    return Layout("Brightspace", people, columns)
