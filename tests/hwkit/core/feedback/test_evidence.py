"""A condition is stated as the cause only where the cases show it."""

import itertools

from hwkit.core.feedback.evidence import failed_examples, only_seen
from hwkit.core.model.conditions import CHANGED, Condition, method_called
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.result import Result

EDGE = Condition("there are no edges", 0.1)
OTHER = Condition("the graph is tiny", 0.2)
NUMBERS = itertools.count()


def passing(*conditions, **facts):
    return Result(case=str(next(NUMBERS)), conditions=frozenset(conditions), **facts)


def failing(*conditions, **facts):
    return passing(*conditions, claim="It is wrong.", flaws=[frozenset()], **facts)


def test_a_condition_whose_cases_alone_all_fail_is_the_cause():
    assert only_seen([passing(), passing(OTHER), failing(EDGE), failing(EDGE, OTHER)], [EDGE]) == {}


def test_one_under_which_a_case_passes_is_not():
    assert only_seen([passing(), passing(EDGE), failing(EDGE), failing(EDGE)], [EDGE]) == {EDGE.text: [2, 3]}


def test_nor_is_one_with_a_single_case_or_a_rival():
    assert only_seen([passing(), failing(EDGE)], [EDGE]) == {EDGE.text: [1, 1]}
    assert only_seen([passing(), failing(EDGE, OTHER), failing(EDGE, OTHER)], [EDGE]) == {EDGE.text: [2, 2]}


def test_nor_is_one_whose_cases_raise_or_beside_which_an_example_fails():
    raised = Outcome(fault=Fault(Kind.RAISED, "ValueError"))
    assert only_seen([passing(), failing(EDGE, outcome=raised), failing(EDGE, outcome=raised)], [EDGE])
    assert only_seen([passing(), failing(is_example=True), failing(EDGE), failing(EDGE)], [EDGE])


def test_a_flaw_of_every_result_is_no_failure_under_a_condition():
    changed = [passing(EDGE, claim="It is changed.", flaws=[frozenset({CHANGED})])]
    assert only_seen([*changed, failing(EDGE), failing(EDGE)], [CHANGED, EDGE]) == {EDGE.text: [2, 3]}


def test_a_condition_that_describes_the_test_is_never_the_cause():
    for condition in (Condition("the trainable parameters are listed", 0.25, is_cause=False), method_called("step")):
        assert only_seen([passing(), failing(condition), failing(condition)], [condition]) == {condition.text: [2, 2]}


def test_every_failure_is_counted_once_under_its_condition_or_as_an_example():
    twice = [Result(case="one", conditions=frozenset({EDGE}), claim="No.", flaws=[frozenset()]) for _ in range(2)]
    results = [passing(is_example=True), failing(is_example=True), failing(EDGE, is_example=True), *twice]
    assert only_seen(results, [EDGE]) == {EDGE.text: [3, 3]}
    assert failed_examples(results, [EDGE]) == 1
