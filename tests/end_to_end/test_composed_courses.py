"""Assignments that are composed of the shipped questions verify, build and grade."""

import builtins
import functools
import random
import re
import shlex

import pytest

from auditing import audits
from autograder.build import handout, stale, student
from autograder.compose.script import Script
from autograder.course.course import Course
from autograder.judge.reference import Reference
from support import COURSE, ROOT, SEED, contents, gradework, succeed

QUESTIONS = [(each.name, question) for each in COURSE.assignments() for question in each.manifest.names]
CHEAP = [(name, question) for name, question in QUESTIONS if name.startswith(("hw01", "hw02", "hw05"))]


def commands_of_the_manual():
    section = (ROOT / "docs/teaching.md").read_text().partition("## A course of three weeks")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in script.splitlines()]


def run_the_manual(monkeypatch, folder, skipped=()):
    monkeypatch.chdir(folder)
    for program, *arguments in commands_of_the_manual():
        if program == "cd":
            monkeypatch.chdir(arguments[0])
        elif arguments[0] not in skipped:
            output = succeed(*arguments)
    return Course.find(), output


def empty_course(folder):
    succeed("init", "--empty", folder, "--course", ROOT)
    return Course(folder)


def undefined_names(assignment):
    for path in [*assignment.public.glob("*.py"), *assignment.private.glob("*.py")]:
        script = Script.read(path)
        yield from script.reads - script.binds - {*vars(builtins), "__file__"}


def test_the_three_weeks_have_about_six_hours_each_and_cite_nothing_that_is_not_there(tmp_path, monkeypatch):
    course, _ = run_the_manual(monkeypatch, tmp_path, skipped=("list", "verify", "build", "grade"))
    assert len(course.names) == 3
    for number, assignment in enumerate(course.assignments(), 1):
        text = handout.render(assignment, {})
        assert 5.5 <= assignment.config.hours_left <= 6.5
        assert text.startswith(f"# Homework {number}: ")
        assert "## Experiment" in text and "**W1.**" in text
        assert max(map(int, re.findall(r"(?i)homework (\d+)", text))) == number
        assert not re.search(r"<!-- (if|else|endif|for|needs|primer)\b|hw\d\d", text)
        assert not list(stale.lines(assignment))
        assert not list(undefined_names(assignment))
    assert "## A torch primer" in text


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_the_three_weeks_verify_build_and_grade(tmp_path, monkeypatch):
    course, output = run_the_manual(monkeypatch, tmp_path)
    assert "Score: 100 / 100" in output
    for assignment in course.assignments():
        assert "Score: 100 / 100" in succeed("grade", assignment.name, assignment.solution.path)
        assert f"{assignment.name}/handout.html" in contents(course.root / f"dist/{assignment.name}-student.zip")


@pytest.mark.parametrize(
    ("seed", "bank", "count"),
    [(0, CHEAP, 2), *(pytest.param(seed, QUESTIONS, 4, marks=pytest.mark.full) for seed in range(1, 9))],
    ids=lambda value: "" if isinstance(value, list) else None,
)
def test_random_picks_verify(tmp_path, seed, bank, count):
    course = empty_course(tmp_path / "course")
    rng = random.Random(seed)
    while not course.names:
        picks = [f"--from={name}:{question}" for name, question in rng.sample(bank, count)]
        made = gradework("new", "week1_mixed", *picks, "--course", course.root)
        assert made.exit_code == 0 or "one file cannot hold both" in made.output, made.output
    assert not list(undefined_names(course.assignment("week1")))
    options = ["--no-experiment"] if bank is CHEAP else []
    assert "Verified." in succeed("verify", *options, "--course", course.root)


@functools.cache
def variants_of(name):
    reference = Reference(COURSE.assignment(name).job())
    return reference.variants("mistakes.py") + reference.variants("alternatives.py")


@pytest.mark.full
@pytest.mark.parametrize(("name", "question"), QUESTIONS)
def test_every_question_composes_alone(tmp_path, name, question):
    """Composing changes no price and no mend, so only the right and wrong answers are run, on one seed."""
    course = empty_course(tmp_path / "course")
    output = succeed("new", "week1_alone", "--from", f"{name}:{question}", "--course", course.root)
    assignment = course.assignment("week1")
    student.check_sources(assignment)
    assert "which is left out" not in output
    assert not list(stale.lines(assignment))
    assert not list(undefined_names(assignment))
    errors, variants = audits(assignment.job(SEED))[question]
    assert not errors
    assert variants == [variant.name for variant in variants_of(name) if variant.question == question]
