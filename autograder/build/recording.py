"""The judge's task that records the public suite, for the student's computer."""

from __future__ import annotations

from autograder.judge.pointing import right_steps
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.model.outcome import KitError, Outcome
from hwkit.core.running.probe import Probe
from hwkit.student.recording import record


def task(suite: Suite, sandbox: Sandbox) -> bytes:
    """The recording. On the way, the reference must pass both suites."""
    reference = suite.reference
    probes, checked, run_reference = list[Probe](), set[str](), reference.runner(reference.answer())

    def noting(probe: Probe) -> Outcome:
        probes.append(probe)
        return run_reference(probe)

    steps = dict[str, object]()
    for question in suite.job.manifest.questions:
        public = suite.run(question, False, noting, suite.job.seed)
        for test in public.failed + suite.run(question, True, run_reference, suite.job.seed).failed:
            raise KitError(f"The reference fails {test.name}. `gradework verify` says why.")
        steps |= right_steps(suite, question)
        checked.update(evidence.probe.key for evidence in public.evidence)
    return record(probes, reference, checked, steps)
