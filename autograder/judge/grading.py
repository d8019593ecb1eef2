"""Grades one submission: find the work, load it, run each question's tests, then follow through."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from autograder.judge import headlines, uploads
from autograder.judge.pointing import point
from autograder.judge.staging import Staged, admit
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback import notes
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import followed_through, verdict
from hwkit.core.loading import needs, submissions
from hwkit.core.model.manifest import Question
from hwkit.core.model.report import Report, Status, Verdict
from hwkit.core.model.scoring import share
from hwkit.core.running.trial import Trial

T = TypeVar("T")
LOADING_SHARE = 0.2  # Of the deadline, for trying the top-level statements.
FIRST_PASS_SHARE = 0.85  # The rest is kept for follow-through.
Trials = dict[tuple[str, bool], Trial]


def grade(suite: Suite, sandbox: Sandbox, path: Path, seed: int, lines: bool) -> Report:
    manifest, started = suite.job.manifest, time.monotonic()
    try:
        work = uploads.find(path, manifest)
    except submissions.Refused as reason:
        return headlines.refused(manifest, str(reason))
    submission = admit(work, manifest, sandbox, started + LOADING_SHARE * manifest.deadline_seconds)
    writer = Writer(manifest, submission.loaded)
    trials = _first_pass(suite, submission, seed, started + FIRST_PASS_SHARE * manifest.deadline_seconds)
    verdicts = {key: verdict(trial, key[1], writer) for key, trial in trials.items()}
    for second in _follow_through(suite, submission, trials, seed, started + manifest.deadline_seconds):
        key = second.question, second.hidden
        verdicts[key] = max(verdicts[key], second, key=share)
    if lines:
        public = [verdicts[name, False] for name in manifest.names]
        by_name = {name: trials[name, False] for name in manifest.names}
        for pointed in point(suite, submission, public, by_name, started + manifest.deadline_seconds):
            verdicts[pointed.question, False] = pointed
    return Report(
        manifest,
        Status.GRADED,
        [verdicts[name, hidden] for name in manifest.names for hidden in (False, True)],
        writer.notes(),
        work.name,
        sandbox.layers,
        sandbox.gaps,
        passed_over=work.passed_over,
        doubts=list(notes.other_python(submission.loaded, manifest)),
        written=work.written,
    )


def shares(tasks: list[T], end: float) -> Iterator[tuple[T, float]]:
    """Each task with its deadline: all the time that is left, less half an equal share for each later one."""
    reserve = (end - time.monotonic()) / (2 * max(len(tasks), 1))
    for index, task in enumerate(tasks, 1):
        yield task, end - reserve * (len(tasks) - index)


def _first_pass(suite: Suite, submission: Staged, seed: int, end: float) -> Trials:
    """Every public test comes first, so that no public message can tell how long a hidden test took."""
    trials: Trials = {}
    groups = [(question, hidden) for hidden in (False, True) for question in submission.manifest.questions]
    for (question, hidden), deadline in shares(groups, end):
        with submission.running(deadline) as student:
            trials[question.name, hidden] = suite.run(question, hidden, student, seed)
    return trials


def _follow_through(suite: Suite, submission: Staged, trials: Trials, seed: int, end: float) -> Iterator[Verdict]:
    """Try each failed question again, with the reference's version of the earlier answers that may have failed it.

    This comes last, and in the order of the questions. So a reference function reaches a worker only after
    the student's own version has been graded, and cannot earn them that question.
    """
    retries = []
    for question in submission.manifest.questions:
        for hidden in (False, True):
            if lent := _to_lend(suite, submission, question, hidden, trials):
                retries.append((question, hidden, lent))
    writer = Writer(submission.manifest, submission.loaded)
    for (question, hidden, lent), deadline in shares(retries, end):
        with submission.running(deadline, suite.reference.lend(lent)) as student:
            trial = suite.run(question, hidden, student, seed, lambda trial: not trial.question.partial_credit)
            yield followed_through(trial, hidden, writer, student.borrowed(lent))


def _to_lend(suite: Suite, submission: Staged, question: Question, hidden: bool, trials: Trials) -> list[str]:
    """The earlier or dropped answers that may have failed this one. Public credit looks at public trials alone."""
    if not trials[question.name, hidden].has_failed or submission.loaded.is_broken(question.name):
        return []
    names, statements = submission.manifest.names, submission.loaded.statements
    index = names.index(question.name)
    earlier, uses = names[:index], suite.reference.solution.uses
    # A file from before a question was dropped still holds the student's own answer to it.
    given = [name for name in suite.job.given if uses(name).isdisjoint(names[index:])]
    holder = question.target.holder
    if any(holder in s.binds and not s.package for s in statements) or not submission.work.helpers:
        used = needs.reachable(statements, [holder, *(name.partition(".")[0] for name in suite.called(question))])
        earlier = [name for name in earlier if name.partition(".")[0] in used]

    def is_suspect(name: str) -> bool:
        # An earlier answer may return a list or float32 and be right, though a later one then cannot use it.
        return any(trial.has_failed or trial.has_other_form for trial in (trials[name, False], trials[name, hidden]))

    return [*filter(is_suspect, earlier), *given]
