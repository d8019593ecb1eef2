"""Follow-through: a failed question is tried again with the reference's version of the earlier answers that it uses.

It comes after all other tests, and in the order of the questions. So a reference function reaches a worker only
after the student's own version has been graded and mended, and cannot earn them that question.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from autograder.judge.schedule import Trials
from autograder.judge.staging import Staged
from autograder.judge.suite import Suite
from autograder.judge.timing import shares
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import followed_through
from hwkit.core.loading import needs
from hwkit.core.model.manifest import Question
from hwkit.core.model.report import Verdict
from hwkit.core.running.trial import Trial


@dataclass(frozen=True)
class Attempt:
    """One trial of a question and its verdict, with the reference's version of the answers in `lent`."""

    trial: Trial
    verdict: Verdict
    lent: list[str] = field(default_factory=list)


def follow_through(
    suite: Suite, submission: Staged, question: Question, trials: Trials, seed: int, end: float
) -> Iterator[Attempt]:
    """A second attempt at the question's public or hidden cases, where an earlier answer may have failed them."""
    retries = []
    for hidden in (False, True):
        lent = _to_lend(suite, submission, question, hidden, trials)
        if lent:
            retries.append((hidden, lent))
    writer = Writer(submission.manifest, submission.loaded)
    for (hidden, lent), seconds in shares(retries, end, submission.sandbox.clock):
        with submission.running(seconds, suite.reference.lend(lent)) as runner:
            trial = suite.run(question, hidden, runner, seed)
            found = followed_through(trial, hidden, writer, runner.borrowed(lent))
        yield Attempt(trial, found, lent)


def _to_lend(suite: Suite, submission: Staged, question: Question, hidden: bool, trials: Trials) -> list[str]:
    """The earlier or dropped answers that may have failed this one. Public credit looks at public trials alone."""
    if not trials[question.name, hidden].has_failed or submission.loaded.is_broken(question.name):
        return []
    lent = []
    for name in _earlier_answers(suite, submission, question):
        seen = [trials[name, False], trials[name, hidden]]
        # An answer that returns a list or float32 is right, though a later one may be unable to use that.
        if any(trial.has_failed or trial.has_other_form for trial in seen):
            lent.append(name)

    # A file from before a question was dropped still holds the student's own answer to it.
    names = submission.manifest.names
    not_yet_graded = names[names.index(question.name) :]
    for name in suite.job.given:
        if suite.reference.solution.uses(name).isdisjoint(not_yet_graded):
            lent.append(name)
    return lent


def _earlier_answers(suite: Suite, submission: Staged, question: Question) -> list[str]:
    """The earlier answers that this one, or its tests, may call."""
    names = submission.manifest.names
    earlier = names[: names.index(question.name)]
    statements = submission.loaded.statements
    holder = question.target.holder
    is_in_the_file = any(holder in statement.binds and not statement.package for statement in statements)
    if submission.work.helpers and not is_in_the_file:
        return earlier  # What a helper module calls is not known.
    called = [name.partition(".")[0] for name in suite.called(question)]
    used = needs.reachable(statements, [holder, *called])
    return [name for name in earlier if name.partition(".")[0] in used]
