"""What the whole class gets wrong. A group counts once."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from autograder.classes.concerns import Concern, Topic
from autograder.classes.grades import Grade
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.classes.roster import by_handin

FEWEST_TO_SUSPECT = 3  # Failures of one question, before its test is in doubt.


@dataclass(frozen=True)
class Suspect:
    """A question that most of the class fails, so that its test may be wrong."""

    question: str
    failed: int
    graded: int
    cause: str  # The commonest that was named.
    alike: int  # How many have that cause.


def suspects(grades: list[Grade]) -> list[Suspect]:
    """The question that most fail comes first."""
    summaries = _graded(grades)
    found = []
    for question, causes in _causes(summaries).items():
        failed = len(causes)
        if failed >= FEWEST_TO_SUSPECT and 2 * failed > len(summaries):
            cause, alike = _commonest(causes)
            found.append(Suspect(question, failed=failed, graded=len(summaries), cause=cause, alike=alike))
    return sorted(found, key=lambda suspect: -suspect.failed)


def with_suspects(grade: Grade, found: list[Suspect]) -> Grade:
    """The grade, with a concern for each suspect question that it fails."""
    concerns = []
    for suspect in found:
        if suspect.question in grade.summary.causes:
            reason = f"{suspect.question} is failed by {suspect.failed} of {suspect.graded}. The test may be wrong."
            concerns.append(Concern(Topic.QUESTION, reason))
    return grade.with_concerns(concerns)


def commonest(grades: list[Grade]) -> dict[str, tuple[str, int]]:
    """For each question, the named cause that most submissions have, and their count."""
    by_question = _causes(_graded(grades))
    return {question: _commonest(causes) for question, causes in by_question.items() if any(causes)}


def _graded(grades: list[Grade]) -> list[ReportSummary]:
    summaries = [team[0].summary for team in by_handin(grades).values()]
    return [summary for summary in summaries if summary.status is GradeStatus.GRADED]


def _causes(summaries: list[ReportSummary]) -> dict[str, list[str]]:
    causes = defaultdict[str, list[str]](list)
    for summary in summaries:
        for question, cause in summary.causes.items():
            causes[question].append(cause)
    return causes


def _commonest(causes: list[str]) -> tuple[str, int]:
    named = Counter(cause for cause in causes if cause)
    if not named:
        return "", 0
    return named.most_common(1)[0]
