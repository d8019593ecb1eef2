"""A step is named as wrong only where all the right answers agree on it."""

from autograder.judge.steps import agreed_steps
from hwkit.core.mending.steps import Step, first_wrong
from hwkit.core.model.outcome import Outcome


def call_of_f(first, second=1.0, size=3.0):
    """A traced call of f(first, second), whose result depends on both."""
    return "f", [[3.0, first], [3.0, second], [size, first + 10 * second]]


def traced(*calls):
    return Outcome(list(calls))


RIGHT = agreed_steps([traced(call_of_f(1.0)), traced(call_of_f(1.0))])


def test_the_argument_that_differs_is_named():
    assert first_wrong(traced(call_of_f(2.0)), RIGHT) == Step("f", number=0, of=1, parameters=(0,))
    assert first_wrong(traced(call_of_f(1.0, 2.0)), RIGHT).parameters == (1,)
    assert first_wrong(traced(call_of_f(1.0)), RIGHT) is None


def test_nothing_is_named_where_right_answers_differ():
    disputed = agreed_steps([traced(call_of_f(1.0)), traced(call_of_f(5.0))])
    assert first_wrong(traced(call_of_f(2.0)), disputed) is None


def test_nothing_is_named_in_an_answer_that_goes_another_way():
    assert first_wrong(traced(call_of_f(2.0), call_of_f(3.0)), RIGHT) is None
    assert first_wrong(traced(call_of_f(2.0, size=4.0)), RIGHT) is None
    assert first_wrong(Outcome("anything"), RIGHT) is None
