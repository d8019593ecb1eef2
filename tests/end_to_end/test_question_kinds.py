"""Questions that are classes or methods, use given files, or have rules of their own."""

import json
import shutil
import sys

import pytest

from autograder.course.course import Course
from autograder.judge.client import Judge
from autograder.judge.reference import Reference
from hwkit.core.model.probe import pack
from hwkit.core.running.proxy import MAX_CALLS
from support import ROOT, SEED, entry, gradework, lost, replace_in, results_of, run, unpack, write
from tiny import Parts, tiny_course

REFERENCE = '''"""Odds and ends."""

import functools
from pathlib import Path

import numpy as np
import utils


class Value:
    def __init__(self, data, parents=()):
        self.data, self.grad, self.parents = data, 0.0, parents

    @classmethod
    def of(cls, text):
        """The value that this text spells."""
        # BEGIN SOLUTION
        return cls(float(text))
        # END SOLUTION

    def __add__(self, other):
        """The sum."""
        # BEGIN SOLUTION
        return Value(self.data + other.data, (self, other))
        # END SOLUTION

    def twice(self):
        """It, added to itself."""
        # BEGIN SOLUTION
        return self + self
        # END SOLUTION


class Tally:
    """`add` adds to `total`, and `reset` empties it."""

    def __init__(self):
        self.total = 0.0

    def add(self, x):
        # BEGIN SOLUTION
        self.total += x.sum()
        # END SOLUTION

    def reset(self):
        # BEGIN SOLUTION
        self.total = 0.0
        # END SOLUTION


@functools.cache
def vocabulary(count):
    """The first words of the data file, as bytes, by their length."""
    # BEGIN SOLUTION
    words = (Path(__file__).parent / "data/words.txt").read_bytes().split()
    return {word: utils.size(word) for word in words[:count]}
    # END SOLUTION


def doubled(X):
    """Twice X."""
    # BEGIN SOLUTION
    return X + X
    # END SOLUTION


def clear(x, keep):
    """Zero x in place, past its first entries."""
    # BEGIN SOLUTION
    x[keep:] = 0
    # END SOLUTION
'''
SUITE = """
import numpy as np
from hwkit.testing import call, cases, when

@cases("Value.of")
def test_of(check, rng):
    text = str(rng.randn())
    check(lambda hw: [hw.Value.of(text).data, isinstance(hw.Value.of(text), hw.Value)])

@cases("Value.__add__")
def test_add(check, rng):
    a, b = rng.randn(2, 3)
    check(lambda hw: (hw.Value(a) + hw.Value(b)).data)

@cases("Value.twice")
def test_twice(rng):
    return call().on(rng.randn(3)).then(lambda value: value.data)

@cases("Tally", count=8)
def test_tally(check, rng, resets=[False, True]):
    x = rng.randn(4)

    def probe(hw):
        tally = hw.Tally()
        tally.add(x)
        if resets:
            tally.reset()
        tally.add(x)
        return tally.total

    check(probe)

@cases("vocabulary")
def test_vocabulary(rng):
    return call(int(rng.randint(1, 200)))

@cases("doubled", when("it is large", 0.1, shape=(50, 2), alone=True))
def test_doubled(rng, shape=(40, 2)):
    return call(rng.randint(0, 9, shape).astype(np.float32))

@cases("clear")
def test_clear(check, rng):
    x = rng.randn(5)
    check(lambda hw: (hw.clear(x, 2), x)[1])
"""
QUESTIONS = {
    "Value.of": "",
    "Value.__add__": "",
    "Value.twice": "",
    "Tally": "",
    "vocabulary": "",
    "doubled": "loops = false\ncpu_seconds = 2",
    "clear": 'mutates = ["x"]\nextra_credit = true',
}
CONFIG = """title = "Odds"\nversion = "1"\nmodule = "odds"\nframework = "numpy"\nprerequisites = "None."\nhours = 1
total = 60\npartial_credit = true\n"""
CONFIG += "".join(f'[[questions]]\nname = "{name}"\npoints = 10\n{more}\n' for name, more in QUESTIONS.items())


def course_in(root):
    shutil.copytree(ROOT / "student_template", root / "student_template", ignore=shutil.ignore_patterns("hwkit"))
    regions = ["overview", *(f"question {name}" for name in QUESTIONS)]
    public = {
        "assignment.toml": CONFIG,
        "README.md": "# Odds\n" + "".join(f"\n<!-- {region} -->\n<!-- end -->\n" for region in regions),
        "test_public.py": SUITE,
        "utils.py": "def size(word):\n    return len(word)\n",
        "data/words.txt": " ".join(f"é{i}" for i in range(200)),
    }
    write(root, {"course.toml": f"seed = {SEED}"})
    write(root / "assignments/odds", public)
    write(root / "solutions/odds", {"odds.py": REFERENCE, "test_hidden.py": ""})
    return root


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = course_in(tmp_path_factory.mktemp("course"))
    result = gradework("build", "--course", root, "--out", root / "dist")
    assert result.exit_code == 0, result.output
    return root


@pytest.fixture(scope="module")
def graded(course, tmp_path_factory):
    with Judge(Course(course).assignment("odds").job(SEED)) as judge:

        def grade(old="", new=""):
            assert old in REFERENCE
            return results_of(judge, write(tmp_path_factory.mktemp("work"), {"odds.py": REFERENCE.replace(old, new)}))

        yield grade


