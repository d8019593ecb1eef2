"""The part of a run of `grade-class` that is a person's: written answers, and answers that the tests give 0.

It gives out the marks, and offers the rest for marking.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace

from autograder.build import rubric
from autograder.build.rubric import WrittenQuestion
from autograder.classes.concerns import Concern, Topic, some_of
from autograder.classes.downloads.handin import Handin
from autograder.classes.grades import Grade
from autograder.classes.identity.person import Person
from autograder.classes.inputs import Inputs
from autograder.classes.output import folder
from autograder.classes.output.folder import OutputFolder
from autograder.classes.roster import Adjustment, Student
from autograder.classes.written import finding, labels, marks, memory, sheet
from autograder.classes.written.marks import Mark, MarkState
from autograder.classes.written.memory import Memory
from autograder.classes.written.page import MarkingPage, WrittenAnswer, ZeroAnswer
from autograder.classes.written.quoting import CodeQuoter
from autograder.classes.written.sheet import BlankRow, SheetRow
from autograder.classes.zeros import Zero
from hwkit.core.loading.submissions import Submission
from hwkit.core.loading.writing import WrittenWork

MAX_NAMED = 8  # Answers in one note.


class Marking:
    """The marks of a class. Making it reads every sheet, and stops at a mark that cannot be right."""

    def __init__(self, inputs: Inputs, students: list[Student], out: OutputFolder) -> None:
        self._inputs = inputs
        self._out = out
        self._memory = Memory.read(out.path)
        self._answers: list[WrittenAnswer] = []
        self._marks: dict[tuple[Handin, Person], list[Mark]] = {}
        self._zeros: list[ZeroAnswer] = []
        self._zero_marks: dict[tuple[Handin, Person], dict[str, Mark]] = {}
        self._clashes: list[str] = []  # They are told together, so that one rerun is enough.
        self._lacking_rows: list[BlankRow] = []

        self._all_rows: list[SheetRow] = []
        for file in inputs.adjustment_files:
            self._all_rows += sheet.read(file.path)
        as_written = rubric.read(inputs.assignment)
        edits = {label: marks.item_edits(self._all_rows, label) for label in as_written.questions}
        self.questions = {label: marks.with_edits(each, edits[label]) for label, each in as_written.questions.items()}
        self._page = MarkingPage(inputs.assignment, as_written, edits, out)
        self._quoter = CodeQuoter(inputs.assignment, self.questions)
        self._markable = dict(self.questions)
        for question in inputs.manifest.questions:
            label = labels.of_zero(question.name)
            self._markable[label] = WrittenQuestion(label=label, text="", maximum=question.points)

        self._rows: dict[tuple[Handin, Person], list[SheetRow]] = {}
        self._has_written_marks = False
        by_student = marks.rows_by_student(self._all_rows, students, self._markable)
        for student, rows in zip(students, by_student, strict=True):
            self._rows[student.handin, student.person] = rows
            if any(row.label in self.questions for row in rows):
                self._has_written_marks = True
        marks.stop_for([problem for problem in self._problems() if problem])

    @property
    def counts(self) -> bool:
        """Whether written answers earn points in this assignment."""
        return bool(self._inputs.written_points) or self._has_written_marks

    @property
    def has_page(self) -> bool:
        return bool(self.questions or self._zeros)

    @property
    def unmarked(self) -> int:
        """How many answers wait for a mark that would count."""
        return len(self._named(MarkState.UNMARKED) + self._named(MarkState.STALE)) if self.counts else 0

    def add(self, team: list[Student], work: WrittenWork, code: Submission | None) -> list[Student]:
        """Take in a team's answers, and return its students with their marks."""
        handin = team[0].handin
        for student in team:
            self._marks[handin, student.person] = []
        shown = self._page.show(work)
        quoted = self._quoter.quote(code)
        for label, question in self.questions.items():
            answers = [self._answer(student, question, finding.digest_of(work, label)) for student in team]
            for student, answer in zip(team, answers, strict=True):
                self._marks[handin, student.person].append(answer.mark)
            if handin.path:
                # Partners can be marked apart, by their ids. The team's answer waits as long as one of them does.
                owed = [answer for answer in answers if answer.mark.is_owed]
                first = (owed or answers)[0]
                self._answers.append(replace(first, html=shown.get(label, ""), quoted=quoted.get(label, "")))
        return [self._with_marks(student) for student in team]

    def add_zeros(self, team: list[Student], zeros: list[Zero]) -> list[Student]:
        """Take in a team's answers that earn 0, and return its students with any concern about their marks."""
        for student in team:
            self._zero_marks[student.handin, student.person] = {}
        for zero in zeros:
            question = self._markable[labels.of_zero(zero.question)]
            answers = [self._answer(student, question, zero.digest) for student in team]
            for student, answer in zip(team, answers, strict=True):
                if answer.mark.state is not MarkState.UNMARKED:
                    self._zero_marks[student.handin, student.person][zero.question] = answer.mark
            owed = [answer for answer in answers if answer.mark.is_owed]
            self._zeros.append(ZeroAnswer(zero, (owed or answers)[0]))
        return [self._with_lapsed_marks(student) for student in team]

    def zero_marks_of(self, student: Student) -> dict[str, Mark]:
        """Their marks for answers that the tests give 0, by the question's name. A stale one has no points."""
        return self._zero_marks[student.handin, student.person]

    def marks_of(self, student: Student) -> list[Mark]:
        """One for each question."""
        return self._marks[student.handin, student.person]

    def stage(self, grades: list[Grade]) -> list[str]:
        """Make written.html and the blank sheet. Returns notes on the whole class."""
        marks.stop_for(self._clashes)
        if not self.has_page:
            return []
        order = list(self.questions)
        self._answers.sort(key=lambda answer: (order.index(answer.mark.label), not answer.digest, answer.code))
        self._remember()
        notes = list(self._about_total()) if self.questions else []
        page = self._page.content(self._answers, self._zeros, grades, self._memory.class_id, notes)
        self._out.stage(folder.WRITTEN, page)
        about_any = [*self._about_workbooks(), *self._about_zeros()]
        if not self.questions:
            return about_any
        if self._out.is_edited(folder.MARKS):
            self._lacking_rows = self._not_in_sheet()
        else:
            self._out.stage(folder.MARKS, sheet.blank([_blank_row(answer) for answer in self._answers]))
        if not self.counts:
            return about_any
        return [*self._about_queue(), *notes, *about_any]

    def extend_sheet(self) -> None:
        """Add rows for new answers to a marks.csv that a person has edited. Call it once the run cannot stop."""
        if self._lacking_rows:
            sheet.extend(self._out.path / folder.MARKS, self._lacking_rows)

    def _problems(self) -> Iterator[str]:
        most = self._inputs.written_points or self._inputs.manifest.most
        for rows in self._rows.values():
            for label in dict.fromkeys(row.label for row in rows):
                for row in marks.standing([row for row in rows if row.label == label]):
                    yield marks.out_of_range(row, self._markable[label], most)

    def _answer(self, student: Student, question: WrittenQuestion, digest: str) -> WrittenAnswer:
        code = student.handin.code
        rows = [row for row in self._rows[student.handin, student.person] if row.label == question.label]
        given_for = self._memory.given_for(rows, f"{code or student.person.label} {question.label}", digest)
        standing = marks.standing(rows)
        current = [row for row, tie in zip(rows, given_for, strict=True) if row in standing and tie == digest]
        if current:
            self._clashes += marks.clashes(current, question)
            mark = marks.agreed(current, question)
        elif standing:
            mark = Mark(question.label, question.maximum, MarkState.STALE)
        else:
            mark = Mark(question.label, question.maximum, MarkState.UNMARKED if digest else MarkState.NO_ANSWER)
        return WrittenAnswer(code=code, digest=digest, mark=mark, rows=marks.latest(rows), counted=current or standing)

    def _with_marks(self, student: Student) -> Student:
        adjustments = []
        for mark in self.marks_of(student):
            if mark.state is MarkState.MARKED:
                adjustments.append(Adjustment(points=mark.points, reason=mark.reason, label=mark.label))
            if mark.state is MarkState.STALE:
                reason = f"Their mark for {mark.label} is stale: the answer has changed. It counts as 0 until marked."
                student = student.with_concern(Concern(Topic.ADJUSTED, reason))
        adjustments += [each for each in student.adjustments if not each.label]
        return replace(student, adjustments=tuple(adjustments))

    def _with_lapsed_marks(self, student: Student) -> Student:
        """The student, with a concern for each mark on code that no longer counts."""
        rows = self._rows[student.handin, student.person]
        for name in self._inputs.manifest.names:
            standing = marks.standing([row for row in rows if row.label == labels.of_zero(name)])
            mark = self.zero_marks_of(student).get(name)
            if not standing or (mark and mark.state is MarkState.MARKED):
                continue
            why = "the code or the tests have changed" if mark else "that is not an answer that is started and earns 0"
            reason = f"The mark of {standing[-1].points:g} for {name} does not count, since {why}."
            student = student.with_concern(Concern(Topic.ADJUSTED, reason))
        return student

    def _remember(self) -> None:
        shown = self._answers + [each.answer for each in self._zeros]
        self._memory.shown = {f"{answer.code} {answer.mark.label}": answer.digest for answer in shown}
        if not self._memory.class_id:
            facts = ascii([self._inputs.manifest.name, self._memory.shown])
            self._memory.class_id = hashlib.sha256(facts.encode()).hexdigest()[:16]
        self._out.stage(memory.FILE, self._memory.model_dump_json(indent=1).encode())

    def _not_in_sheet(self) -> list[BlankRow]:
        """The answers that wait for a mark, and for which the edited marks.csv has no row to fill in."""
        path = (self._out.path / folder.MARKS).resolve()
        offered = {}
        for row in self._all_rows:
            if row.points is None and row.path.resolve() == path:
                offered[row.id.casefold(), row.label] = row
        lacking = []
        for answer in self._answers:
            blank = offered.get((answer.code, answer.mark.label))
            is_offered = blank and blank.digest in ("", answer.digest) and blank.is_unanswered != bool(answer.digest)
            if answer.mark.is_owed and not is_offered:
                lacking.append(_blank_row(answer))
        return lacking

    def _named(self, state: MarkState) -> list[str]:
        return [f"{answer.code} {answer.mark.label}" for answer in self._answers if answer.mark.state is state]

    def _about_queue(self) -> Iterator[str]:
        unmarked = self._named(MarkState.UNMARKED)
        if unmarked:
            yield f"{len(unmarked)} written answer(s) have no mark yet, and count as 0: {some_of(unmarked, MAX_NAMED)}."
        stale = self._named(MarkState.STALE)
        if stale:
            yield (
                f"{len(stale)} written mark(s) are stale, since the answer has changed. They count as 0 until you "
                f"mark them again: {some_of(stale, MAX_NAMED)}."
            )

    def _about_workbooks(self) -> Iterator[str]:
        for path in sheet.unread_workbooks(self._out):
            yield f"The marks in {path.name} do not count. Save it beside itself as {path.stem}.csv, in CSV UTF-8."

    def _about_zeros(self) -> Iterator[str]:
        waiting = [each.zero for each in self._zeros if each.answer.mark.is_owed]
        if waiting:
            groups = {zero.group for zero in waiting}
            yield (
                f"{len(waiting)} answer(s) were started and earn 0. They wait in {len(groups)} group(s) in "
                f"{folder.WRITTEN}, where you can give each group a share of the points."
            )

    def _about_total(self) -> Iterator[str]:
        counted = self._inputs.written_points
        possible = rubric.possible(self.questions.values())
        if not counted:
            value = "" if possible is None else f" = {possible:g}"
            yield (
                "Written marks count as extra credit. To add them to the total, "
                f"set written_points{value} in course.toml."
            )
        elif possible is not None and possible != counted:
            effect = "nobody can reach full marks" if possible < counted else "a student can exceed full marks"
            yield (
                f"The questions in {rubric.FILE} add up to {possible:g} points, but written_points is {counted:g}. "
                f"Marks are not scaled, so {effect}. Change one of the two."
            )


def _blank_row(answer: WrittenAnswer) -> BlankRow:
    return BlankRow(code=answer.code, label=answer.mark.label, digest=answer.digest, maximum=answer.mark.maximum)
