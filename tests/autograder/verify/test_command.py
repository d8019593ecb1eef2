"""`gradework verify`, on the shipped course and on suites that are unsound in themselves."""

import re

import pytest

from support import COURSE, ROOT, gradework, succeed
from tiny import PUBLIC, Parts, tiny_course

SKIPPED = """
@pytest.mark.skip
@pytest.mark.question("NAME")
def test_skipped(check):
    pass
"""
MISTYPED = """
@pytest.mark.question("NAME")
def test_example(check):
    check(lambda hw: hw.NAME(1.0), example=3.0)
"""


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_the_course_verifies_and_no_mutant_survives_unexplained(name):
    result = gradework("verify", name, "--mutants", "--strict", "--course", ROOT)
    assert result.exit_code == 0, result.output
    print(result.output)
    mistakes, named = map(
        int, re.search(r"Of (\d+) mistakes.*? and (\d+) are named", result.output, re.DOTALL).groups()
    )
    symptoms = sum(map(int, re.findall(r"Another\s+(\d+)\s+show", result.output)))
    assert named + symptoms >= 0.95 * mistakes and named > 2 * symptoms


def test_a_sound_first_port_passes_with_advice_and_fails_only_when_strict(tmp_path):
    bare = Parts(mistakes="", alternatives="")
    root = tiny_course(tmp_path, {"first": bare, "second": bare, "third": bare}, "slip_cost = 0.3\n")
    assert "Verified, with 6 piece(s) of advice." in succeed("verify", "--course", root)
    strict = gradework("verify", "--strict", "--question", "first", "--course", root)
    assert strict.exit_code == 1 and "0 error(s), and 2 piece(s) of advice" in strict.output


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (Parts(public=PUBLIC + SKIPPED), "Skipped"),
        (Parts(public=PUBLIC + MISTYPED), "not what the reference gives"),
        (Parts(settings='costs = { "it rains" = 0.5 }'), 'no condition is called "it rains"'),
    ],
)
def test_it_fails_and_says_why(tmp_path, parts, message):
    result = gradework("verify", "--course", tiny_course(tmp_path, {"doubled": parts}), "--question", "doubled")
    assert result.exit_code == 1 and message in result.output, result.output
