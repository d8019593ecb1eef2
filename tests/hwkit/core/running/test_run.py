"""The one loop, on cases whose probes are already gathered."""

from types import SimpleNamespace

import numpy as np
import pytest

from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.running.case import Case
from hwkit.core.running.run import rehearse, right_answer, run_question

QUESTION = Question("f", "f(x)", ["x"], [], [], public_points=3, hidden_points=7, partial_credit=True)
EDGE = Condition("it is an edge", 0.1)
FEATURE = Condition("a feature is used", 0.4)
ORACLE = SimpleNamespace(expected=lambda probe: Expected(np.arange(3.0)))


def case(name, *conditions, checks=1):
    probes = [Probe(f"{name}#{number + 1}", "f", b"") for number in range(checks)]
    return Case(SimpleNamespace(nodeid=f"suite::{name}"), frozenset(conditions), is_generated=True, probes=probes)


def run(cases, outcomes, after=None):
    """The trial of an answer that is right but for `outcomes`, by probe, and the probes that it was given."""
    given = []

    def runner(probe):
        given.append(probe.key)
        return outcomes.get(probe.key) or right_answer(ORACLE)(probe)

    return run_question(QUESTION, cases, runner, ORACLE, "salt", after), given


def test_a_wrong_value_lets_a_case_go_on_and_an_exception_ends_it():
    outcomes = {"a#1": Outcome(np.zeros(3)), "a#2": Outcome(fault=Fault(Kind.RAISED))}
    trial, given = run([case("a", checks=3), case("b")], outcomes)
    assert given == ["a#1", "a#2", "b#1"]
    assert [result.has_failed for result in trial.results] == [True, True, False]


def test_a_hang_leaves_out_only_the_cases_with_all_its_conditions():
    cases = [case("a", EDGE), case("b", EDGE, FEATURE), case("c", FEATURE)]
    trial, given = run(cases, {"a#1": Outcome(fault=Fault(Kind.TIMEOUT))})
    assert given == ["a#1", "c#1"]
    assert (trial.cases_run, trial.cases_left_out, trial.is_over) == (2, 1, False)


def test_a_hang_in_an_ordinary_case_leaves_out_all_the_others():
    trial, given = run([case("a"), case("b", EDGE)], {"a#1": Outcome(fault=Fault(Kind.TIMEOUT))})
    assert given == ["a#1"] and trial.is_over


def test_the_caller_can_stop_the_run():
    _, given = run([case("a"), case("b"), case("c")], {}, after=lambda checker: checker.case.name == "b")
    assert given == ["a#1", "b#1"]


@pytest.mark.parametrize("error", [OSError("no space left"), MemoryError()])
def test_what_the_runner_raises_is_never_the_students_failure(error):
    def runner(probe):
        if probe.key == "a#1":
            raise error

    with pytest.raises(type(error)):
        run_question(QUESTION, [case("a")], runner, ORACLE, "salt")


def test_a_right_list_passes_and_is_noted_as_another_form():
    trial, _ = run([case("a")], {"a#1": Outcome([0.0, 1.0, 2.0])})
    assert not trial.has_failed and trial.has_other_form
    assert not run([case("a")], {})[0].has_other_form


def test_a_rehearsal_meets_every_probe():
    met = rehearse(QUESTION, [case("a", checks=2), case("b")], ORACLE, "salt")
    assert [probe.key for probe in met] == ["a#1", "a#2", "b#1"]
