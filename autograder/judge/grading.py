"""Grades one submission: find the work, load it, run each question's tests, then follow through and mend."""

from __future__ import annotations

from pathlib import Path

from autograder.judge import headlines, schedule, timing, uploads
from autograder.judge.following import Attempt, follow_through
from autograder.judge.mending import Mending
from autograder.judge.staging import Staged, admitted
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback import notes
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import after_earlier, verdict
from hwkit.core.loading import needs, submissions
from hwkit.core.model.manifest import Question
from hwkit.core.model.report import Report, Status, Verdict

LOADING_SHARE = 0.2  # Of the allowance, for trying the top-level statements.
FIRST_PASS_SHARE = 0.85  # The rest is kept for follow-through.


def grade(suite: Suite, sandbox: Sandbox, path: Path, seed: int, lines: bool) -> Report:
    manifest = suite.job.manifest
    try:
        work = uploads.find(path, manifest)
    except submissions.Refused as reason:
        return headlines.refused(manifest, str(reason))

    allowance = timing.allowance(manifest)
    started = sandbox.clock()
    with admitted(work, manifest, sandbox, LOADING_SHARE * allowance) as runner:
        trials = schedule.run_all(suite, runner, seed, started + FIRST_PASS_SHARE * allowance)
    submission = runner.submission

    writer = Writer(manifest, submission.loaded)
    verdicts = {}
    for name in manifest.names:
        for hidden in (False, True):
            verdicts[name, hidden] = verdict(trials[name, hidden], hidden, writer)
    if any(found.has_failed for found in verdicts.values()):
        sandbox.require_room()  # An answer may have caught the error of a full disk, and gone wrong.

    mending = Mending(suite, submission, seed, end=started + FIRST_PASS_SHARE * allowance, lines=lines)
    failed = [question for question in manifest.questions if _has_failed(question, trials)]
    for question, seconds in timing.shares(failed, started + allowance, sandbox.clock):
        name = question.name
        attempts = [Attempt(trials[name, hidden], verdicts[name, hidden]) for hidden in (False, True)]
        attempts += follow_through(suite, submission, question, trials, seed, sandbox.clock() + seconds)
        calls_wrong = _wrong_calls(submission, name, verdicts) if lines else []
        public, hidden_verdict = mending.verdicts(attempts, may_point=not calls_wrong)
        verdicts[name, False] = after_earlier(public, calls_wrong)
        verdicts[name, True] = hidden_verdict

    return Report(
        manifest=manifest,
        status=Status.GRADED,
        verdicts=list(verdicts.values()),
        notes=writer.notes(),
        file=work.name,
        layers=[layer.value for layer in sandbox.layers],
        gaps=sandbox.gaps,
        passed_over=work.passed_over,
        doubts=list(notes.other_python(submission.loaded, manifest)),
        cut_short=mending.cut_short,
    )


def _has_failed(question: Question, trials: schedule.Trials) -> bool:
    return trials[question.name, False].has_failed or trials[question.name, True].has_failed


def _wrong_calls(submission: Staged, name: str, verdicts: dict[tuple[str, bool], Verdict]) -> list[Verdict]:
    """The failed public verdicts of the earlier answers that this one calls."""
    used = needs.reachable(submission.loaded.statements, [name])
    called = [verdicts[earlier, False] for earlier in submission.manifest.before(name) if earlier in used]
    return [found for found in called if found.has_failed]
