"""From a report to what the class's pages need of it, with every reason for a person to look."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import PurePosixPath

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads.handin import Fate, FileFate, Handin
from autograder.classes.pool import Judged
from autograder.judge import headlines
from hwkit.core.feedback import wording
from hwkit.core.model import scoring
from hwkit.core.model.report import Report, State, Status, Verdict

UNTRIED = (State.NOT_STARTED, State.WAITING, State.NOT_RUN)
MAX_NOTES = 3  # Of a report, beside its doubts.
MAX_EXCERPT = 240  # Characters of a message.


class GradeStatus(StrEnum):
    """The column `status` of grades.csv."""

    GRADED = "graded"
    REFUSED = "refused"
    MISSING = "missing"
    ERROR = "grader error"
    KEPT = "kept higher"
    BY_HAND = "entered by hand"
    OVER_LIMIT = "over the limit"
    UNASSIGNED = "not assigned"


@dataclass(frozen=True, slots=True)
class ReportSummary:
    """What the class's pages need of one report. A large class's whole reports would not fit in memory."""

    status: GradeStatus
    score: float | None = None
    is_gradable: bool = False  # Whether it holds any answer that is started.
    points: dict[str, float] = field(default_factory=dict)  # By question.
    causes: dict[str, str] = field(default_factory=dict)  # Of each wrong answer, or else what its feedback says.
    metrics: dict[str, float] = field(default_factory=dict)  # Of each measured question, on its hidden tests.
    concerns: tuple[Concern, ...] = ()

    def with_marks(self, marks: dict[str, float]) -> ReportSummary:
        """The summary with a person's points for questions that the tests gave 0. They count as the tests' own."""
        if not marks or self.score is None:
            return self
        return replace(self, score=round(self.score + sum(marks.values()), 2), points=self.points | marks)


def summarise(handin: Handin, judged: Judged | None) -> ReportSummary:
    """`judged` is None if nothing was handed in."""
    if judged is None:
        return ReportSummary(GradeStatus.MISSING)
    report = judged.report
    if report.status is Status.GRADER_ERROR:
        last_line = report.for_staff.strip().rpartition("\n")[2]
        return _no_score(f"{last_line} Run the command again.")
    if _may_lose_by_damage(handin, report):
        return _no_score("Their work could not be unpacked from the download. Download it again.")
    return ReportSummary(
        status=GradeStatus.REFUSED if report.status is Status.REFUSED else GradeStatus.GRADED,
        score=scoring.score(report),
        is_gradable=any(verdict.state not in UNTRIED for verdict in report.verdicts),
        points={name: scoring.score(report, question=name) for name in report.manifest.names},
        causes=_causes(report),
        metrics=_metrics(report),
        concerns=tuple(_concerns(judged)),
    )


def fates_of(handin: Handin, judged: Judged | None) -> Iterator[FileFate]:
    """What became of the hand-in's files, now that it is known which was the work."""
    work = judged.work if judged else None
    for file in handin.files:
        if not work or not file.inside:
            yield file
        elif work.name == file.inside:
            yield replace(file, fate=Fate.GRADED, note="")
        elif PurePosixPath(work.name).is_relative_to(file.inside):  # The file is an archive that holds the work.
            yield replace(file, fate=Fate.GRADED, note=work.name.removeprefix(f"{file.inside}/"))
        elif file.inside in work.others:
            yield replace(file, fate=Fate.SUPERSEDED, note=work.others[file.inside])
        else:
            yield file


def _no_score(reason: str) -> ReportSummary:
    return ReportSummary(GradeStatus.ERROR, concerns=(Concern(Topic.ERROR, reason),))


def _may_lose_by_damage(handin: Handin, report: Report) -> bool:
    """Whether points may be lost because of the download, and not because of the student."""
    if report.status is Status.REFUSED:
        return handin.lacks_a_file
    return handin.is_corrupt and not all(verdict.state.is_right for verdict in report.verdicts)


def _causes(report: Report) -> dict[str, str]:
    """Each failed question's cause, from whichever of its two verdicts tells more."""
    failed = [verdict for verdict in report.verdicts if verdict.has_failed]
    causes = {}
    for verdict in sorted(failed, key=_how_telling):
        causes[verdict.question] = verdict.cause or _plain_cause(verdict) or _first_problem(verdict)
    return causes


