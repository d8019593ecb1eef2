"""Moodle's grading worksheet, of one assignment. Its titles are translated, so its shape tells the columns apart."""

from __future__ import annotations

import re

from autograder.classes.gradebooks.layout import Column, Layout, matching
from autograder.classes.identity.person import Person
from autograder.classes.tables import CsvTable

PARTICIPANT = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")
NUMBER = re.compile(r"\d[\d.,\s]*")
Cells = list[list[str]]
"""The participants' cells, column by column."""


def layout(table: CsvTable) -> Layout | None:
    identifier = table.column("identifier")
    is_english = identifier is not None
    if is_english and not table.rows:
        return Layout("Moodle", {}, [])
    participants = matching(PARTICIPANT, [row[identifier or 0] for row in table.rows])
    starts_right = bool(participants) if is_english else 0 in participants
    is_a_row = PARTICIPANT.fullmatch(table.header[identifier or 0].strip())
    if is_a_row or not starts_right or len(table.header) < 3:
        return None

    cells = []
    for index in range(len(table.header)):
        cells.append([table.rows[row][index].strip() for row in participants])
    columns, sole = _grades(table, cells)
    if not columns and not is_english:
        return None
    can_change = table.texts("grade can be changed")
    locked = frozenset(row for row, cell in enumerate(can_change) if cell.lower() == "no")
    return Layout("Moodle", _people(table, participants, cells), columns, sole=sole, locked=locked)


def _people(table: CsvTable, participants: dict[int, re.Match[str]], cells: Cells) -> dict[int, Person]:
    emails = _emails(cells)
    name_column = table.column("full name")
    if name_column is None and table.column("identifier") is None:
        # With hidden identities there are no names, and the second column says "Submitted" over and over.
        if emails or 2 * len(set(cells[1])) > len(participants):
            name_column = 1
    id_numbers = table.ids("id number")
    logins = table.ids("username")
    people = {}
    for place, (row, match) in enumerate(participants.items()):
        name = match[0] if name_column is None else cells[name_column][place]
        ids = {"moodle": match["number"], "sis": id_numbers[row], "login": logins[row], "identifier": match[0]}
        people[row] = Person.of(name, ids, emails[place] if emails else "")
    return people


def _emails(cells: Cells) -> list[str] | None:
    for column in cells:
        filled = [cell for cell in column if cell]
        if filled and all("@" in cell for cell in filled):
            return column
    return None


def _grades(table: CsvTable, cells: Cells) -> tuple[list[Column], Column | None]:
    """The columns that may be the grade, and the one that surely is."""
    index = table.column("grade")
    if index is not None:
        column = _english_grade(table, cells, index)
        return [column], column
    # The grade stands before its maximum, and comes again in the title "Last modified (grade)".
    columns = []
    for index in range(1, len(cells) - 1):
        following = cells[index + 1]
        is_before_maximum = len(set(following)) == 1 and NUMBER.fullmatch(following[0])
        if is_before_maximum and all(NUMBER.fullmatch(cell) for cell in cells[index] if cell):
            columns.append(Column(index, table.header[index].strip(), possible=following[0]))
    sure = [column for column in columns if _comes_again(column.title, table.header)]
    return columns, sure[0] if len(sure) == 1 else None


def _comes_again(title: str, header: list[str]) -> bool:
    return sum(title.casefold() in other.casefold() for other in header) > 1


def _english_grade(table: CsvTable, cells: Cells, index: int) -> Column:
    maximum = table.column("maximum grade")
    maxima = [""] if maximum is None else sorted(set(cells[maximum]))
    unfit = ""
    if table.column("scale") is not None:
        unfit = "it is graded on a scale"
    elif len(maxima) > 1:
        unfit = f"its rows differ in their maximum grade: {' and '.join(map(repr, maxima))}"
    return Column(index, table.header[index].strip(), possible=maxima[0], unfit=unfit)
