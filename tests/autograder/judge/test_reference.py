"""What the catalogued mistakes make of a probe does not depend on the probes that came before."""

import numpy as np

from autograder.course.course import Course
from autograder.judge.reference import Reference
from hwkit.core.model.probe import Probe, pack
from support import entry, quick_judge, results_of, write
from tiny import Parts, answers, tiny_course

KEEPING_STATE = """
KEPT = {}

@mistake("NAME", "the first length is kept in a global.", cost=0.2)
def in_a_global(x):
    return KEPT.setdefault("length", len(x)) * abs(x)

edit("NAME", "on_itself", {"2 *": "vars(NAME).setdefault('length', -len(x)) *"}, "the first length is kept.", cost=0.4)
"""


def test_a_mistake_that_keeps_state_starts_each_probe_without_any(tmp_path):
    root = tiny_course(tmp_path / "course", {"f": Parts(mistakes=KEEPING_STATE)}, "slip_cost = 0.3\n")
    with quick_judge(Course(root).assignment("tiny")) as judge:
        for body, price in [("return len(x) * abs(x)", 0.2), ("return -len(x) * abs(x)", 0.4)]:
            results = results_of(judge, write(tmp_path / "work", answers(f=body)))
            assert [entry(results, "f", hidden)["extra_data"]["price"] for hidden in (False, True)] == [price, price]


def test_a_mistake_is_run_only_when_it_is_asked_for_and_only_once(tmp_path, monkeypatch):
    root = tiny_course(tmp_path / "course", {"f": Parts(mistakes=KEEPING_STATE)})
    reference = Reference(Course(root).assignment("tiny").job())
    loaded = []
    load = reference.variant
    monkeypatch.setattr(reference, "variant", lambda variant: loaded.append(variant.name) or load(variant))
    probe = Probe("a#1", "f", pack(lambda hw: hw.f(np.ones(3))))

    (outcome,) = reference.mistakes(probe, among={"the first length is kept."}).values()
    assert (list(outcome.value), loaded) == ([-3, -3, -3], ["on_itself"])
    assert len(reference.mistakes(probe)) == 2
    assert loaded == ["on_itself", "in_a_global"]
