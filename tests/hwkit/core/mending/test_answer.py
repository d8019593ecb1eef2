"""Which answers are searched at all, and what an edit may draw on."""

import dataclasses

import pytest

from hwkit.core.loading import source
from hwkit.core.loading.loader import Loaded
from hwkit.core.mending.answer import Answer
from hwkit.core.mending.batches import Reading
from support import HW01

QUESTION = dataclasses.replace(HW01.manifest.question("gaussian_basis"), docstring="It adds 256, or 1e-5.")


def answer_of(body):
    statements = source.split(f"def gaussian_basis(x, centers, width):\n    {body}\n", "regression.py")
    return Answer(QUESTION, Loaded(statements=statements), HW01.manifest)


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "return -1.5",
        "return x",
        "print(x + 1); return np.array(x, dtype=float).copy()",
        "return np.zeros((len(x), centers.shape[0]))",
        "return RESULTS[str(x)]",
    ],
)
def test_an_answer_that_computes_nothing_has_no_work(body):
    assert not answer_of(body).has_work


@pytest.mark.parametrize("body", ["return x - centers", "np.exp(x)", "return x[0]"])
def test_any_computation_is_work(body):
    assert answer_of(body).has_work


def test_numbers_come_from_the_docstring_that_was_handed_out():
    assert answer_of('"""It adds 99."""; return x + 1').scope([]).numbers == [256, 1e-5]


@pytest.mark.parametrize("data", [None, (), (True, 0, 0), [True] * 13, ("x",) * 13])
def test_what_a_worker_makes_up_is_no_right_reading(data):
    assert not Reading.from_plain(data).is_right
