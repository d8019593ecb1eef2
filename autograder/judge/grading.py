"""Grades one submission: find the work, load it, run each question's tests, then follow through."""

from __future__ import annotations

import time
from pathlib import Path

from autograder.judge import headlines, schedule, timing, uploads
from autograder.judge.following import follow_through
from autograder.judge.pointing import point
from autograder.judge.staging import admit
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback import notes
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import verdict
from hwkit.core.loading import submissions
from hwkit.core.model.report import Report, Status
from hwkit.core.model.scoring import share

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
    submission = admit(work, manifest, sandbox, LOADING_SHARE * allowance)
    trials = schedule.run_all(suite, submission, seed, started + FIRST_PASS_SHARE * allowance)

    writer = Writer(manifest, submission.loaded)
    verdicts = {}
    for name in manifest.names:
        for hidden in (False, True):
            verdicts[name, hidden] = verdict(trials[name, hidden], hidden, writer)
    if any(found.has_failed for found in verdicts.values()):
        sandbox.require_room()  # An answer may have caught the error of a full disk, and gone wrong.

    end = started + allowance
    for second in follow_through(suite, submission, trials, seed, end):
        key = (second.question, second.hidden)
        verdicts[key] = max(verdicts[key], second, key=share)

    if lines:
        public_verdicts = [verdicts[name, False] for name in manifest.names]
        public_trials = {name: trials[name, False] for name in manifest.names}
        wall_end = time.monotonic() + end - sandbox.clock()  # Pointing decides no points.
        for pointed in point(suite, submission, public_verdicts, public_trials, wall_end):
            verdicts[pointed.question, False] = pointed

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
    )
