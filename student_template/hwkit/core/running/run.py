"""Where a case is run. `run_question` is the one loop, for the laptop, the grader, `build` and `verify`."""

from __future__ import annotations

import copy
import traceback
from collections.abc import Callable, Iterable

import pytest

from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Expected, Oracle, Probe, Runner
from hwkit.core.running import origins
from hwkit.core.running.case import Case
from hwkit.core.running.checker import CaseOver, Checker
from hwkit.core.running.timer import TimeUp
from hwkit.core.running.trial import Trial

# What passes between this module and the hooks and fixtures of `hwkit.fixtures`, while pytest runs a test's body.
CHECKER = pytest.StashKey[Checker]()
RAISED = pytest.StashKey[list[BaseException]]()

TEST_ERRORS = (Exception, pytest.fail.Exception, pytest.skip.Exception)
PASSED_ON = (KitError, MemoryError, pytest.exit.Exception)  # These never count against an answer.


def run_question(
    question: Question,
    cases: Iterable[Case],
    runner: Runner,
    oracle: Oracle,
    salt: str,
    after: Callable[[Checker], bool] | None = None,
) -> Trial:
    """Run the cases in order on the work behind `runner`, against the values that `oracle` expects.

    `salt` seeds the inputs. `after` is called after each case, even one that is left out, and returns True to stop.
    Raises KitError where a test is at fault, and whatever the runner raises: neither is the student's doing.
    """
    trial = Trial(question, oracle)
    for case in cases:
        checker = Checker(case, trial, runner, salt)
        if trial.is_over or trial.would_repeat(case.conditions):
            trial.cases_left_out += 1
        else:
            _run_case(checker)
            trial.cases_run += 1
        if after and after(checker):
            return trial
    trial.origins = origins.found_in(trial, runner)
    return trial


def rehearse(question: Question, cases: Iterable[Case], oracle: Oracle, salt: str) -> dict[Probe, Expected]:
    """Every probe that a right answer meets, with what is expected of it. A wrong answer may not get to them all."""
    met: dict[Probe, Expected] = {}
    answer = right_answer(oracle)

    def noting(probe: Probe) -> Outcome:
        met[probe] = oracle.expected(probe)
        return answer(probe)

    run_question(question, cases, noting, oracle, salt)
    return met


def right_answer(oracle: Oracle) -> Runner:
    """A runner that hands back the expected values. They are copies, since a test may change what it observes."""
    return lambda probe: Outcome(copy.deepcopy(oracle.expected(probe).value))


def require_passing(checker: Checker) -> None:
    """Run a case whose runner gives right answers. If it fails, the test is at fault, and this raises KitError."""
    case = checker.case
    try:
        _run_body(checker)
    except PASSED_ON:
        raise
    except TEST_ERRORS as error:
        where = case.id
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == str(case.item.path):
                where = f"{case.id} (line {line})"
        reason = "a property does not hold" if isinstance(error, CaseOver) else f"{type(error).__name__}: {error}"
        raise KitError(f"The reference fails {where}: {reason}") from error


def _run_case(checker: Checker) -> None:
    checker.was_run = True
    try:
        _run_body(checker)
    except CaseOver as error:
        checker.error = error
    except TimeUp as error:
        checker.error = error
        checker.body_stopped(Fault(Kind.TIMEOUT))
    except PASSED_ON:
        raise
    except TEST_ERRORS as error:
        if checker.runner_error:
            raise checker.runner_error from None
        # The test itself raised. That counts against the student only if a right answer gets through.
        oracle = checker.trial.oracle
        apart = Trial(checker.trial.question, oracle)
        require_passing(Checker(checker.case, apart, right_answer(oracle), checker.salt))
        checker.error = error
        checker.body_raised(error)
    else:
        checker.body_returned()


def _run_body(checker: Checker) -> None:
    """Make the checks that were gathered. Without any, have pytest call the test, and raise what that raised."""
    case = checker.case
    if case.probes is not None:
        for probe in case.probes:
            checker.check(probe)
        return
    item = case.item
    item.stash[CHECKER] = checker
    item.stash[RAISED] = []
    try:
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if item.stash[RAISED]:
            raise item.stash[RAISED][0]
    finally:  # A judge keeps its items for a whole class, and they should not keep each trial.
        del item.stash[CHECKER]
        del item.stash[RAISED]
