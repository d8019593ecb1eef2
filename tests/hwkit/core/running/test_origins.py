"""The operation and the line that first made a NaN."""

from types import SimpleNamespace

import numpy as np
import pytest

from hwkit.core.feedback.diagnose import diagnose
from hwkit.core.feedback.messages import Writer
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.probe import Expected, Probe, pack
from hwkit.core.running.case import Case
from hwkit.core.running.homework import Homework
from hwkit.core.running.run import run_question

QUESTION = Question("f", "f(x)", ["x"], [], [], public_points=3, hidden_points=7)
ORACLE = SimpleNamespace(expected=lambda probe: Expected(np.ones(2)), mistakes=lambda probe, among: {})


def tried(folder, *lines, library="numpy"):
    """The trial of an answer with these lines, which start at line 4, and how often it was run."""
    body = "".join(f"    {line}\n" for line in lines)
    path = folder / "hw.py"
    homework = Homework(Manifest.bare("hw"), path)
    homework.execute([compile(f"import {library} as lib\ndef f(x):\n    x = lib.asarray(x)\n{body}", path, "exec")])
    runs = []

    def runner(probe):
        runs.append(probe)
        return homework.run(probe.code, probe.question)

    probes = [Probe("a#1", "f", pack(lambda hw: hw.f([-1.0, 1000.0])))]
    case = Case(SimpleNamespace(nodeid="suite::a"), is_generated=True, probes=probes)
    return run_question(QUESTION, [case], runner, ORACLE, "salt"), len(runs)


def origins(trial):
    (found,) = trial.origins.values()
    return [(fault.name, fault.frames[-1][1]) for fault in found]


def told(trial, hidden):
    return "\n".join(Writer(Manifest.bare("hw")).describe(trial.failures[0], diagnose(trial), hidden).problems)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_the_root_of_a_negative_number(tmp_path, capsys, library):
    trial, _ = tried(tmp_path, "print('once')", "root = lib.sqrt(x)", "return root / root", library=library)
    assert origins(trial) == [("FirstNaN", 5)]
    assert "The first NaN was made by a square root" in told(trial, hidden=True)
    assert capsys.readouterr().out == "once\n"


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_an_overflow_that_comes_first_is_told_too(tmp_path, library):
    trial, _ = tried(tmp_path, "power = lib.exp(x)", "return power / power", library=library)
    assert origins(trial) == [("FirstInfinity", 4), ("FirstNaN", 5)]


def test_a_hidden_case_shows_no_text_that_the_answer_chose(tmp_path):
    forged = "raise type('FirstNaN', (Exception,), {})('a secret')"
    trial, _ = tried(tmp_path, f"if lib.geterr()['invalid'] == 'log': {forged}", "return x * lib.nan")
    assert "a secret" in told(trial, hidden=False)
    assert "secret" not in told(trial, hidden=True)


@pytest.mark.parametrize("result", ["x / x", "x"])
def test_an_answer_without_a_nan_is_run_once(tmp_path, result):
    assert tried(tmp_path, f"return {result}")[1] == 1
