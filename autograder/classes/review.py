"""From a report to what the class's pages need of it, with every reason for a person to look."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from autograder.classes.pool import Graded
from autograder.classes.roster import Concern, Fate, File, Handin, Result, Row, Topic, by_submission
from autograder.judge import headlines
from hwkit.core.feedback import wording
from hwkit.core.model import scoring
from hwkit.core.model.report import Report, State, Status, Verdict

ERROR, MISSING, KEPT = "grader error", "missing", "kept higher"
EXCUSED = "They are excused in the gradebook"
UNTRIED = (State.NOT_STARTED, State.WAITING, State.NOT_RUN)
FEWEST_TO_SUSPECT = 3  # Failures of one question, before its test is in doubt.


@dataclass(frozen=True)
class Suspect:
    """A question that most of the class fails. `cause` is the commonest that was named, and `alike` its count."""

    question: str
    failed: int
    graded: int
    cause: str
    alike: int


def result_of(handin: Handin, graded: Graded | None) -> Result:
    if graded is None:
        return Result(MISSING)
    report = graded.report
    if report.status is Status.GRADER_ERROR:
        last_line = report.for_staff.strip().rpartition("\n")[2]
        return Result(ERROR, concerns=(Concern(Topic.ERROR, f"{last_line} Run the command again."),))
    if report.status is Status.REFUSED and handin.damaged:
        reason = "Their work could not be unpacked from the download. Download it again."
        return Result(ERROR, concerns=(Concern(Topic.ERROR, reason),))
    # Of a question's two verdicts the later in this order has the say: a catalogued mistake, then any cause,
    # then the conditions under which it is wrong.
    failed = [verdict for verdict in report.verdicts if verdict.has_failed]
    failed.sort(key=lambda v: (v.known, bool(v.cause), bool(_plain_cause(v)), v.hidden))
    causes = {verdict.question: verdict.cause or _plain_cause(verdict) for verdict in failed}
    points = tuple(scoring.score(report, question=name) for name in report.manifest.names)
    metrics = tuple((v.question, v.metric) for v in report.verdicts if v.hidden and v.metric is not None)
    score, concerns, written = scoring.score(report), tuple(_concerns(graded)), tuple(report.written.items())
    return Result(report.status.value, score, points, tuple(causes.items()), concerns, metrics, written)


def files_of(handin: Handin, graded: Graded | None) -> Iterator[File]:
    """The hand-in's lines of the account, now that it is known which file was the work."""
    work = graded.work if graded else None
    for file in handin.files:
        if work and file.inside and PurePosixPath(work.name).is_relative_to(file.inside):
            within = "" if work.name == file.inside else work.name.removeprefix(f"{file.inside}/")
            yield replace(file, fate=Fate.GRADED, note=within)
        elif work and file.inside in work.others:
            yield replace(file, fate=Fate.SUPERSEDED, note=work.others[file.inside])
        else:
            yield file


def suspects(rows: list[Row]) -> list[Suspect]:
    """A group counts once."""
    results = [team[0].result for team in by_submission(rows) if team[0].result.status == Status.GRADED]
    causes = defaultdict[str, list[str]](list)
    for result in results:
        for question, cause in result.causes:
            causes[question].append(cause)
    found = [
        Suspect(question, len(own), len(results), *(Counter(filter(None, own)).most_common(1) or [("", 0)])[0])
        for question, own in causes.items()
        if len(own) >= FEWEST_TO_SUSPECT and 2 * len(own) > len(results)
    ]
    return sorted(found, key=lambda suspect: -suspect.failed)


def commonest(rows: list[Row]) -> dict[str, tuple[str, int]]:
    """In each question, the named cause that most submissions have, and their count."""
    counts = Counter(pair for team in by_submission(rows) for pair in team[0].result.causes if pair[1])
    return {question: (cause, count) for (question, cause), count in reversed(counts.most_common())}


def with_suspects(row: Row, found: list[Suspect]) -> Row:
    concerns = [
        Concern(Topic.QUESTION, f"{each.question} is failed by {each.failed} of {each.graded}. The test may be wrong.")
        for each in found
        if each.question in dict(row.result.causes)
    ]
    return row.with_concerns(concerns)


def _concerns(graded: Graded) -> Iterator[Concern]:
    report = graded.report
    if report.status is Status.REFUSED:
        yield Concern(Topic.REFUSED, report.notes[0].partition("\n")[0])
        return
    if not scoring.score(report):
        yield Concern(Topic.ZERO, _why_zero(report))
    for name in report.passed_over:
        why = graded.work.others.get(name, "") if graded.work else ""
        yield Concern(Topic.FILES, f"Graded {report.file}, not {name}: {why.rstrip('.')}.")
    yield from (Concern(Topic.DOUBT, doubt) for doubt in report.doubts)
    if slow := dict.fromkeys(verdict.question for verdict in report.verdicts if verdict.state is State.TIMED_OUT):
        yield Concern(Topic.TIME, f"In {', '.join(slow)}.")
    if banned := [verdict for verdict in report.verdicts if verdict.banned]:
        questions = ", ".join(dict.fromkeys(verdict.question for verdict in banned))
        yield Concern(Topic.BANNED, f"In {questions}. The first is {banned[0].banned}.")


def _plain_cause(verdict: Verdict) -> str:
    if verdict.banned:
        return "a banned call."
    return "it timed out." if verdict.state is State.TIMED_OUT else wording.right_except(verdict)


def _why_zero(report: Report) -> str:
    tried = [verdict for verdict in report.verdicts if verdict.state not in UNTRIED]
    if not tried:
        return f"No answer in {report.file} is started."
    return f"No test of {report.file} earns a point. The first failure: {_excerpt(wording.message(tried[0]))}"


def _excerpt(text: str) -> str:
    return textwrap.shorten(headlines.bounded(text), 240, placeholder=" …")
