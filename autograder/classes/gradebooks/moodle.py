"""Moodle's grading worksheet, of one assignment. Its titles are translated, so its shape tells the columns apart."""

from __future__ import annotations

import re
from itertools import pairwise

from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.roster import Person
from autograder.classes.tables import Table

PARTICIPANT = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")
NUMBER = re.compile(r"\d[\d.,\s]*")


def layout(table: Table) -> Layout | None:
    cells = [[row[index].strip() for row in table.rows] for index in range(len(table.header))]
    identifier = table.column("identifier") or 0
    numbers = {row: match for row, cell in enumerate(cells[identifier]) if (match := PARTICIPANT.fullmatch(cell))}
    if not table.rows and table.column("identifier") is not None:
        return Layout("Moodle", {}, [])
    starts = 0 in numbers or (numbers and table.column("identifier") is not None)
    if PARTICIPANT.fullmatch(table.header[identifier].strip()) or not starts or len(cells) < 3:
        return None
    cells = [[column[row] for row in numbers] for column in cells]
    columns, sole = _grades(table, cells)
    if not columns and table.column("identifier") is None:
        return None
    emails = next((column for column in cells if any(column) and all("@" in c for c in column if c)), None)
    name = table.column("full name")
    # With hidden identities there are no names, and the second column says "Submitted" over and over.
    if name is None and table.column("identifier") is None and (emails or 2 * len(set(cells[1])) > len(numbers)):
        name = 1
    sis, logins = table.ids("id number"), table.ids("username")
    people = {
        row: Person.of(
            cells[name][place] if name is not None else match[0],
            {"moodle": match["number"], "sis": sis[row], "login": logins[row], "identifier": match[0]},
            emails[place] if emails else "",
        )
        for place, (row, match) in enumerate(numbers.items())
    }
    locked = frozenset(row for row, cell in enumerate(table.texts("grade can be changed")) if cell.lower() == "no")
    return Layout("Moodle", people, columns, sole, locked)


def _grades(table: Table, cells: list[list[str]]) -> tuple[list[Column], Column | None]:
    """The columns that may be the grade, and the one that surely is."""
    if (grade := table.column("grade")) is not None:
        most = table.column("maximum grade")
        values = {""} if most is None else set(cells[most])
        unfit = f"its rows differ in their maximum grade: {' and '.join(map(repr, sorted(values)))}" * (len(values) > 1)
        unfit = "it is graded on a scale" if table.column("scale") is not None else unfit
        column = Column(grade, table.header[grade].strip(), min(values), unfit)
        return [column], column
    # The grade stands before its maximum, and comes again in the title "Last modified (grade)".
    columns = [
        Column(index, table.header[index].strip(), after[0])
        for index, (own, after) in enumerate(pairwise(cells))
        if index and len(set(after)) == 1 and NUMBER.fullmatch(after[0]) and all(NUMBER.fullmatch(c) for c in own if c)
    ]
    titles = [title.casefold() for title in table.header]
    sure = [column for column in columns if sum(column.title.casefold() in title for title in titles) > 1]
    return columns, sure[0] if len(sure) == 1 else None
