"""Blackboard's download of its Grade Center. A column is headed `Title [Total Pts: 100 Score] |id`."""

from __future__ import annotations

import re

from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.roster import Person
from autograder.classes.tables import Table

COLUMN = re.compile(r"(?P<title>.*?)\s*(?:\[[^\[\]:]*:\s*(?P<facts>[^\[\]]*)\])?\s*\|\s*\d+", re.DOTALL)
NOT_POINTS = re.compile("up to|percentage|letter|text|complete", re.IGNORECASE)


def layout(table: Table) -> Layout | None:
    matches = {index: match for index, cell in enumerate(table.header) if (match := COLUMN.fullmatch(cell.strip()))}
    if table.column("username") is None or not matches:
        return None
    columns = []
    for index, match in matches.items():
        facts = match["facts"] or ""
        points = re.search(r"\d[\d.,]*", facts)
        unfit = f"it is calculated, or shown as something other than a score ({facts})"
        columns.append(
            Column(index, match["title"], points[0] if points else "", unfit * bool(NOT_POINTS.search(facts)))
        )
    cells = zip(table.names(), table.ids("username"), table.ids("student id"), table.texts("email"), strict=True)
    people = {
        row: Person.of(name, {"login": login, "sis": sis}, email)
        for row, (name, login, sis, email) in enumerate(cells)
        if login
    }
    return Layout("Blackboard", people, columns)
