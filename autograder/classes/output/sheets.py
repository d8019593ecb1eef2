"""`grades.csv` and `files.csv`."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

from autograder.classes.downloads.handin import Download, FileFate
from autograder.classes.grades import Grade
from autograder.classes.identity.person import Key, Person
from autograder.classes.numbers import written
from hwkit.core.model.manifest import Manifest

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"-?[\d.,]*(\de[+-]\d+)?")


def table(rows: Iterable[list[str]]) -> bytes:
    """A CSV file in which no cell is run as a formula. The byte-order mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_escaped, row))
    return text.getvalue().encode("utf-8-sig", "replace")


def _escaped(cell: str) -> str:
    if FORMULA.match(cell) and not NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def unescaped(cell: str) -> str:
    """A cell as it was before `table`."""
    if cell.startswith("'") and FORMULA.match(cell[1:]):
        return cell[1:]
    return cell


def grades(manifest: Manifest, everyone: list[Grade]) -> bytes:
    ordered = sorted(everyone, key=lambda grade: (grade.name.casefold(), grade.student.person.id))
    rows = [_cells(manifest, grade) for grade in ordered]
    header = [title for title, _ in rows[0]]
    return table([header, *([cell for _, cell in row] for row in rows)])


def _cells(manifest: Manifest, grade: Grade) -> list[tuple[str, str]]:
    """Each column's title and cell. It is no dict, since a question may be called as another column is."""
    student = grade.student
    lateness = student.lateness
    cells = [
        ("name", student.person.name),
        ("id", student.person.id),
        ("score", written(grade.score)),
        ("status", grade.status.value),
    ]
    cells += [(name, written(grade.summary.points.get(name))) for name in manifest.names]
    cells += [
        ("email", student.person.email),
        ("submitted", student.handin.submitted),
        ("late", "" if lateness.days is None else yes_or_no(lateness.days > 0)),
        ("previous", written(grade.previous)),
        ("feedback", grade.feedback_page),
        ("review", grade.review),
        ("autograded", written(grade.autograded)),
        ("hours_late", written(lateness.hours)),
        ("days_late", written(lateness.days)),
        ("late_penalty", "" if grade.autograded is None else written(grade.penalty)),
        ("adjustment", written(student.adjustment)),
        ("ids", "; ".join(map(_key, student.keys))),
    ]
    for question in manifest.questions:
        if question.measure:
            value = grade.summary.metrics.get(question.name)
            cells.append((f"{question.name}: {question.measure.metric}", "" if value is None else f"{value:.6g}"))
    cells.append(("excused", yes_or_no(student.is_excused)))
    return cells


def yes_or_no(fact: bool) -> str:
    return "yes" if fact else "no"


def _key(key: Key) -> str:
    kind, value = key
    quoted = value.replace("%", "%25").replace(";", "%3B")
    return f"{kind or 'id'}:{quoted}"


def files(download: Download, account: list[tuple[FileFate, list[Person]]]) -> bytes:
    rows = []
    for file, people in account:
        names = " & ".join(person.name for person in people)
        ids = " & ".join(person.id for person in people)
        rows.append([download.name_of(file), file.fate, names, ids, file.note])
    return table([["file", "fate", "name", "id", "note"], *sorted(rows)])
