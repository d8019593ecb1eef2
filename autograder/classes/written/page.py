"""Makes `written.html`. The page gets its facts as JSON, and `templates/written.js` does the rest."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from autograder.build import page as handout
from autograder.build.rubric import Rubric, WrittenQuestion
from autograder.classes.grades import Grade, names_of
from autograder.classes.output.folder import WRITTEN_FILES, OutputFolder
from autograder.classes.roster import by_handin
from autograder.classes.written import labels, marks, quoting, rendering
from autograder.classes.written.marks import Mark, MarkState
from autograder.classes.written.sheet import SheetRow
from autograder.classes.zeros import Zero
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.templating import TEMPLATES, render
from hwkit.core.loading.writing import WrittenWork
from hwkit.core.model.manifest import Question

SCRIPTS = ("written-marks.js", "written-groups.js", "written.js")


@dataclass(frozen=True)
class WrittenAnswer:
    """One submission's answer to one question, with what the sheets say of it."""

    code: str
    digest: str  # Empty if no answer was found.
    mark: Mark
    rows: list[SheetRow]  # The latest of each marker.
    counted: list[SheetRow]  # Those that give the mark, or the stale one.
    html: str = ""
    quoted: str = ""  # Their code that the question names.


@dataclass(frozen=True)
class ZeroAnswer:
    """An answer that the tests give 0, with what the sheets say of it."""

    zero: Zero
    answer: WrittenAnswer


class MarkingPage:
    """Gathers what written.html shows."""

    def __init__(
        self, assignment: Assignment, rubric: Rubric, edits: dict[str, list[SheetRow]], out: OutputFolder
    ) -> None:
        self._assignment = assignment
        self._rubric = rubric
        self._edits = edits
        self._out = out

    def show(self, work: WrittenWork) -> dict[str, str]:
        """The HTML of each answer, by its label. Pictures are staged at once, so that none stays in memory."""
        if not self._rubric.questions:
            return {}
        rest = ""
        if work.unplaced:
            rest += "<h3>Text that is under no question</h3>"
            rest += self._staged(rendering.render(work.unplaced, WRITTEN_FILES))
        if work.attachments:
            rest += "<h3>Attached files</h3>"
        for attachment in work.attachments:
            rest += self._staged(rendering.link(attachment, WRITTEN_FILES))
        shown = dict.fromkeys(self._rubric.questions, rest)
        for label, writing in work.answers.items():
            shown[label] = self._staged(rendering.render(writing, WRITTEN_FILES)) + rest
        return shown

    def content(
        self,
        answers: list[WrittenAnswer],
        zeros: list[ZeroAnswer],
        grades: list[Grade],
        class_id: str,
        notes: list[str],
    ) -> bytes:
        questions = [self._question(question, answers) for question in self._rubric.questions.values()]
        for question in self._assignment.manifest.questions:
            own = [each for each in zeros if each.zero.question == question.name]
            if own:
                questions.append(_question_with_zeros(question, own))
        teams = {}
        for handin, team in by_handin(grades).items():
            if handin.path:
                teams[handin.code] = {"names": names_of(team), "page": team[0].code_page}
        facts = {
            "assignment": self._assignment.name,
            "classId": class_id,
            "teams": teams,
            "questions": questions,
        }
        script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in SCRIPTS)
        content = render(
            "written.html",
            title=f"{self._assignment.manifest.title}: marking",
            preamble=self._html(self._rubric.preamble),
            notes=notes,
            facts=facts,
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        return content.encode(errors="replace")

    def _staged(self, rendered: rendering.Rendered) -> str:
        for name, content in rendered.files.items():
            self._out.stage(name, content)
        return str(rendered.html)

    def _question(self, question: WrittenQuestion, answers: list[WrittenAnswer]) -> dict[str, Any]:
        edits = self._edits[question.label]
        edited = marks.with_edits(question, edits)
        changed = {row.items[0].id: row.changed for row in edits}
        return {
            "label": question.label,
            "title": question.label,
            "html": self._html(question.text),
            "guide": self._html(question.guide),
            "maximum": question.maximum,
            "items": [asdict(item) | {"changed": changed.get(item.id, "")} for item in edited.items],
            "answers": [_answer(answer, edited) for answer in answers if answer.mark.label == question.label],
        }

    def _html(self, text: str) -> Markup:
        """Only for the course's own text, since it is not sanitised."""
        try:
            return Markup(handout.body(text, self._assignment.public))
        except GradeworkError:
            return Markup("<pre>{}</pre>").format(text)


def _question_with_zeros(question: Question, zeros: list[ZeroAnswer]) -> dict[str, Any]:
    """Its answers stand in the order of their groups, the largest first."""
    label = labels.of_zero(question.name)
    markable = WrittenQuestion(label=label, text="", maximum=question.points)
    sizes = Counter(each.zero.group for each in zeros)
    groups: dict[str, dict[str, str]] = {}
    answers = []
    for each in sorted(zeros, key=lambda each: (-sizes[each.zero.group], each.zero.group, each.answer.code)):
        zero = each.zero
        groups.setdefault(zero.group, {"failure": zero.failure, "banned": zero.banned})
        code = {"source": zero.code, "method": quoting.method_alone(zero.code, question.target)}
        answers.append(_answer(each.answer, markable) | {"group": zero.group} | code)
    return {
        "label": label,
        "title": question.name,
        "html": Markup("<p>Started, and given 0 by the tests: <code>{}</code></p>").format(question.signature),
        "guide": Markup("<pre>{}</pre>").format(question.docstring),
        "maximum": question.points,
        "items": [],
        "groups": groups,
        "answers": answers,
    }


def _answer(answer: WrittenAnswer, question: WrittenQuestion) -> dict[str, Any]:
    mark = None
    if answer.mark.state is MarkState.MARKED:
        mark = _mark(answer.counted[0], answer.mark) | {"digest": answer.digest}
    elif answer.mark.state is MarkState.STALE:
        last = answer.counted[-1]
        mark = _mark(last, marks.mark_of(last, question)) | {"digest": None}
    return {
        "code": answer.code,
        "digest": answer.digest,
        "html": answer.html,
        "quoted": answer.quoted,
        "mark": mark,
        "keys": [row.key for row in answer.counted],
        "saved": [_mark(row, marks.mark_of(row, question)) for row in answer.rows if row.is_from_page],
    }


def _mark(row: SheetRow, mark: Mark) -> dict[str, Any]:
    """A mark in the form that written-marks.js describes."""
    follows_items = bool(mark.items) and mark.points == marks.total(mark.items, mark.maximum)
    return {
        "items": [asdict(item) for item in mark.items],
        "typed": None if follows_items or row.points is None else mark.points,
        "comment": mark.comment,
        "digest": row.digest,
        "marker": row.marker,
        "changed": row.changed,
        "replaces": row.replaces,
        "apart": row.is_apart or not row.is_from_page,
    }
