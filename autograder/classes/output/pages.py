"""The two pages of a submission: its feedback, for the student, and its code, for the staff."""

from __future__ import annotations

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from autograder.build import rubric
from autograder.classes.concerns import Concern
from autograder.classes.downloads.handin import Fate, FileFate, Handin
from autograder.classes.grades import Grade, names_of
from autograder.classes.inputs import Inputs
from autograder.classes.output import folder
from autograder.classes.output.folder import OutputFolder
from autograder.classes.output.handback import FeedbackZip
from autograder.classes.pool import Judged
from autograder.classes.review import GradeStatus
from autograder.classes.written.marking import Marking
from autograder.judge import headlines
from autograder.templating import render
from hwkit.core.model import scoring
from hwkit.core.model.report import Report, Status, Verdict

MAX_LISTINGS = 12
MAX_CHARACTERS = 200_000  # Of one listing.


class PageWriter:
    """Stages the pages of one run, each under a name of its own."""

    def __init__(self, inputs: Inputs, out: OutputFolder, marking: Marking) -> None:
        self._inputs = inputs
        self._out = out
        self._taken: set[str] = set()
        self._marking = marking
        self._zip = FeedbackZip(inputs.download, has_worksheet=bool(inputs.gradebook and inputs.gradebook.worksheet))
        # A page could be passed on to someone who may still hand in.
        self._held_until = None
        if inputs.manifest.hidden_visibility not in ("visible", "hidden"):
            self._held_until = inputs.deadline.open_until()

    def finish(self) -> list[str]:
        """Stage feedback.zip. Returns notes on the whole class."""
        content = self._zip.content()
        if content:
            self._out.stage(folder.FEEDBACK_ZIP, content)
        return [*self._notes(), *self._zip.notes()]

    def _notes(self) -> Iterator[str]:
        if self._held_until:
            yield (
                f"Work can be handed in until {self._held_until}, so the feedback pages give the hidden tests' points "
                "but not why they failed. Run the command again after that time."
            )

    def write_feedback(self, team: list[Grade], judged: Judged | None) -> list[Grade]:
        """Partners share a page, unless it would show one of them something of the other's. Returns their grades."""
        sharing: dict[tuple[object, ...], list[Grade]] = {}
        for grade in sorted(team, key=lambda grade: grade.score or 0):
            marks = self._marking.marks_of(grade.student)
            zero_marks = self._marking.zero_marks_of(grade.student)
            sharing.setdefault((*_how_it_is_made(grade), *marks, *zero_marks.values()), []).append(grade)
        written = []
        for grades in sharing.values():
            page = f"{folder.FEEDBACK}/{self._new_name(grades[0].handin)}"
            content = self._feedback(grades, judged)
            self._out.stage(page, content)
            if self._zip.is_possible and grades[0].handin.path:
                for grade in grades:  # What is sent to a student does not name their partners.
                    self._zip.add(grade.student, content if len(grades) == 1 else self._feedback([grade], judged))
            written += [replace(grade, feedback_page=page) for grade in grades]
        return written

    def write_code(self, team: list[Grade], judged: Judged, files: list[FileFate]) -> list[Grade]:
        """Partners share this page. Returns their grades."""
        page = f"{folder.CODE}/{PurePosixPath(team[0].feedback_page).name}"
        concerns: list[Concern] = []
        for grade in team:
            concerns += grade.concerns
        listings = []
        for title, text in itertools.islice(self._listings(judged, files), MAX_LISTINGS):
            shown = headlines.UNPRINTABLE.sub("?", text[:MAX_CHARACTERS].rstrip())
            listings.append((title, shown.split("\n"), len(text) > MAX_CHARACTERS))
        content = render(
            "code.html",
            title=f"{self._inputs.manifest.title}: the code of {names_of(team)}",
            grade=team[0],
            concerns=list(dict.fromkeys(concerns)),
            files=[(self._inputs.download.name_of(file), file) for file in files],
            listings=listings,
        )
        self._out.stage(page, content.encode(errors="replace"))
        return [replace(grade, code_page=page) for grade in team]

    def _new_name(self, handin: Handin) -> str:
        """A safe file name that stays the same from run to run."""
        letters = unicodedata.normalize("NFKD", handin.people[0].name).encode("ascii", "ignore").decode()
        slug = "-".join(re.findall("[a-z0-9]+", letters.lower()))[:40] or "student"
        key = ascii((handin.people, handin.path and handin.path.name))
        while True:
            name = f"{slug}-{hashlib.sha256(key.encode()).hexdigest()[:8]}.html"
            if name not in self._taken:
                self._taken.add(name)
                return name
            key += "+"

    def _feedback(self, grades: list[Grade], judged: Judged | None) -> bytes:
        manifest = self._inputs.manifest
        grade = grades[0]
        report = judged.report if judged else None
        if grade.status is GradeStatus.ERROR:
            report = headlines.grader_error(manifest, "")
        if grade.is_over_limit:  # Its verdicts would be a free try.
            report = None
        names = " & ".join(each.name for each in grades)
        has_written = self._marking.counts and (grade.handin.path or grade.score is not None)
        worked_out = (grade.autograded or 0) - grade.penalty + (grade.student.adjustment or 0)
        zero_marks = {}
        if grade.autograded == grade.summary.score:  # Else an earlier score counts in their place.
            zero_marks = self._marking.zero_marks_of(grade.student)
        content = render(
            "feedback.html",
            title=f"{manifest.title}: {names}",
            manifest=manifest,
            names=names,
            grade=grade,
            out_of=self._inputs.out_of,
            written_points=self._inputs.written_points,
            marks=self._marking.marks_of(grade.student) if has_written else [],
            from_tests=round((grade.autograded or 0) - sum(mark.points for mark in zero_marks.values()), 2),
            zero_marks=zero_marks,
            possible=rubric.possible(self._marking.questions.values()),
            below_zero=max(0, -round(worked_out, 2)),
            holds_back_hidden=bool(self._held_until),
            report=report,
            verdicts=_shown_verdicts(report),
            headlines=headlines,
            scoring=scoring,
        )
        return content.encode(errors="replace")

    def _listings(self, judged: Judged, files: list[FileFate]) -> Iterator[tuple[str, str]]:
        """The title and the text of what was graded, and then of the code that was not."""
        if judged.work:
            yield f"{judged.work.name}, as graded", judged.work.text
        for file in files:
            text = "" if file.fate is Fate.GRADED else self._code_in(file)
            if text:
                yield f"{self._inputs.download.name_of(file)}, {file.fate}", text

    def _code_in(self, file: FileFate) -> str:
        if file.path.is_symlink() or not file.path.is_file():
            return ""
        try:
            if file.path.suffix.lower() != ".py":
                return self._inputs.download.drafts.take(file.path).text
            with file.path.open(encoding="utf-8-sig", errors="replace") as opened:
                return opened.read(MAX_CHARACTERS + 1)
        except (OSError, MemoryError) as error:
            return f"This file could not be read: {error!r}."


def _how_it_is_made(grade: Grade) -> tuple[object, ...]:
    """All that a feedback page shows of a grade, beyond the report."""
    return grade.score, grade.about_score, grade.about_lateness, grade.penalty, grade.student.adjustments


def _shown_verdicts(report: Report | None) -> list[Verdict]:
    if not report or report.status is not Status.GRADED:
        return []
    if report.manifest.hidden_visibility == "hidden":
        return [verdict for verdict in report.verdicts if not verdict.hidden]
    return report.verdicts
