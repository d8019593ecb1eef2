"""Reads `--adjustments`: points added or taken, each with its reason. A filled sheet of marks is such a file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder.classes import numbers, tables
from autograder.classes.roster import Adjustment, Student, ids_of
from autograder.errors import GradeworkError
from autograder.judge.headlines import UNPRINTABLE

EXPECTED = "It needs the columns id, points and reason."
WRITTEN = re.compile(r"W\d+", re.IGNORECASE)


@dataclass(frozen=True)
class _Entry:
    """`points` is None in a row that is not filled in yet."""

    where: str
    id: str
    points: float | None
    question: str
    reason: str

    @property
    def label(self) -> str:
        return self.question.upper() if WRITTEN.fullmatch(self.question) else ""


@dataclass
class Adjustments:
    """`of` is by each student's `id()`."""

    of: defaultdict[int, list[Adjustment]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)


def read(paths: Sequence[Path], students: list[Student], codes: dict[int, str], most: float) -> Adjustments:
    """`codes` are those of the sheet of marks, by each hand-in's `id()`. No row may be worth more than `most`."""
    ids, teams = ids_of(students), defaultdict[str, list[Student]](list)
    for student in students:
        teams[codes.get(id(student.handin), "")].append(student)
    found, seen, strangers = Adjustments(), dict[tuple[int, str, str], str](), list[str]()
    files = [(path, list(_entries(path, most))) for path in paths]
    found.notes += [f"{path} has no rows, so it changes nothing." for path, entries in files if not entries]
    for entry in (entry for _, entries in files for entry in entries):
        if entry.points is None:
            if not entry.label:  # The report counts the written answers that have no mark.
                found.notes.append(f"{entry.where} has no points, so it changes nothing.")
            continue
        index = ids.find(entry.id, entry.where)
        team = teams.get(entry.id.casefold(), []) if index is None else [students[index]]
        if not team:
            strangers.append(f"{entry.where}: the id {entry.id} matches nobody.")
        for student in team:
            key = id(student), entry.question.casefold(), "" if entry.label else entry.reason.casefold()
            if key in seen:
                raise GradeworkError(
                    f"{entry.where} repeats {seen[key]}: {student.person.label} would get points twice for "
                    f"{entry.label or 'the same reason'}. Keep one row."
                )
            seen[key] = entry.where
            about = f"Written answer {entry.label}" if entry.label else entry.question
            reason = ": ".join(filter(None, [about, entry.reason]))
            found.of[id(student)].append(Adjustment(entry.points, reason, entry.label))
    if strangers:
        more = [f"So do {len(strangers) - 10} more."] * (len(strangers) > 10)
        advice = "Use an id or an email of grades.csv, or a code of marks.csv. Only --gradebook knows who is absent."
        raise GradeworkError("\n".join([*strangers[:10], *more, advice]))
    return found


def _entries(path: Path, most: float) -> Iterator[_Entry]:
    table, _ = tables.read(path, _has_columns, EXPECTED)
    cells = [_signed(cell) for cell in table.texts("points")]
    mark = numbers.decimal_mark(cells)
    columns = zip(table.lines, table.ids("id"), cells, table.texts("question"), table.texts("reason"), strict=True)
    for line, who, cell, question, reason in columns:
        where, points = f"{path}, line {line}", numbers.parse(cell, mark)
        if cell and points is None:
            raise GradeworkError(f"{where}: cannot tell how many points {cell} is. Write a number such as 3 or -1.5.")
        if points is not None:
            if abs(points) > most:
                raise GradeworkError(f"{where}: {cell} points is more than the whole assignment gives, {most:g}.")
            if not who:
                raise GradeworkError(f"{where} has points but no id.")
            if not reason and not WRITTEN.fullmatch(question):
                raise GradeworkError(f"{where} gives no reason. The student sees it beside the points.")
        yield _Entry(where, who, points and round(points, 2), question, " ".join(UNPRINTABLE.sub(" ", reason).split()))


def _has_columns(table: tables.Table) -> bool | None:
    return all(table.column(title) is not None for title in ("id", "points", "reason")) or None


def _signed(cell: str) -> str:
    """With the sign as Python writes it. A word processor makes a dash of a minus."""
    return re.sub(r"^'?[-−–]\s*", "-", re.sub(r"^'?\+\s*(?=[\d.,])", "", cell))
