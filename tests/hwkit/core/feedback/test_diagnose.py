"""A catalogued cause is named only on distinctive evidence."""

from types import SimpleNamespace

import numpy as np
import pytest

from hwkit.core.feedback.diagnose import diagnose
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.model.result import Result
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Tolerance, compare

QUESTION = Question("f", "f(x)", ["x"], [], [], public_points=3, hidden_points=7)
SPECIAL = frozenset({Condition("it is called again", 0.2)})
RIGHT = np.random.RandomState(0).randn(4, 5)


def diagnosis(change, catalogued=True, conditions=SPECIAL):
    """Of an answer that passes two cases, and makes this outcome of the right values in two more."""
    mistakes = {}
    trial = Trial(QUESTION, SimpleNamespace(mistakes=lambda probe, among: mistakes[probe.key]))
    for number, right in enumerate(RIGHT):
        fails = number > 1
        outcome = change(right) if fails else Outcome(right)
        mistakes[str(number)] = {"the known cause.": outcome} if catalogued else {}
        result = Result(
            probe=Probe(str(number), "f", b""),
            expected=Expected(right),
            outcome=outcome,
            parts=compare(outcome.value, right, Tolerance()) if outcome.has_value else [],
            conditions=conditions if fails else frozenset(),
            is_check=True,
        )
        trial.add(result)
    return diagnose(trial)


def test_the_same_wrong_digits_name_the_cause():
    assert diagnosis(lambda right: Outcome(right**3)).sentence == "the known cause."


@pytest.mark.parametrize(
    "change",
    [
        lambda right: Outcome(np.where(right == right.max(), np.nan, right)),
        lambda right: Outcome(0 * right),
        lambda right: Outcome(fault=Fault(Kind.RAISED, "IndexError", "index 5 is out of bounds")),
        lambda right: Outcome(right.copy(), Fault(Kind.CHANGED, "x")),
    ],
)
def test_what_many_bugs_end_in_names_none(change):
    assert diagnosis(change) is None


def test_a_factor_in_special_cases_alone_may_be_a_coincidence():
    def doubled(right):
        return Outcome(2 * right)

    assert diagnosis(doubled, catalogued=False) is None
    assert diagnosis(doubled, catalogued=False, conditions=frozenset()).factor == pytest.approx(2)
