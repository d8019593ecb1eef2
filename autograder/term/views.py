"""`term.csv` and `term.html`."""

from __future__ import annotations

import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from autograder.classes.numbers import written
from autograder.classes.output import sheets
from autograder.templating import render
from autograder.term.totals import EXCUSED, Part, Standing

HARDEST = 12
AFTER_ASSIGNMENTS = ["dropped", "missing", "excused", "slip_days", "behind", "review"]


@dataclass(frozen=True)
class Question:
    """`share` is of its points, among the `graded` students. `full` of them have all."""

    part: Part
    name: str
    share: float
    full: int
    graded: int


def sheet(parts: list[Part], standings: list[Standing]) -> bytes:
    rows = [
        [
            each.person.name,
            each.person.id,
            each.person.email,
            written(each.total),
            *(written(cell.score) for cell in each.cells),
            " ".join(cell.part.name for cell in each.cells if cell.is_dropped),
            " ".join(cell.part.name for cell in each.cells if cell.is_missing),
            " ".join(cell.part.name for cell in each.cells if cell.status == EXCUSED),
            str(each.slip_days),
            " ".join(each.worries),
            " ".join(each.doubts),
        ]
        for each in standings
    ]
    return sheets.table([["name", "id", "email", "total", *(part.name for part in parts), *AFTER_ASSIGNMENTS], *rows])


def page(parts: list[Part], standings: list[Standing], facts: dict[str, str], notes: list[str], out: Path) -> bytes:
    totals = [each.total for each in standings if each.total is not None]
    handed_in = [
        [cell for each in standings if (cell := each.cells[index]).score is not None and not cell.is_missing]
        for index in range(len(parts))
    ]
    questions = sorted((q for part in parts for q in _questions(part) if q.share < 1), key=lambda q: q.share)
    return render(
        "term.html",
        title="The term so far",
        facts=facts,
        notes=notes,
        parts=parts,
        standings=standings,
        behind=sorted((each for each in standings if each.worries), key=lambda each: each.total or 0),
        mean=statistics.fmean(totals) if totals else None,
        median=statistics.median(totals) if totals else None,
        assignments=[
            (part, cells, statistics.fmean(cell.percent for cell in cells) if cells else 0)
            for part, cells in zip(parts, handed_in, strict=True)
        ],
        questions=questions[:HARDEST],
        number=written,
        link=lambda path: quote(Path(os.path.relpath(path.resolve(), out.resolve())).as_posix(), errors="replace"),
    ).encode(errors="replace")


def _questions(part: Part) -> list[Question]:
    graded = [grade.points for grade in part.record.grades if grade.points and grade.status != "refused"]
    return [
        Question(part, name, statistics.fmean(earned) / worth, sum(each >= worth for each in earned), len(earned))
        for name, worth in part.record.facts.questions.items()
        if worth and (earned := [points[name] for points in graded if name in points])
    ]
