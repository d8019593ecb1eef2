"""Finding near-copies."""

from autograder.classes.copies import Copies
from hwkit.core.loading.submissions import Submission
from support import HW01, REFERENCE, SUMMED


def test_near_copies_leave_out_names_and_given_code():
    stubs, other = HW01.solution.stubs(), (HW01.private / "alternatives.py").read_text()
    copies = Copies(stubs, REFERENCE)
    texts = [stubs, stubs, SUMMED.replace("residuals", "r"), other, other.replace("row", "line"), f"{SUMMED}\ndef f(:"]
    for key, text in enumerate(texts):
        copies.add(key, Submission("a.py", text, {}))
    copies.add(6, Submission("a.py", "from mine import *", {"mine.py": REFERENCE.encode()}))
    assert [key for key, _ in copies.like_reference] == [2, 5, 6] and list(copies.left_out) == [0, 1, 5]
    assert [[key for key, _ in group] for group in copies.like_each_other] == [[3, 4]]


def test_code_is_compared_with_an_earlier_terms():
    other, copies = (HW01.private / "alternatives.py").read_text(), Copies(HW01.solution.stubs(), REFERENCE)
    copies.add_earlier("last year", Submission("a.py", other, {}))
    copies.add_earlier("blank", Submission("a.py", HW01.solution.stubs(), {}))
    for key, text in enumerate([SUMMED, other.replace("row", "line"), HW01.solution.stubs()]):
        copies.add(key, Submission("a.py", text, {}))
    assert [found[:2] for found in copies.like_earlier] == [(1, "last year")] and not copies.like_each_other
