"""Prints the slowest check of any right answer in an assignment: `python -m bench.alternatives HW`."""

from __future__ import annotations

import sys
import time

from autograder.catalog import Variant
from autograder.course.course import Course
from autograder.judge.collection import collect
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from bench.folders import SEED
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe


def slowest_check(suite: Suite, variant: Variant) -> float:
    """The CPU seconds of the slowest probe of a right answer's question."""
    run = suite.reference.runner(suite.reference.variant(variant))
    seconds = []
    question = suite.job.manifest.question(variant.question)
    assert question

    def timed(probe: Probe) -> Outcome:
        started = time.thread_time()
        outcome = run(probe)
        seconds.append(time.thread_time() - started)
        return outcome

    for hidden in (False, True):
        suite.run(question, hidden, timed, suite.job.seed)
    return max(seconds)


def report(suite: Suite) -> None:
    manifest = suite.job.manifest
    variants = suite.reference.variants("alternatives.py")
    seconds, name = max((slowest_check(suite, variant), variant.name) for variant in variants)
    print(f"| {manifest.name} | `{name}` | {seconds:.2f} | {manifest.cpu_seconds:g} |")


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    job = Course.find().assignment(sys.argv[1]).job(SEED)
    collect(job, lambda cases: report(Suite(job, Reference(job), cases)))
