"""Canvas's gradebook export. An assignment's title ends in its id, and a row below it gives the points."""

from __future__ import annotations

import re

from autograder.classes import names
from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.roster import Person
from autograder.classes.tables import Table

ASSIGNMENT = re.compile(r"(.*?)\s*\(\d+\)", re.DOTALL)
NOT_FOR_SCORES = re.compile(
    r"|student|(last|first) ?name|section|notes|root account|(.* )?id|.*(current|final|override) (score|points|grade)"
)
TEST_STUDENT = ("student", "test")  # Canvas's own, for its student view.


def layout(table: Table) -> Layout | None:
    if table.column("id") is None or table.column("student", "last name") is None:
        return None
    ids = {"canvas": table.ids("id"), "sis": table.ids("sis user id"), "login": table.ids("sis login id")}
    people, points = dict[int, Person](), [""] * len(table.header)
    for row, (name, email) in enumerate(zip(table.names("student"), table.texts("email"), strict=True)):
        person = Person.of(name, {kind: cells[row] for kind, cells in ids.items()}, email)
        # The row of points has no id, and its label may be translated. The row of posting policies holds no number.
        is_above = not people and any(re.fullmatch(r"\d[\d.,]*", cell.strip()) for cell in table.rows[row])
        if not person.keys and (names.words(name) == ["points", "possible"] or (is_above and not any(points))):
            points = table.rows[row]
        elif person.keys and (names.spelling(name) != TEST_STUDENT or ids["sis"][row]):
            people[row] = person
    columns = [
        Column(index, match[1] if (match := ASSIGNMENT.fullmatch(cell.strip())) else "", points[index])
        for index, cell in enumerate(table.header)
        if not NOT_FOR_SCORES.fullmatch(cell.strip().lower()) and "read only" not in points[index].lower()
    ]
    return Layout("Canvas", people, columns)
