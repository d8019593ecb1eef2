"""When a library stands in for a student's code. The clock is the test's own, so nothing here is timed."""

import argparse
import json
import sys
from types import SimpleNamespace

import pytest
import torch

from autograder.course.course import Course
from hwkit import stand_in
from hwkit.lab import Lab, LabError
from support import ROOT


@pytest.fixture
def choose(monkeypatch, tmp_path):
    """Chooses between two codes. Each has a `cost` in seconds for a step of size 1, and a `result`."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(stand_in, "time", SimpleNamespace(thread_time=lambda: clock.now))

    def run(yours, library):
        def step(size):
            def work(code):
                code.sizes.add(size)
                clock.now += size * code.cost

            return work

        monkeypatch.setitem(sys.modules, "stand_ins", library)
        lab = Lab(yours, argparse.Namespace(out=tmp_path))
        return stand_in.choose(lab, "f", trial=lambda x: {"f": x.result}, steps=[step(1), step(50)], seconds=1)

    return run


def code(cost, result=(1.0, [2.0, 3.0])):
    return SimpleNamespace(cost=cost, result=result, sizes=set(), LIBRARY="the library")


def test_fast_code_is_kept_and_needs_no_library(choose, capsys):
    yours = code(0.01)
    assert choose(yours, None) is yours and not capsys.readouterr().out


def test_a_slow_machine_keeps_code_that_is_about_as_fast_as_the_library(choose):
    yours = code(0.12)
    assert choose(yours, code(0.1)) is yours


@pytest.mark.parametrize(("cost", "sizes"), [(0.1, {1, 50}), (2, {1})])
def test_slow_code_is_replaced_aloud_and_very_slow_code_takes_no_whole_step(choose, capsys, tmp_path, cost, sizes):
    yours, library = code(cost, (1.000001, torch.tensor([2.0, 3.0]))), code(0.01)
    assert choose(yours, library) is library and yours.sizes == sizes
    assert "agrees with the library" in capsys.readouterr().out
    assert 0 < json.loads((tmp_path / "results.json").read_text())["stand-in for f"]["f"] < 1e-6


@pytest.mark.parametrize("result", [(1.0, [2.0, 3.01]), (1.0, [2.0]), (float("nan"), [2.0, 3.0])])
def test_nothing_stands_in_for_wrong_code(choose, result):
    with pytest.raises(LabError, match="differs from it in f"):
        choose(code(2, result), code(0.01))


def test_a_missing_library_is_explained(choose):
    with pytest.raises(LabError, match="needs the package"):
        choose(code(2), None)


def test_a_trial_notices_a_lost_gradient():
    w = torch.tensor([1.0, 2.0], requires_grad=True)
    right, *wrong = (stand_in.with_gradients("y", y, [w]) for y in (w * w, w * w.detach(), (w * w).detach()))
    for found in wrong:
        assert [stand_in.gap(found[name], right[name]) > stand_in.TOLERANCE for name in right] == [False, True]


def test_a_weight_that_the_library_does_not_know_is_not_passed_over():
    with pytest.raises(LabError, match="names its weights in another way"):
        stand_in.call_with(torch.nn.Linear(1, 1), {"kernel": torch.ones(1, 1)}, torch.ones(1))


def test_an_answer_cannot_import_the_stand_ins_on_the_grader():
    assignment = Course(ROOT).assignment("hw07")
    assert (assignment.public / "stand_ins.py").exists()
    assert "pretrained.py" in assignment.manifest.files and "stand_ins.py" not in assignment.manifest.files
