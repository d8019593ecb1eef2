"""Canvas's gradebook export. An assignment's title ends in its id, and a row below it gives the points."""

from __future__ import annotations

import re
from collections.abc import Iterator

from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.identity import names
from autograder.classes.identity.person import Person
from autograder.classes.tables import CsvTable

ASSIGNMENT = re.compile(r"(?P<title>.*?)\s*\(\d+\)", re.DOTALL)
NOT_FOR_SCORES = re.compile(
    r"|student|(last|first) ?name|section|notes|root account|(.* )?id|.*(current|final|override) (score|points|grade)"
)
NUMBER = re.compile(r"\d[\d.,]*")
TEST_STUDENT = ("student", "test")  # Canvas's own, for its student view.


def layout(table: CsvTable) -> Layout | None:
    if table.column("id") is None or table.column("student", "last name") is None:
        return None
    ids = {"canvas": table.ids("id"), "sis": table.ids("sis user id"), "login": table.ids("sis login id")}
    people: dict[int, Person] = {}
    points = [""] * len(table.header)
    for row, person in enumerate(table.people(table.names("student"), ids, table.texts("email"))):
        cells = table.rows[row]
        if person.keys:
            if names.spelling(person.name) != TEST_STUDENT or ids["sis"][row]:
                people[row] = person
        elif names.words(person.name) == ["points", "possible"]:
            points = cells
        elif not people and not any(points) and _holds_a_number(cells):
            # The label may be translated. The other row above the students, of posting policies, holds no number.
            points = cells
    return Layout("Canvas", people, list(_columns(table.header, points)))


def _holds_a_number(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def _columns(header: list[str], points: list[str]) -> Iterator[Column]:
    for index, title in enumerate(map(str.strip, header)):
        if NOT_FOR_SCORES.fullmatch(title.lower()) or "read only" in points[index].lower():
            continue
        match = ASSIGNMENT.fullmatch(title)
        yield Column(index, match["title"] if match else "", possible=points[index])
