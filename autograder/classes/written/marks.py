"""Decides which of the rows in all the sheets is a student's mark, and checks it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from autograder.build import rubric
from autograder.build.rubric import RubricItem, WrittenQuestion
from autograder.classes.roster import Student, ids_of
from autograder.classes.written import labels, sheet
from autograder.classes.written.sheet import SheetRow
from autograder.errors import GradeworkError

MAX_PROBLEMS = 10  # In one message.


class MarkState(StrEnum):
    """How far the marking of one answer is."""

    MARKED = "marked"
    UNMARKED = "not marked yet"
    STALE = "stale"  # It was marked, and the answer has changed since.
    NO_ANSWER = "no answer found"


@dataclass(frozen=True)
class Mark:
    """What one student gets for one written question, or for an answer that the tests give 0."""

    label: str
    maximum: float | None
    state: MarkState
    points: float = 0  # These three are empty unless it is marked.
    items: tuple[RubricItem, ...] = ()
    comment: str = ""

    @property
    def is_owed(self) -> bool:
        return self.state in (MarkState.UNMARKED, MarkState.STALE)

    @property
    def reason(self) -> str:
        """The mark on one line, for the student."""
        heading = f"Written answer {self.label}, {self.points:g}"
        if self.maximum is not None:
            heading += f" of {self.maximum:g}"
        words = " ".join([*(item.text for item in self.items), self.comment]).split()
        return f"{heading}: {' '.join(words)}" if words else heading


def item_edits(rows: list[SheetRow], label: str) -> list[SheetRow]:
    """The last edit that any marker made to each item of a question."""
    last = {}
    for row in sorted(rows, key=lambda row: row.changed):
        if row.id == sheet.RUBRIC and row.label == label and row.items:
            last[row.items[0].id] = row
    return sorted(last.values(), key=lambda row: row.items[0].id)


def with_edits(question: WrittenQuestion, edits: list[SheetRow]) -> WrittenQuestion:
    items = {item.id: item for item in question.items}
    for row in edits:
        item = row.items[0]
        items[item.id] = replace(item, points=item.points if row.points is None else row.points)
    return replace(question, items=tuple(items.values()))


def rows_by_student(
    rows: list[SheetRow], students: list[Student], questions: dict[str, WrittenQuestion]
) -> list[list[SheetRow]]:
    """A row is for the student with its id, or for all who share the hand-in with that code."""
    ids = ids_of(students)
    teams = defaultdict[str, list[int]](list)
    for place, student in enumerate(students):
        teams[student.handin.code].append(place)
    found: list[list[SheetRow]] = [[] for _ in students]
    problems = []
    for row in rows:
        is_blank = row.points is None and not row.is_from_page
        if is_blank or row.id == sheet.RUBRIC:
            continue
        if not row.id:
            problems.append(f"{row.where} has points but no id.")
            continue
        meant = ids.find(row.id, row.where)
        team = teams[row.id.casefold()] if meant is None else [meant]
        if row.label not in questions and labels.is_zero(row.label):
            problems.append(f"{row.where}: {row.label} names no question of this assignment.")
        elif row.label not in questions:
            asked = ", ".join(label for label in questions if not labels.is_zero(label)) or "none"
            problems.append(f"{row.where}: there is no written question {row.label}. The handout has {asked}.")
        elif not team:
            problems.append(
                f"{row.where}: the id {row.id} matches nobody. Use a code of marks.csv, or an id of grades.csv."
            )
        for place in team:
            found[place].append(row)
    stop_for(problems)
    return found


def stop_for(problems: list[str]) -> None:
    problems = list(dict.fromkeys(problems))
    lines = problems[:MAX_PROBLEMS]
    if len(problems) > MAX_PROBLEMS:
        lines.append(f"There are {len(problems) - MAX_PROBLEMS} more such rows.")
    if lines:
        raise GradeworkError("\n".join(lines))


def latest(rows: list[SheetRow]) -> list[SheetRow]:
    """The rows about one answer, without those that their own marker has changed since."""
    last: dict[str, str] = {}
    for row in rows:
        last[row.marker] = max(row.changed, last.get(row.marker, ""))
    return [row for row in rows if not row.is_from_page or row.changed == last[row.marker]]


def standing(rows: list[SheetRow]) -> list[SheetRow]:
    """The rows about one answer that give points, and that no marker has replaced."""
    replaced: set[str] = set()
    for row in rows:
        replaced.update(row.replaces)
        if row.is_from_page and row.points is None:  # Each earlier save holds a copy of a row that was emptied.
            replaced.add(row.key)
    return [row for row in latest(rows) if row.points is not None and row.key not in replaced]


def total(items: tuple[RubricItem, ...], maximum: float | None) -> float:
    """What some items come to. written.js has the same rule."""
    points = max(0, sum(item.points for item in items))
    if maximum is not None:
        points = min(points, maximum)
    return round(points, 2)


def mark_of(row: SheetRow, question: WrittenQuestion) -> Mark:
    """A row's mark under today's rubric. Points that were typed over the items' sum stay as they are."""
    today = {item.id: item for item in question.items}
    items = tuple(today.get(item.id, item) for item in row.items)
    points = row.points or 0
    if items and points == total(row.items, question.maximum):
        points = total(items, question.maximum)
    return Mark(
        label=question.label,
        maximum=question.maximum,
        state=MarkState.MARKED,
        points=points,
        items=items,
        comment=row.comment,
    )


def out_of_range(row: SheetRow, question: WrittenQuestion, most: float) -> str:
    """What is wrong with a row's points, if anything. `most` is the limit where the rubric gives no maximum."""
    points = mark_of(row, question).points
    start = f"{row.where}: {points:g} points for {row.label}"
    if points < 0:
        return f"{start} is below 0. To take points away, use --adjustments with a reason and no question."
    if question.maximum is None:
        return f"{start} is more than the {most:g} that can be given." if points > most else ""
    if labels.is_zero(row.label) and points >= question.maximum:
        return (
            f"{start} is not less than the question's {question.maximum:g}. An answer that fails its tests cannot "
            "get full marks. If a test is wrong, mend it, or use --adjustments."
        )
    if points > question.maximum:
        return (
            f"{start} is more than its maximum of {question.maximum:g}. Correct the row, or give the question's "
            f'heading in {rubric.FILE} another maximum, as in "## {row.label} ({points:g} points)".'
        )
    return ""


def clashes(rows: list[SheetRow], question: WrittenQuestion) -> Iterator[str]:
    """A problem for each of the rows about one answer that gives other points than the first."""
    first = mark_of(rows[0], question)
    for row in rows:
        mark = mark_of(row, question)
        if mark.points != first.points:
            yield (
                f"{row.id} has two marks for {question.label}: {first.points:g} in {rows[0].where}, and "
                f"{mark.points:g} in {row.where}. Empty the points of one row, or have its marker take it back."
            )


def agreed(rows: list[SheetRow], question: WrittenQuestion) -> Mark:
    """The one mark that rows without a clash give, with the items and comments of them all."""
    given = [mark_of(row, question) for row in rows]
    comments = dict.fromkeys(mark.comment for mark in given if mark.comment)
    items = max((mark.items for mark in given), key=len)
    return replace(given[0], items=items, comment=" ".join(comments))