def _how_telling(verdict: Verdict) -> tuple[bool, ...]:
    """A catalogued mistake tells most, then any cause, then the conditions under which the answer is wrong."""
    # An exception's own words are in the public verdict alone. Else the hidden one is better: it has no values, so
    # answers that are wrong in the same way read alike.
    quotes_exception = verdict.line is not None and not verdict.hidden
    return verdict.known, bool(verdict.cause), bool(_plain_cause(verdict)), quotes_exception, verdict.hidden


def _plain_cause(verdict: Verdict) -> str:
    if verdict.banned:
        return "a banned call."
    if verdict.state is State.TIMED_OUT:
        return "it timed out."
    return wording.right_except(verdict)


def _first_problem(verdict: Verdict) -> str:
    if not verdict.shown or not verdict.shown[0].problems:
        return ""
    return _gist(verdict.shown[0].problems[0])


def _gist(message: str) -> str:
    """A message of the feedback on one line, without the code and the places that are indented below it."""
    lines = [line for line in headlines.bounded(message).split("\n") if not line.startswith(" ")]
    sentences = [line if line.endswith((".", "?", ":")) else f"{line}." for line in lines[:-1] if line]
    return textwrap.shorten(" ".join([*sentences, *lines[-1:]]), MAX_EXCERPT, placeholder=" …")


def _metrics(report: Report) -> dict[str, float]:
    metrics = {}
    for verdict in report.verdicts:
        if verdict.hidden and verdict.metric is not None:
            metrics[verdict.question] = verdict.metric
    return metrics


def _concerns(judged: Judged) -> Iterator[Concern]:
    report = judged.report
    if report.status is Status.REFUSED:
        yield Concern(Topic.REFUSED, report.notes[0].partition("\n")[0])
        return
    if not scoring.score(report):
        yield Concern(Topic.ZERO, _why_zero(report))
    for name in report.passed_over:
        why = judged.work.others.get(name, "") if judged.work else ""
        yield Concern(Topic.FILES, f"Graded {report.file}, not {name}: {why.rstrip('.')}.")
    if report.doubts:
        # A doubt is about what the notes before it say, such as a syntax error.
        said = [_gist(note) for note in report.notes if note not in report.doubts]
        sentences = [f"{note.removesuffix('.')}." for note in said[-MAX_NOTES:]]
        yield Concern(Topic.DOUBT, " ".join(sentences + report.doubts))
    if report.cut_short:
        yield Concern(Topic.DOUBT, headlines.CUT_SHORT)
    slow = [verdict for verdict in report.verdicts if verdict.state is State.TIMED_OUT]
    if slow:
        yield Concern(Topic.TIME, f"In {_questions(slow)}.")
    banned = [verdict for verdict in report.verdicts if verdict.banned]
    if banned:
        yield Concern(Topic.BANNED, f"In {_questions(banned)}. The first is {banned[0].banned}.")
    tabled = _right_only_in_public(report)
    if tabled:
        reason = f"In {_questions(tabled)}, the public tests pass and the hidden ones do not."
        yield Concern(Topic.PUBLIC_ONLY, f"{reason} The code may be a table of the public results.")


def _right_only_in_public(report: Report) -> list[Verdict]:
    """The hidden verdicts of the answers that behave as a table of the public results would."""
    public = [verdict for verdict in report.verdicts if not verdict.hidden]
    hidden = [verdict for verdict in report.verdicts if verdict.hidden]
    right_in_public = {verdict.question for verdict in public if verdict.state.is_right}
    if len(right_in_public) == len(public) and not any(verdict.state.is_right for verdict in hidden):
        return hidden
    found = []
    for verdict in hidden:
        # An honest answer that only misses an edge earns a part, and a catalogued mistake explains itself.
        is_explained = scoring.share(verdict) > 0 or verdict.known or verdict.state is State.NOT_RUN
        if verdict.question in right_in_public and not is_explained:
            found.append(verdict)
    return found


def _questions(verdicts: Iterable[Verdict]) -> str:
    return ", ".join(dict.fromkeys(verdict.question for verdict in verdicts))


def _why_zero(report: Report) -> str:
    tried = [verdict for verdict in report.verdicts if verdict.state not in UNTRIED]
    if not tried:
        return f"No answer in {report.file} is started."
    message = headlines.bounded(wording.message(tried[0]))
    excerpt = textwrap.shorten(message, MAX_EXCERPT, placeholder=" …")
    return f"No test of {report.file} earns a point. The first failure: {excerpt}"
