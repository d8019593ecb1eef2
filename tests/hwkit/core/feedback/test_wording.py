"""A verdict's facts, put into words."""

import sys
from dataclasses import replace

from pydantic import TypeAdapter

from hwkit.core.feedback import wording
from hwkit.core.feedback.verdicts import after_earlier
from hwkit.core.model.measure import Measure
from hwkit.core.model.report import FailingCase, State, Verdict, WrongStep
from support import run

WRONG = Verdict(
    question="f",
    hidden=False,
    state=State.WRONG,
    when={"db is wrong": 0.4, "padding is 0": 0.15},
    of_result=["db is wrong"],
    results=20,
    shown=[FailingCase("f(x=1)", ["db is 6; expected 2."], shows_cause=True, factor=3.0), FailingCase(None, ["No."])],
    more_failures=1,
    cause="it is scaled.",
    mended=[("line 7", "return db")],
)


def test_a_failed_verdict_in_full():
    assert wording.message(WRONG).splitlines() == [
        "Right except when padding is 0 (15% off). Also, db is wrong (40% off).",
        "f(x=1)",
        "  db is 6; expected 2.",
        "  Seen in the results: it is scaled. It is 3 times the expected.",
        "No.",
        "1 more case fails, of 20.",
        "A small change to line 7 makes every public test pass.",
        "    return db",
    ]
    assert wording.message(WRONG, with_cost=False).startswith("f(x=1)")


def test_after_an_earlier_failure_only_a_catalogued_cause_is_told():
    earlier = [Verdict("right", False, State.PASSED), Verdict("g", False, State.WRONG)]
    guessed = wording.message(after_earlier(WRONG, earlier))
    assert guessed.startswith("It calls g, which fails") and "it is scaled" not in guessed
    assert "Likely cause" in wording.message(after_earlier(replace(WRONG, known=True), earlier))


def test_a_step_is_named_by_its_place_among_the_calls():
    verdict = replace(WRONG, mended=[], step=WrongStep("softmax", number=1, calls=2, parameters=["x", "axis"]))
    assert wording.message(verdict).endswith("your second call of softmax, which gets different values for x and axis.")


def test_a_stored_verdict_reads_the_same_even_with_a_metric_that_is_no_number():
    verdict = replace(WRONG, measure=Measure("loss", [[0.1, 1.0]], lower_is_better=True), odd_metric="nan")
    adapter = TypeAdapter(Verdict)
    assert adapter.validate_json(adapter.dump_json(verdict)) == verdict
    assert "Its loss is nan. The points are 100% for at most 0.1." in wording.message(verdict)


def test_words_and_points_need_no_numpy():
    code = "import sys, hwkit.core.feedback.wording, hwkit.core.model.scoring; sys.exit('numpy' in sys.modules)"
    assert run(sys.executable, "-c", code).returncode == 0
