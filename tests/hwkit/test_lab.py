"""How an experiment is started, and how it ends."""

import json
import sys

import numpy as np
import pytest

from hwkit import lab
from support import write

ANSWERS = """
def double(x):
    return 2 * x

def halve(x):
    raise NotImplementedError("halve")

class Net:
    def forward(self):
        raise NotImplementedError
"""


@pytest.fixture
def run_experiment(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["experiment.py"])
    monkeypatch.setattr(sys, "path", list(sys.path))
    write(tmp_path, {"lab_answers.py": ANSWERS})
    yield lambda experiment: lab.run(experiment, tmp_path / "lab_answers.py")
    sys.modules.pop("lab_answers", None)


def test_results_are_printed_and_kept(run_experiment, tmp_path, capsys):
    run_experiment(lambda it: it.result("twice", it.hw.double(np.arange(2)), "It doubles."))
    assert capsys.readouterr().out == "It doubles.\n"
    assert json.loads((tmp_path / "results/results.json").read_text()) == {"twice": [0, 2]}


def test_an_unfinished_function_or_method_is_named(run_experiment):
    with pytest.raises(SystemExit, match=r"needs halve, which is not finished in lab_answers\.py"):
        run_experiment(lambda it: it.hw.halve(1))
    with pytest.raises(SystemExit, match=r"needs Net\.forward, which"):
        run_experiment(lambda it: it.hw.Net().forward())


def test_what_a_library_has_not_implemented_is_not_put_down_to_the_student(run_experiment):
    def experiment(_):
        raise NotImplementedError

    with pytest.raises(NotImplementedError):
        run_experiment(experiment)