def test_extra_credit_comes_on_top(graded):
    results = graded()
    assert results["score"] == 70 and sum(test.get("max_score", 0) for test in results["tests"]) == 60
    assert graded("x[keep:] = 0", "pass")["score"] == 60


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("return Value(self.data - other.data)", "Value.__add__(other (3,))"),
        ("return Value(self.data + ", "was never closed"),
        ("raise NotImplementedError", "Value.__add__ is not started"),
    ],
)
def test_a_broken_method_costs_that_method(graded, new, words):
    results = graded("return Value(self.data + other.data, (self, other))", new)
    assert lost(results) == {"Value.__add__"} and words in entry(results, "Value.__add__")["output"]
    assert "reference's Value.__add__" in entry(results, "Value.twice")["output"]


def test_a_lent_method_brings_no_later_one(course):
    lent = Reference(Course(course).assignment("odds").job(SEED)).lend(["Value.__add__"])
    assert b"The sum" in lent and b"added to itself" not in lent


def test_a_given_constructor_has_its_arguments_copied_only_while_they_are_shown(course):
    def probe(hw):
        copied = set()

        class Parents(list):
            def __iter__(self):
                copied.add(self[0])
                return super().__iter__()

        for number in range(50):
            hw.Value(1.0, Parents([number]))
        return len(copied)

    outcome = Reference(Course(course).assignment("odds").job(SEED)).homework.run(pack(probe), "Value.twice")
    assert outcome.value == len(outcome.calls) == MAX_CALLS


def test_a_method_that_changes_its_argument_is_noticed(graded):
    results = graded("self.total += x.sum()", "self.total += x.sum(); x *= 1.0000001")
    assert entry(results, "Tally")["extra_data"]["when"] == ["an argument is changed"]
    results = graded("return Value(self.data + other.data, (self, other))", "other.data += self.data; return other")
    assert "changed its argument other" in entry(results, "Value.__add__")["output"]


@pytest.mark.parametrize("new", ["raise NotImplementedError", "self.total = = 0", "self.total = 1"])
def test_a_class_with_one_bad_method_earns_a_share(graded, new):
    results = graded("self.total = 0.0\n        # END", f"{new}\n        # END")
    assert results["score"] == 66 and entry(results, "Tally")["extra_data"]["when"] == ["reset is called"]


def test_data_opens_by_its_plain_name_too(graded):
    assert graded('(Path(__file__).parent / "data/words.txt")', 'Path("data/words.txt")')["score"] == 70
    assert "b'\\\\xc3\\\\xa90'" in json.dumps(entry(graded("{word:", "{word.decode():"), "vocabulary"))


@pytest.mark.parametrize(
    "loop",
    [
        "np.array([row + row for row in X])",
        "np.array(list(map(np.add, X, X)))",
        "np.vectorize(float)(X) * 2",
        "sum(X for _ in range(2))",
        "np.concatenate([X[:1] * 2, doubled(X[1:])]) if len(X) else X",
        "out\ndef helper(X):\n    i = 0\n    while i < 4: i += 1\n    return X * i / 2",
    ],
)
def test_no_loops(graded, loop):
    results = graded("return X + X", f"return {loop.replace('out', 'helper(X)')}")
    assert lost(results) == {"doubled"} and "whole arrays" in entry(results, "doubled")["output"]


def test_a_call_over_several_lines_is_no_loop_and_has_its_own_time_limit(graded):
    assert graded("return X + X", "return np.add(\n        X,\n        X if len(X) else 0,\n    )")["score"] == 70
    assert "may take 2 seconds" in entry(graded("return X + X", "import time; time.sleep(99)"), "doubled")["output"]


def test_an_edit_keeps_the_decorator(course):
    assert Course(course).assignment("odds").solution.edited("vocabulary", {}).startswith("@functools.cache\n")


def test_the_laptop_has_it_all_and_asks_for_no_given_file(course, tmp_path):
    home = unpack(course / "dist/odds-student.zip", tmp_path)
    assert "Public points: 0 of 18" in run(sys.executable, "-m", "pytest", cwd=home).stdout
    write(
        home / "odds",
        {"odds.py": REFERENCE.replace('(Path(__file__).parent / "data/words.txt")', 'Path("data/words.txt")')},
    )
    done = run(sys.executable, "-m", "hwkit", "submit", cwd=home)
    assert "7 of 7 questions pass" in done.stdout and "utils.py" not in done.stdout and done.returncode == 0


@pytest.mark.full
def test_inputs_as_large_as_mnist_work_and_larger_ones_are_refused_by_build(tmp_path):
    suite = course_in(tmp_path) / "assignments/odds/test_public.py"
    replace_in(suite, "0.1, shape=(50, 2), alone=True))", "0.1, {'shape': (10_000, 784)}, {}, alone=True))")
    result = gradework("grade", "odds", tmp_path / "solutions/odds/odds.py", "--course", tmp_path)
    assert "Score: 70 / 60" in result.output
    replace_in(suite, "10_000", "25_000")
    assert "the limit is 64 MB" in gradework("build", "--course", tmp_path, "--out", tmp_path / "dist").output


def test_build_refuses_a_reference_that_fails_when_confined(tmp_path):
    reference = course_in(tmp_path) / "solutions/odds/odds.py"
    replace_in(reference, "return X + X", "import subprocess; subprocess.run('true'); return X + X")
    result = gradework("build", "--course", tmp_path, "--out", tmp_path / "dist")
    assert "would earn 60 of 70" in result.output and not (tmp_path / "dist").exists()


def test_build_refuses_a_reference_that_breaks_its_own_ban(tmp_path):
    ban = '[[bans]]\nfunctions = ["numpy.hypot"]\ninstead = "Use abs."\n'
    tiny_course(tmp_path, {"twice": Parts(answer="return 2 * np.hypot(x, 0)", mistakes="")}, ban)
    result = gradework("build", "--course", tmp_path, "--out", tmp_path / "dist")
    assert "would earn 0 of 1" in result.output
    assert "numpy.hypot" in result.output
    assert not (tmp_path / "dist").exists()
