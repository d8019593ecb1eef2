"""`written.html` and `marks.csv`. A submission goes by a code in both, so that it can be marked without its name."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from autograder.build import page as handout
from autograder.classes.output import sheets
from autograder.classes.output.pages import names_of
from autograder.classes.roster import Row, Student, by_submission
from autograder.classes.run import Run
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.judge.headlines import UNPRINTABLE
from autograder.templating import render

PAGE, SHEET = "written.html", "marks.csv"
SECTION = re.compile(r"^## +(W\d+)\b.*?$(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """`text` is empty where none was found."""

    code: str
    team: list[Row]
    text: str
    mark: float | None


def codes(name: str, students: list[Student]) -> dict[int, str]:
    """By each hand-in's `id()`. Only the assignment and who handed in decide a code, so a new download keeps it."""
    found = dict[str, int]()
    for handin in (team[0].handin for team in by_submission(students) if team[0].handin.path):
        key = ascii([name, sorted(person.email or person.id or person.name for person in handin.people)])
        while (code := f"sub-{hashlib.sha256(key.encode()).hexdigest()[:8]}") in found:
            key += "+"
        found[code] = id(handin)
    return {handin: code for code, handin in found.items()}


def answers(run: Run) -> dict[str, list[Answer]]:
    """By question, in the order of the codes, and with the empty ones last."""
    teams = [team for team in by_submission(run.rows) if team[0].handin.path]
    labels = {*_questions(run.assignment), *(label for t in teams for label, text in t[0].result.written if text)}

    def answer(team: list[Row], label: str) -> Answer:
        marks = [next((each.points for each in row.adjustments if each.label == label), None) for row in team]
        text = UNPRINTABLE.sub("?", dict(team[0].result.written).get(label, ""))
        return Answer(run.codes[id(team[0].handin)], team, text, None if None in marks else marks[0])

    return {
        label: sorted((answer(team, label) for team in teams), key=lambda each: (not each.text, each.code))
        for label in sorted(labels, key=lambda label: int(label[1:]))
    }


def unmarked(run: Run, found: dict[str, list[Answer]]) -> list[tuple[str, str]]:
    """The code and the label of each answer without a mark, if written answers count in this assignment."""
    if not run.written_points and not has_marks(run):
        return []
    return [(each.code, label) for label, own in found.items() for each in own if each.text and each.mark is None]


def cautions(run: Run, found: dict[str, list[Answer]]) -> Iterator[str]:
    if owed := unmarked(run, found):
        listed = ", ".join(map(" ".join, owed[:8])) + " and more" * (len(owed) > 8)
        yield f"{len(owed)} written answer(s) have no mark yet, and count as 0: {listed}."
    if has_marks(run) and not run.written_points:
        yield "Written marks count as extra credit. To add them to the total, set written_points in course.toml."


def sheet(found: dict[str, list[Answer]]) -> bytes:
    rows = [[each.code, label, "", "", "yes" if each.text else "no"] for label, own in found.items() for each in own]
    return sheets.table([["id", "question", "points", "reason", "answered"], *rows])


def page(run: Run, found: dict[str, list[Answer]]) -> bytes:
    assignment = run.assignment
    rubric = assignment.private / "rubric.md"
    text = rubric.read_text(encoding="utf-8-sig", errors="replace") if rubric.exists() else ""

    def shown(markdown: str) -> Markup:
        """The course's own text. A student's is never read as Markdown."""
        try:
            return Markup(handout.body(markdown, assignment.public))
        except GradeworkError:
            return Markup("<pre>{}</pre>").format(markdown)

    return render(
        PAGE,
        title=f"{assignment.manifest.title}: written answers",
        answers=found,
        questions={label: shown(question) for label, question in _questions(assignment).items()},
        preamble=shown(re.sub(r"\A\s*# .*", "", re.split(r"^## ", text, flags=re.MULTILINE)[0])),
        rubrics={label.upper(): shown(section) for label, section in SECTION.findall(text)},
        names_of=names_of,
    ).encode(errors="replace")


def has_marks(run: Run) -> bool:
    return any(each.label for row in run.rows for each in row.adjustments)


def _questions(assignment: Assignment) -> dict[str, str]:
    text = (assignment.public / "README.md").read_text(encoding="utf-8-sig", errors="replace")
    return {question[2:].partition(".")[0]: question for question in handout.WRITTEN.findall(text)}
