"""Which edits are worth an item."""

import pytest

from hwkit.core.quiz.changes import Merit, changes_of
from hwkit.core.quiz.listing import Listing


def offered(line):
    listing = Listing("f", f"def f(x, w, b):\n    return {line}", helpers=[], path="answers.py")
    changes = [change for change in changes_of(listing, set(), "numpy") if change.merit > Merit.IF_CATALOGUED]
    return {change.listing.line(2).removeprefix("return ") for change in changes}


@pytest.mark.parametrize(
    ("line", "slip", "nonsense"),
    [
        ("x @ w.T + b", "x @ w + b", "x @ w.T % b"),
        ("x.sum(axis=1, keepdims=True)", "x.sum(axis=0, keepdims=True)", "x.sum(axis=1, keepdims=True) + 1"),
        ("x.sum(axis=-1)", "x.sum(axis=-2)", "x.sum(axis=-0)"),
        ("(x - b) ** 2", "x - b", "(x - b) ** 3"),
        ("np.where(x > 0, w, b)", "np.where(x > 0, b, w)", "np.where(w, x > 0, b)"),
        ("np.where(b, x.flip(3), x)", "np.where(b, x.flip(2), x)", "np.where(b, x, x)"),
        ("sorted(set(x))[1:]", "sorted(set(x))[:]", "set(x)[1:]"),
        ("x[:, None] * w", "x[None, :] * w", "w * x[:, None]"),
    ],
)
def test_a_slip_is_offered_and_nonsense_is_not(line, slip, nonsense):
    assert slip in offered(line)
    assert nonsense not in offered(line)


def change_to(line, new):
    listing = Listing("f", f"def f(x, w, b):\n    return {line}", helpers=[], path="answers.py")
    (change,) = [change for change in changes_of(listing, set(), "numpy") if change.listing.line(2) == f"return {new}"]
    return change


@pytest.mark.parametrize(
    ("line", "new", "may_stay_right"),
    [
        ("x.sum(axis=1)", "x.sum(axis=-1)", True),
        ("x @ w @ b", "x @ (w @ b)", True),
        ("b * x @ w", "b * (x @ w)", False),
        ("(x >= b).sum()", "(x > b).sum()", False),
        ("np.exp(np.clip(x, -50, 50))", "np.exp(x)", False),
        ("x / (w + 1e-09)", "x / w", False),
    ],
)
def test_passing_the_tests_does_not_show_that_a_tie_or_a_guard_plays_no_part(line, new, may_stay_right):
    assert change_to(line, new).may_stay_right == may_stay_right


def test_nobody_must_compare_two_very_long_lines():
    assert change_to("x.sum(axis=1)", "x.sum(axis=0)").is_easy_to_spot
    name = "x" * 100
    assert not change_to(f"{name}.sum(axis=1)", f"{name}.sum(axis=0)").is_easy_to_spot
