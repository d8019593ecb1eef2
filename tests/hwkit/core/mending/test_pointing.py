"""Pointing at the line or the step of a bug that nobody catalogued. `test_search.py` tests what a mend earns."""

import dataclasses
import sys

import pytest

from autograder.gradescope.results import gradescope
from autograder.judge.client import Judge
from support import HW01, REFERENCE, entry, run, starting_with, unpack, write

TARGET = "gaussian_basis"
SLIP = REFERENCE.replace("(x[:, None] - centers)", "(x[:, None] + centers)")


def line_of(text, words):
    return next(number for number, line in enumerate(text.split("\n"), 1) if words in line)


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    job = HW01.job()
    with Judge(dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, slip_cost=1))) as judge:

        def explain(text, lines=True):
            path = write(tmp_path_factory.mktemp("work"), {"regression.py": text})
            return gradescope(judge.grade(path, lines=lines))

        yield explain


def test_the_line_is_named_but_never_the_change_and_no_score_moves(explained):
    results = explained(SLIP)
    line = line_of(SLIP, "+ centers")
    public = entry(results, TARGET)
    assert f"A small change to line {line} makes every public test pass." in public["output"]
    assert public["extra_data"]["line"] == line and "- centers" not in public["output"]
    assert [t.get("score") for t in results["tests"]] == [t.get("score") for t in explained(SLIP, False)["tests"]]


def test_edits_that_hang_or_crash_are_harmless(explained):
    traps = "if width < 0: __import__('os').abort()\nwhile width < 0: pass"
    text = starting_with(TARGET, traps, text=SLIP)
    results = explained(text)
    assert results["score"] == 90 and entry(results, TARGET)["extra_data"]["line"] in (line_of(text, "+ centers"), None)


def test_an_edit_that_mends_only_some_cases_is_not_named(explained):
    text = starting_with(TARGET, "if len(x) == 1: return np.hstack([])\nif len(centers) == 1: return {}", text=SLIP)
    assert "small change" not in entry(explained(text), TARGET)["output"]


def test_an_exception_gets_plain_words_and_shapes(explained):
    text = starting_with(TARGET, "both = np.ones((len(x), 17)) * np.ones(19)\n").replace("np.ones(19)", "centers")
    results = explained(text, False)
    public, hidden = (entry(results, TARGET, hidden) for hidden in (False, True))
    assert "Shapes on that line: x (" in public["output"] and "paired from the right" in public["output"]
    assert "Shapes on" not in hidden["output"] and public["extra_data"]["line"] == line_of(text, "both =")


def test_an_instructor_can_turn_it_off(tmp_path):
    job = HW01.job()
    with Judge(dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, point_at_lines=False))) as judge:
        results = gradescope(judge.grade(write(tmp_path, {"regression.py": SLIP}), lines=True))
    assert results["score"] == 97 and f"line {line_of(SLIP, '+ centers')}" not in entry(results, TARGET)["output"]


@pytest.mark.parametrize("forks", [True, False])
def test_on_the_laptop(dist, tmp_path, forks):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path)
    write(home / HW01.name, {"regression.py": SLIP})
    code = f"import pytest, hwkit.student.bench as b; b.CAN_FORK &= {forks}; pytest.main(['--question', '{TARGET}'])"
    assert f"small change to line {line_of(SLIP, '+ centers')}" in run(sys.executable, "-c", code, cwd=home).stdout


def test_the_step_is_named_where_no_line_is(explained):
    text = starting_with("gaussian_nll", "y = np.cumsum(y)\ny = np.tanh(y)\ny = y + 7")  # Too much for a mend.
    assert (
        "your call of mse_loss, which gets a different value for y." in entry(explained(text), "gaussian_nll")["output"]
    )


def test_beside_a_known_cause_a_line_that_sets_a_variable_is_not_named(explained):
    direct = starting_with("add_bias", "ones = np.ones((len(X), 1))\nreturn np.hstack([X, ones])")
    assert "A small change to line" in entry(explained(direct), "add_bias")["output"]
    named = starting_with("add_bias", "ones = np.ones((len(X), 1))\nboth = np.hstack([X, ones])\nreturn both")
    output = entry(explained(named), "add_bias")["output"]
    assert "Likely cause" in output and "small change" not in output
