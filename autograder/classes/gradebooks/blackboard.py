"""Blackboard's download of its Grade Center. A column is headed `Title [Total Pts: 100 Score] |id`."""

from __future__ import annotations

import re

from autograder.classes.gradebooks.layout import Column, Layout, matching
from autograder.classes.tables import CsvTable

COLUMN = re.compile(r"(?P<title>.*?)\s*(?:\[[^\[\]:]*:\s*(?P<facts>[^\[\]]*)\])?\s*\|\s*\d+", re.DOTALL)
NOT_POINTS = re.compile("up to|percentage|letter|text|complete", re.IGNORECASE)


def layout(table: CsvTable) -> Layout | None:
    titles = matching(COLUMN, table.header)
    if table.column("username") is None or not titles:
        return None
    logins = table.ids("username")
    everyone = table.people(table.names(), {"login": logins, "sis": table.ids("student id")}, table.texts("email"))
    people = {row: person for row, person in enumerate(everyone) if logins[row]}
    columns = [_column(index, match) for index, match in titles.items()]
    return Layout("Blackboard", people, columns)


def _column(index: int, match: re.Match[str]) -> Column:
    facts = match["facts"] or ""
    points = re.search(r"\d[\d.,]*", facts)
    unfit = ""
    if NOT_POINTS.search(facts):
        unfit = f"it is calculated, or shown as something other than a score ({facts})"
    return Column(index, match["title"], possible=points[0] if points else "", unfit=unfit)
