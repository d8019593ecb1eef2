"""`grades.csv`, `files.csv` and `run.json`."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from autograder.classes import review
from autograder.classes.numbers import written
from autograder.classes.run import Run

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"-?[\d.,]*(\de[+-]\d+)?")
AFTER_QUESTIONS = ["email", "submitted", "late", "previous", "feedback", "review"]
AFTER_REVIEW = ["autograded", "hours_late", "days_late", "late_penalty", "adjustment", "ids"]


def table(rows: Iterable[list[str]]) -> bytes:
    """A cell that would be run as a formula gets an apostrophe. The byte-order mark tells Excel it is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "replace")


def unescaped(cell: str) -> str:
    """A cell as it was before `table`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def keys_in(cell: str) -> list[tuple[str, str]]:
    """Reads the column `ids`."""
    pairs = (pair.strip().partition(":") for pair in cell.split(";") if pair.strip())
    return [("" if kind.lower() == "id" else kind.lower(), unquote(value)) for kind, _, value in pairs]


def _ids(keys: list[tuple[str, str]]) -> str:
    return "; ".join(f"{kind or 'id'}:{value.replace('%', '%25').replace(';', '%3B')}" for kind, value in keys)


def grades(run: Run) -> bytes:
    questions = run.assignment.manifest.names
    metrics = {q.name: f"{q.name}: {q.measure.metric}" for q in run.assignment.manifest.questions if q.measure}
    rows = [
        [
            row.name,
            row.student.person.id,
            written(row.score),
            row.status,
            *(map(written, row.result.points) if row.result.points else [""] * len(questions)),
            row.student.person.email,
            row.handin.submitted,
            {None: "", 0: "no"}.get(row.lateness.days, "yes"),
            written(row.earlier),
            row.feedback,
            row.review,
            written(row.autograded),
            written(row.lateness.hours),
            written(row.lateness.days),
            written(None if row.autograded is None else row.penalty),
            written(sum(each.points for each in row.adjustments) if row.adjustments else None),
            _ids(row.student.keys),
            *(_metric(dict(row.result.metrics).get(name)) for name in metrics),
        ]
        for row in run.rows
    ]
    rows.sort(key=lambda cells: (cells[0].casefold(), cells[1]))
    header = ["name", "id", "score", "status", *questions, *AFTER_QUESTIONS, *AFTER_REVIEW, *metrics.values()]
    return table([header, *rows])


def _metric(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def files(run: Run) -> bytes:
    rows = [
        [
            run.download.name_of(file),
            file.fate,
            " & ".join(person.name for person in people),
            " & ".join(person.id for person in people),
            file.note,
        ]
        for file, people in run.files
    ]
    return table([["file", "fate", "name", "id", "note"], *sorted(rows)])


def record(run: Run, unmarked: int) -> bytes:
    """`unmarked` counts the written answers that are owed a mark."""
    outcome = {"mistakes": review.commonest(run.rows), "unmarked": unmarked}
    return json.dumps(_facts(run) | outcome, indent=1).encode() + b"\n"


def differences(run: Run, path: Path) -> Iterator[str]:
    """What grades this run otherwise than the one that left the record at `path`."""
    try:
        before = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return
    for name, now in _facts(run).items():
        if name in ("course", "assignment", "version", "seed") and before.get(name, now) != now:
            yield f"The {name} is {now}. For the earlier run in this folder it was {before[name]}."
    if len(files := before.get("adjustments") or []) > len(run.options.adjustments):
        yield f"The earlier run in this folder had the adjustments in {', '.join(map(str, files))}. This one has fewer."


def _facts(run: Run) -> dict[str, object]:
    manifest, due, policy = run.assignment.manifest, run.deadline.due, run.deadline.in_force
    return {
        "format": 1,
        "course": str(run.assignment.course.root),
        "assignment": manifest.name,
        "title": manifest.title,
        "version": manifest.version,
        "total": manifest.total,
        "seed": run.seed.value,
        "source": run.download.source,
        "due": run.options.due,
        "column": run.gradebook.title if run.gradebook else None,
        "due_at": due and due.isoformat(),
        "late": policy and policy.model_dump(),
        "plan": run.assignment.course.plan(manifest.name).stamp,
        "written_points": run.written_points,
        "adjustments": list(map(str, run.options.adjustments)),
        "questions": {question.name: question.points for question in manifest.questions if not question.extra_credit},
    }
