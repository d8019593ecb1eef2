"""Reads all that is known before grading: who is in the class, what each handed in, and what the staff decided."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from autograder.classes import adjustments, earlier, groups
from autograder.classes.adjustments import AdjustmentFile
from autograder.classes.downloads import intake
from autograder.classes.downloads.drafts import Drafts
from autograder.classes.downloads.handin import Download, Handin
from autograder.classes.downloads.reader import Context
from autograder.classes.earlier import EarlierTerm
from autograder.classes.gradebooks.book import Gradebook
from autograder.classes.gradebooks.export import Export
from autograder.classes.identity import seating
from autograder.classes.late import Deadline
from autograder.classes.options import Options
from autograder.classes.output.folder import OutputFolder
from autograder.classes.output.record import RunRecord
from autograder.classes.roster import Student, ids_of
from autograder.classes.written import sheet
from autograder.course.course import COURSE_FILE, Assignment
from autograder.course.seeds import Seed
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class Inputs:
    """What one run of `grade-class` was given, read and checked."""

    assignment: Assignment
    options: Options
    seed: Seed
    deadline: Deadline
    written_points: float
    download: Download
    gradebook: Gradebook | None
    adjustment_files: list[AdjustmentFile]
    earlier_terms: list[EarlierTerm]

    @property
    def manifest(self) -> Manifest:
        return self.assignment.manifest

    @property
    def out_of(self) -> float:
        """Full marks. Extra credit comes on top."""
        return self.manifest.total + self.written_points

    @property
    def facts(self) -> dict[str, str]:
        """All that was chosen for the instructor, for the console and the report."""
        facts = {
            "Course": self.assignment.course.label,
            "Assignment": f"{self.manifest.name}, version {self.manifest.version}",
            "Seed": str(self.seed),
            "Download": f"{self.options.export}, read as from {self.download.source}",
        }
        if self.deadline.due:
            facts["Due"] = str(self.deadline)
        if self.adjustment_files:
            facts["Adjustments"] = ", ".join(str(file.path) for file in self.adjustment_files)
        if self.earlier_terms:
            facts["Compared with"] = ", ".join(str(term.path) for term in self.earlier_terms)
        if self.gradebook:
            facts["Gradebook"] = f"{self.options.gradebook}, from {self.gradebook.system}"
            facts["Column"] = self.gradebook.title
        return facts


def read(
    assignment: Assignment, options: Options, seed: Seed, out: OutputFolder, last: RunRecord | None
) -> tuple[Inputs, list[Student], list[str]]:
    """The inputs, everyone who gets a grade, and notes on the whole class."""
    manifest = assignment.manifest
    deadline = Deadline.of(assignment, options.due)
    written_points = assignment.course.plan(manifest.name).written_points

    members = groups.read(options.groups) if options.groups else []
    known_people = [member.person for member in members]
    gradebook = None
    if options.gradebook:
        gradebook = Gradebook(
            options.gradebook,
            manifest,
            column=options.column,
            unscaled=options.unscaled,
            written_points=written_points,
            last=last,
        )
        known_people = gradebook.people
    download = intake.read(options.export, out.scratch / "download", Context(manifest, known_people), options.source)
    if gradebook and gradebook.worksheet:
        download = gradebook.worksheet.complete(download)

    adjustment_files = adjustments.read_all(options.adjustments, sheet.in_folder(out), manifest.most + written_points)
    earlier_terms = []
    for index, path in enumerate(options.earlier):
        earlier_terms.append(earlier.read(path, out.scratch / f"earlier-{index}", manifest))

    enrolled = gradebook.people if gradebook else None
    students, about_seats = seating.seat(download.handins, enrolled, members, partial(_started_code, download.drafts))
    inputs = Inputs(
        assignment=assignment,
        options=options,
        seed=seed,
        deadline=deadline,
        written_points=written_points,
        download=download,
        gradebook=gradebook,
        adjustment_files=adjustment_files,
        earlier_terms=earlier_terms,
    )
    notes = download.notes + about_seats
    if gradebook:
        notes += gradebook.notes()
    for file in adjustment_files:
        notes += file.notes
    return inputs, students, notes


def read_people(assignment: Assignment, options: Options, scratch: Path) -> tuple[Download, list[Student], list[str]]:
    """The download, everyone in the class and notes on them, for a command that enters no grades."""
    members = groups.read(options.groups) if options.groups else []
    export = Export(options.gradebook) if options.gradebook else None
    enrolled = export.people if export else None
    context = Context(assignment.manifest, enrolled or [member.person for member in members])
    download = intake.read(options.export, scratch / "download", context, options.source)
    if export and export.worksheet:
        download = export.worksheet.complete(download)
    students, notes = seating.seat(download.handins, enrolled, members, partial(_started_code, download.drafts))
    return download, students, download.notes + notes


def apply_decisions(inputs: Inputs, students: list[Student]) -> tuple[list[Student], list[str]]:
    """The students with their lateness, adjustments and excuses, and notes on the whole class."""
    students, notes = inputs.deadline.assess(students)
    students = adjustments.assign(inputs.adjustment_files, students)
    return _with_excuses(inputs, students), notes


def _started_code(drafts: Drafts, handin: Handin) -> str:
    """A hand-in's code, or nothing if no answer is started."""
    if not handin.path:
        return ""
    draft = drafts.read(handin.path)
    return draft.code if draft.answers.count else ""


def _with_excuses(inputs: Inputs, students: list[Student]) -> list[Student]:
    course = inputs.assignment.course
    where = f"{course.root / COURSE_FILE}, those excused from {inputs.manifest.name}"
    ids = ids_of(students)
    # An id may fit nobody, since someone who is excused seldom hands in. `term` knows everyone, and checks it.
    listed = {ids.find(typed, where) for typed in course.plan(inputs.manifest.name).excused}
    marked = []
    for place, student in enumerate(students):
        in_gradebook = False
        if inputs.gradebook and student.seat is not None:
            in_gradebook = inputs.gradebook.is_excused(student.seat)
        marked.append(replace(student, excused_in_gradebook=in_gradebook, excused_in_course=place in listed))
    return marked
