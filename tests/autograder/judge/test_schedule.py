"""Which tests run when, and in which worker."""

import dataclasses
from types import SimpleNamespace

import pytest

from autograder.judge import schedule
from hwkit.core.model.outcome import Fault, Kind
from support import HW01, REFERENCE, entry, lost, starting_with

A, B, C = HW01.manifest.names[:3]


class Rehearsal:
    """Stands in for the suite, the submission, the sandbox and the runner, and notes what each worker was asked."""

    def __init__(self, wrong=(), stubs=(), spoiled=(), littering=(), measured=(), seconds=0.0):
        questions = [
            dataclasses.replace(question, measure=question.name in measured or None)
            for question in HW01.manifest.questions[:3]
        ]
        self.manifest = dataclasses.replace(HW01.manifest, questions=questions)
        self.submission = self.sandbox = self
        self.wrong = wrong
        self.stubs = stubs
        self.spoiled = spoiled  # These fail only in a worker that has served another question.
        self.littering = littering
        self.seconds = seconds
        self.workers = []
        self.alive = False
        self.is_loaded_anew = False
        self.spent = 0.0
        self.trials = schedule.run_all(self, self, seed=1, end=200)

    def run(self, question, hidden, runner, seed, enough=None):
        name = question.name
        is_shared = self.alive
        assert self.is_loaded_anew or not is_shared
        assert enough or not is_shared, "A try in a shared worker stops at its first failure."
        assert (runner is self) == (enough is None), "Only such a try gets several probes at a time."
        if not is_shared:
            self.workers.append([])
        self.workers[-1].append(name.upper() if hidden else name)
        self.alive = True
        self.is_loaded_anew = False
        self.spent += self.seconds
        faults = [Fault(Kind.NOT_STARTED)] if name in self.stubs else []
        has_failed = name in self.wrong or name in self.stubs or (is_shared and name in self.spoiled)
        return SimpleNamespace(has_failed=has_failed, faults=faults, results=["one case"])

    def stretches(self, question, hidden, seed):
        return []

    def clock(self):
        return self.spent

    def is_scratch_empty(self):
        return not self.alive or not set(self.littering).intersection(self.workers[-1])

    def allow(self, seconds):
        pass

    def reload(self):
        self.is_loaded_anew = True

    def close(self):
        self.alive = False


@pytest.mark.parametrize(
    ("answers", "workers"),
    [
        ({}, "abcABC"),
        ({"stubs": [A, B]}, "abcABC"),
        ({"wrong": [A]}, "a a bc A BC"),
        ({"wrong": [B]}, "ab b cA B C"),
        ({"wrong": [A, B, C]}, "a a b c A B C"),
        ({"spoiled": [B]}, "ab bcAB BC"),
        ({"littering": [A]}, "a bcABC"),
        ({"littering": [C]}, "abc ABC"),
        ({"measured": [C]}, "ab cAB C"),
        ({"seconds": 10}, "ab c A B C"),
    ],
)
def test_what_each_worker_runs(answers, workers):
    """Small letters are public tests and capitals hidden ones. A space starts a fresh worker."""
    letters = {A: "a", B: "b", C: "c", A.upper(): "A", B.upper(): "B", C.upper(): "C"}
    spelled = ["".join(map(letters.get, names)) for names in Rehearsal(**answers).workers]
    assert " ".join(spelled) == workers


def test_the_result_in_the_fresh_worker_counts():
    assert not any(trial.has_failed for trial in Rehearsal(spoiled=[B]).trials.values())


def test_an_answer_that_spoils_numpy_costs_no_other_its_points(grade):
    assert grade(starting_with("add_bias", "np.exp = None"))["score"] == 100


def test_a_question_gains_nothing_from_what_an_earlier_one_left(grade):
    leave = "import tools; tools.left = True; LEFT.append(1); open('left', 'w').close()"
    need = "import os, tools; assert LEFT or hasattr(tools, 'left') or os.path.exists('left')"
    head = "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\nLEFT = []\n"
    for earlier in (leave, leave.rpartition(";")[0]):
        text = starting_with("gaussian_basis", need, text=starting_with("add_bias", earlier))
        results = grade({"regression.py": head + text, "lib/tools.py": ""})
        assert lost(results) == {"gaussian_basis"}
        assert "AssertionError" in entry(results, "gaussian_basis")["output"]


@pytest.mark.parametrize("left", ["np.left = True; 1 / 0", "open('left', 'w').close(); 1 / 0"])
def test_a_question_gains_nothing_from_a_top_level_statement_that_failed(grade, left):
    need = "import os; assert hasattr(np, 'left') or os.path.exists('left')"
    results = grade(starting_with("add_bias", need) + f"\nif np:\n    {left}\n")
    assert lost(results) == {"add_bias"}


def test_a_stub_among_right_answers_costs_only_its_question(grade):
    results = grade(REFERENCE + "\ndef gaussian_basis(x, centers, width):\n    raise NotImplementedError\n")
    assert lost(results) == {"gaussian_basis"}
