"""Finds the answers that were started and still earn 0, so that a person can mark those that fail alike together."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from autograder.classes.excerpts import AnswerFile
from autograder.classes.pool import Judged
from autograder.course.course import Assignment
from autograder.judge import headlines
from hwkit.core.feedback import wording
from hwkit.core.loading.submissions import Submission
from hwkit.core.model import scoring
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Question
from hwkit.core.model.report import Verdict

MAX_CHARACTERS = 20_000  # Of the code that is shown.


@dataclass(frozen=True)
class Zero:
    """One submission's answer to one question."""

    question: str
    group: str  # The same for the answers to a question that fail alike.
    digest: str  # Of its code and of the tests. A mark holds as long as this stays.
    code: str
    failure: str  # As the student is told it.
    banned: str  # What it called that is banned.


class ZeroFinder:
    """Finds the zeros in the reports on one assignment."""

    def __init__(self, assignment: Assignment) -> None:
        self._manifest = assignment.manifest
        self._stubs = AnswerFile(assignment.stubs)
        suites = [assignment.public / PUBLIC_SUITE, assignment.private / HIDDEN_SUITE]
        texts = [path.read_text(encoding="utf-8-sig", errors="replace") for path in suites if path.is_file()]
        reference = AnswerFile(assignment.solution.text)
        self._tests = {}
        for question in self._manifest.questions:
            expected = reference.excerpt(question.target, self._stubs)
            self._tests[question.name] = _digest([texts, expected, question.points])

    def find(self, judged: Judged) -> list[Zero]:
        report = judged.report
        lost = []
        for question in self._manifest.questions:
            if question.points and not scoring.score(report, question=question.name):
                lost.append(question)
        if not lost or not judged.work:
            return []
        file = AnswerFile(judged.work.text, judged.work.cells)
        public = {verdict.question: verdict for verdict in report.verdicts if not verdict.hidden}
        hidden = {verdict.question: verdict for verdict in report.verdicts if verdict.hidden}
        zeros = []
        for question in lost:
            if not file.is_started(question.target, self._stubs):
                continue
            verdict = public[question.name]
            if verdict.state.is_right:  # The public tests may be worth no points.
                verdict = hidden[question.name]
            banned = verdict.banned or hidden[question.name].banned
            zeros.append(self._zero(question, verdict, banned, judged.work, file))
        return zeros

    def _zero(self, question: Question, verdict: Verdict, banned: str, work: Submission, file: AnswerFile) -> Zero:
        code = file.excerpt(question.target, self._stubs)
        if file.imports(question.target, self._stubs) & work.helper_names:
            for path, content in sorted(work.helpers.items()):
                if path.endswith(".py"):
                    code += f"\n\n# A helper module\n{content.decode(errors='replace')}"
        digest = _digest([code, self._tests[question.name]])
        if len(code) > MAX_CHARACTERS:
            code = code[:MAX_CHARACTERS] + "\n[cut]"

        # Where the public cases tell nothing of it, an answer is like no other.
        behaviour = verdict.behaviour or digest
        failure = wording.message(verdict)
        file_name = PurePosixPath(work.name).name
        if file_name:  # It often holds the student's.
            failure = failure.replace(file_name, self._manifest.filename)
        return Zero(
            question=question.name,
            group=_digest([question.name, verdict.state.value, banned, verdict.lent, behaviour]),
            digest=digest,
            code=headlines.UNPRINTABLE.sub("?", code),
            failure=headlines.bounded(failure),
            banned=banned,
        )


def _digest(facts: list[object]) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
