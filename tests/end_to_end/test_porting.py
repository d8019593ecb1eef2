"""Homework that was written for nbgrader and otter, ported with no mistakes and no alternatives."""

import sys

import pytest

from autograder.course.course import Course
from autograder.judge.client import Judge
from hwkit.core.model.scoring import score
from support import SEED, gradework, notebook_of, replace_in, run, succeed, unpack, write
from tiny import PUBLIC, Parts, tiny_course

REFERENCE = '''
def squares(n):
    """The squares of the numbers from 1 to n. Raises ValueError if n < 1."""
    ### BEGIN SOLUTION
    if n < 1:
        raise ValueError("n must be at least 1")
    return [i**2 for i in range(1, n + 1)]
    ### END SOLUTION


def mean_gap(values):
    """The mean difference between a number in the list and the next."""
    # BEGIN SOLUTION NO PROMPT
    pairs = list(zip(values, values[1:]))
    gaps = [b - a for a, b in pairs]
    return sum(gaps) / len(gaps)
    # END SOLUTION
    """ # BEGIN PROMPT
    pairs = list(zip(values, values[1:]))
    gaps = [b + a for a, b in pairs]  # Mend this line.
    return sum(gaps) / len(gaps)
    """; # END PROMPT


def perfect():
    """The two smallest perfect numbers."""
    return 2 * 3, 4 * 7 # SOLUTION
'''
SUITE = """
import pytest
from hwkit.testing import call, cases, raises

@cases("squares", raises(ValueError, "n is below 1", 0.2, low=-5, high=1))
def test_squares(rng, low=2, high=60):
    return call(rng.randint(low, high))

@cases("mean_gap")
def test_mean_gap(rng):
    return call(rng.randn(6).tolist())

@cases("perfect")
def test_perfect():
    return call()
"""
NAMES = ["squares", "mean_gap", "perfect"]
RAISE = 'raise ValueError("n must be at least 1")'
PLAIN_TEST = '\n@pytest.mark.question("NAME")\ndef test_plain(check):\n    check({})\n'


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    root = tiny_course(
        tmp_path_factory.mktemp("course"), dict.fromkeys(NAMES, Parts()), "slip_cost = 0.3\ntotal = 30\n"
    )
    write(root, {"solutions/tiny/tiny.py": REFERENCE, "assignments/tiny/test_public.py": SUITE})
    (root / "solutions/tiny/mistakes.py").unlink()
    (root / "solutions/tiny/alternatives.py").unlink()
    succeed("sync", "--course", root)
    return Course(root).assignment("tiny")


@pytest.fixture(scope="module")
def grade(ported, tmp_path_factory):
    with Judge(ported.job(SEED)) as judge:
        yield lambda files: judge.grade(write(tmp_path_factory.mktemp("work"), files))


def test_it_verifies(ported):
    assert "Verified, with 4 piece(s) of advice." in succeed("verify", "--course", ported.course.root)


def test_it_builds_and_a_student_sees_what_is_not_started_and_what_is_not_raised(ported, tmp_path):
    succeed("build", "--course", ported.course.root, "--out", tmp_path)
    home = unpack(tmp_path / "tiny-student.zip", tmp_path / "home")
    assert "# Mend this line." in (home / "tiny/tiny.py").read_text()
    replace_in(home / "tiny/tiny.py", 'raise NotImplementedError("squares")', "return [i * i for i in range(1, n + 1)]")
    output = run(sys.executable, "-m", "pytest", cwd=home).stdout
    assert "Right except when n is below 1" in output and "raises ValueError" in output, output
    assert "not started" in output


def test_the_stubs_are_not_started(ported, grade):
    assert {verdict.state.value for verdict in grade({"tiny.py": ported.stubs}).verdicts} == {"not started"}


@pytest.mark.parametrize(
    ("old", "new", "question", "points"),
    [
        (RAISE, "raise UnicodeError", "squares", 10),  # A subclass.
        (RAISE, "return []", "squares", 8),
        (RAISE, 'return "raises ValueError"', "squares", 8),
        (RAISE, "raise TypeError", "squares", 8),
        ("4 * 7", "4 + 7", "perfect", 0),
    ],
)
def test_what_an_answer_earns(grade, old, new, question, points):
    assert score(grade({"tiny.py": REFERENCE.replace(old, new)}), question=question) == points


def test_starter_code_earns_nothing_by_a_mend_and_own_code_does(ported, grade):
    starter = ported.stubs.replace('raise NotImplementedError("mean_gap")', "")
    assert score(grade({"tiny.py": starter}), question="mean_gap") == 0
    own = """
def mean_gap(values):
    total = 0
    for i in range(len(values) - 1):
        total += values[i + 1] + values[i]
    return total / (len(values) - 1)
"""
    assert 0 < score(grade({"tiny.py": own}), question="mean_gap") < 10


def test_untouched_starter_code_does_not_rival_a_notebook(ported, grade):
    answer = "def mean_gap(values):\n    return (values[-1] - values[0]) / (len(values) - 1)"
    assert score(grade({"tiny.py": ported.stubs, "tiny.ipynb": notebook_of(answer)})) == 10


def test_starter_code_that_earns_by_itself_is_an_error(tmp_path):
    root = tiny_course(tmp_path, {"doubled": Parts()})
    marked = "# BEGIN SOLUTION\n    return 2 * abs(x)\n    # END SOLUTION"
    replace_in(root / "solutions/tiny/tiny.py", marked, "x = abs(x) # SOLUTION\n    return 2 * x")
    output = gradework("verify", "--question", "doubled", "--course", root).output
    assert "ERROR doubled: the starter code alone earns 60%" in output


@pytest.mark.parametrize(
    ("public", "words"),
    [
        (PLAIN_TEST.format("lambda hw: setattr(hw, 'NAME', abs)"), "A probe cannot set hw.doubled"),
        (PLAIN_TEST.format("lambda hw: hw.NAME(1), raises=ValueError"), "The reference does not raise ValueError"),
        ("### BEGIN HIDDEN TESTS\n### END HIDDEN TESTS\n", "holds hidden tests"),
    ],
)
def test_a_test_that_cannot_be_ported_as_it_is_stops_the_build(tmp_path, public, words):
    root = tiny_course(tmp_path, {"doubled": Parts(public=PUBLIC + public)})
    result = gradework("build", "--course", root)
    assert result.exit_code == 1 and words in result.output, result.output
