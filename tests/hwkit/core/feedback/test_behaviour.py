"""Which failures count as alike."""

import numpy as np

from hwkit.core.feedback import behaviour
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.result import Result


def returning(value):
    return behaviour.digest([Result(case="one", outcome=Outcome(value))])


def raising(name, text):
    return behaviour.digest([Result(case="one", outcome=Outcome(fault=Fault(Kind.RAISED, name, text)))])


def test_outputs_are_alike_but_for_rounding():
    values = np.array([0.0, 1.37, -2.9, np.nan])
    assert returning(values) == returning(values * (1 + 1e-12) - 1e-15)
    others = [values, values * 2, -values, values[:, None], None, (values, 1)]
    assert len({returning(value) for value in others}) == len(others)


def test_exceptions_are_alike_but_for_names_and_sizes():
    assert raising("NameError", "name 'a' is not defined") == raising("NameError", "name 'total' is not defined")
    reshaping = raising("ValueError", "cannot reshape array of size 6 into shape (4,)")
    assert reshaping == raising("ValueError", "cannot reshape array of size 12 into shape (5,2)")
    assert reshaping != raising("ValueError", "operands could not be broadcast together with shapes (2,) (3,)")
