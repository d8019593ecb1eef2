"""Where points are decided."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwkit.core.model.conditions import CHANGED, EXAMPLE, Condition
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.measure import Measure
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.report import State, Verdict
from hwkit.core.model.result import Result
from hwkit.core.model.scoring import cheapest_cover, deductions, is_lost, points

QUESTION = Question("f", "f(x)", ["x"], [], [], public_points=3, hidden_points=7, partial_credit=True)
ALL_OR_NOTHING = replace(QUESTION, partial_credit=False)
EDGE = Condition("it is an edge", 0.1)
FEATURE = Condition("a feature is used", 0.4)
PASSES = [Result(is_random=True) for _ in range(3)]


def failure(*conditions, kind=Kind.RAISED, **facts):
    facts = {"flaws": [frozenset()], "is_partly_right": False, "is_random": True, **facts}
    return Result(outcome=Outcome(fault=Fault(kind)), conditions=frozenset(conditions), **facts)


def costs(question, results):
    return {condition.text: condition.cost for condition in deductions(question, results)}


def test_the_cheapest_conditions_that_excuse_every_failure_are_paid_for():
    assert costs(QUESTION, [*PASSES, failure(EDGE, FEATURE)]) == {EDGE.text: 0.1}
    assert costs(QUESTION, [*PASSES, failure(EDGE, FEATURE), failure(FEATURE)]) == {FEATURE.text: 0.4}
    assert deductions(QUESTION, [*PASSES, failure(EDGE), failure(FEATURE)]) == [FEATURE, EDGE]


def test_nothing_is_earned_without_three_random_passes_or_with_an_ordinary_failure():
    assert deductions(QUESTION, [*PASSES[:2], Result(), failure(EDGE)]) == []
    assert deductions(QUESTION, [*PASSES, failure(EDGE), failure()]) == []


def test_an_assignments_own_cost_takes_the_place_of_the_suites():
    question = replace(QUESTION, costs={EDGE.text: 0.25})
    assert costs(question, [*PASSES, failure(EDGE)]) == {EDGE.text: 0.25}


def test_a_worked_example_costs_something_only_by_itself():
    example = failure(is_example=True, is_random=False)
    assert deductions(QUESTION, [*PASSES, example]) == [EXAMPLE]
    assert deductions(QUESTION, [*PASSES, example, failure(EDGE)]) == [EDGE]


@pytest.mark.parametrize("facts", [{"conditions": frozenset({EDGE})}, {"is_example": True}])
def test_without_partial_credit_nothing_is_excused_and_one_hang_ends_the_trial(facts):
    hang = replace(failure(kind=Kind.TIMEOUT), **facts)
    assert deductions(QUESTION, [*PASSES, hang]) and not is_lost(QUESTION, [hang])
    assert is_lost(ALL_OR_NOTHING, [hang])
    assert deductions(ALL_OR_NOTHING, [*PASSES, replace(failure(), **facts)]) == []


def test_a_banned_call_or_a_fourth_hang_is_never_excused():
    assert deductions(QUESTION, [*PASSES, failure(EDGE, kind=Kind.BANNED)]) == []
    hangs = [failure(EDGE, kind=Kind.TIMEOUT) for _ in range(4)]
    assert deductions(QUESTION, PASSES + hangs[:3]) == [EDGE]
    assert deductions(QUESTION, PASSES + hangs) == []


def test_a_measured_question_pays_for_its_lowest_tier_with_or_without_partial_credit():
    measure = Measure("accuracy", [[0.9, 1.0], [0.8, 0.7], [0.5, 0.4]])
    short = [Result(shortfall=measure.shortfall(value)) for value in (0.85, 0.6)]
    changed = failure(kind=Kind.CHANGED)
    partial = replace(QUESTION, measure=measure)
    whole = replace(ALL_OR_NOTHING, measure=measure)
    assert costs(partial, short) == costs(whole, short) == {"its accuracy is below 0.8": 0.6}
    assert deductions(partial, [changed]) == [CHANGED]
    assert deductions(whole, [changed]) == deductions(partial, [*short, failure()]) == []


def test_rounding_never_makes_full_marks():
    manifest = replace(Manifest.bare("hw"), questions=[replace(QUESTION, public_points=0.05)])
    assert points(manifest, Verdict("f", False, State.WRONG, when={"x": 0.05})) == 0.04
    assert points(manifest, Verdict("f", True, State.WRONG, when={"x": 0.05})) == 6.65


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    prices=st.lists(st.integers(1, 10), min_size=6, max_size=6),
    marks=st.lists(st.sets(st.integers(0, 5), max_size=2), min_size=20, max_size=20),
    failing=st.lists(st.integers(0, 19), min_size=2, max_size=6, unique=True),
)
def test_mending_a_failure_never_lowers_a_score(prices, marks, failing):
    conditions = [Condition(str(number), price / 20) for number, price in enumerate(prices)]
    cases = [frozenset(conditions[number] for number in numbers) for numbers in marks]

    def share(failing):
        def shown_right(cover):
            return sum(index not in failing and not case & cover for index, case in enumerate(cases))

        cover = cheapest_cover([cases[index] for index in failing], shown_right)
        if cover is None:
            return 0
        assert all(cases[index] & set(cover) for index in failing)
        return round(1 - sum(condition.cost for condition in cover), 6)

    assert 0 <= share(failing) <= share(failing[1:]) < 1
