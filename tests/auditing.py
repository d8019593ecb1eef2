"""Audits a composed assignment in a fork of a process that has imported torch, as each judge would do anew."""

import functools
import multiprocessing

from autograder.judge.collection import collect
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.verify import variants


def audits(job):
    """By question: the errors of its right and wrong answers on one seed, and the names of its variants."""
    with _context().Pool(1) as pool:
        return pool.apply(_audits, [job])


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "pytest", "autograder.verify.variants"])
    return context


def _audits(job):
    found = {}

    def audit(cases):
        suite = Suite(job, Reference(job), cases)
        for question in job.manifest.questions:
            auditor = variants._Auditor(suite, question, [job.seed])
            auditor.check_right_answers()
            auditor.check_wrong_answers()
            errors = [finding.text for finding in auditor.found.findings if not finding.is_advice]
            found[question.name] = (errors, [variant.name for variant in auditor.variants])

    collect(job, audit)
    return found
