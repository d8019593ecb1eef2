"""A verdict's facts, put into words."""

import sys
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from hwkit.core.feedback import wording
from hwkit.core.feedback.verdicts import after_earlier
from hwkit.core.model.measure import Measure
from hwkit.core.model.report import FailingCase, Mend, State, Verdict, WrongStep
from hwkit.core.model.scoring import share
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


PADDING = {"padding is 0": 0.15}
KNOWN = "It gives the results of a known mistake, which costs"
ONE_EDIT = Mend(["line 7"], 0.3)


@pytest.mark.parametrize(
    ("facts", "earned", "sentence"),
    [
        ({}, 0, ""),
        ({"price": 0.3}, 0.7, f"{KNOWN} 30% of the points."),
        ({"price": 0.6, "mend": ONE_EDIT}, 0.4, f"{KNOWN} 60% of the points."),
        ({"price": 1, "mend": ONE_EDIT}, 0, f"{KNOWN} all the points."),
        ({"price": 1, "when": PADDING}, 0.85, "Right except when padding is 0 (15% off)."),
        ({"price": 0.15, "when": PADDING}, 0.85, "Right except when padding is 0 (15% off)."),
        (
            {"mend": ONE_EDIT, "when": {"there is a mask": 0.5}},
            0.7,
            "With a small change to line 7, every public test passes. That slip costs 30% of the points.",
        ),
        (
            {"mend": Mend(["line 7", "line 9"], 0.6, when=PADDING), "hidden": True},
            0.25,
            "With small changes to line 7 and line 9, it is partly right on the hidden tests. That costs 60% of the "
            "points. Even then, some fail when padding is 0 (15% off).",
        ),
        (
            {"mend": Mend([], 0.3)},
            0.7,
            "With one or two small changes, every public test passes. That costs 30% of the points.",
        ),
        ({"mend": Mend(["line 7"], 0.9, when=PADDING)}, 0, ""),
        (
            {"when": PADDING, "seen": {"padding is 0": [2, 5]}},
            0.85,
            "Fails in 2 of the 5 cases in which padding is 0 (15% off).",
        ),
        (
            {
                "when": {"the dtype is another": 0.1},
                "of_result": ["the dtype is another"],
                "worded": {"the dtype is another": "the result has the wrong dtype"},
            },
            0.9,
            "Right except that the result has the wrong dtype (10% off).",
        ),
        (
            {
                "when": {"its accuracy is below 0.55": 0.5},
                "of_result": ["its accuracy is below 0.55"],
                "measure": Measure("accuracy", [[0.55, 1], [0.4, 0.5]]),
            },
            0.5,
            "It loses points because its accuracy is below 0.55 (50% off).",
        ),
    ],
)
def test_the_share_the_label_and_the_sentence_agree(facts, earned, sentence):
    verdict = replace(Verdict("f", hidden=False, state=State.WRONG), **facts)
    assert share(verdict) == earned
    assert wording.what_it_costs(verdict) == sentence
    assert wording.label(verdict) == ("partly right" if earned else "wrong")


def test_after_an_earlier_failure_only_a_catalogued_cause_is_told():
    earlier = [Verdict("right", False, State.PASSED), Verdict("g", False, State.WRONG)]
    guessed = wording.message(after_earlier(WRONG, earlier))
    assert guessed.splitlines()[-1].startswith("It calls g, which fails") and "it is scaled" not in guessed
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
