"""Which reports a later run takes from the cache."""

import dataclasses

import pytest

from autograder.classes.cache import ReportCache
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.judge.client import Judge, NotConfined
from classroom import TINY_REFERENCE, contents, table, tiny_course
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.report import Report, Status
from support import gradework, replace_in, write

WORK = Submission("answers.py", TINY_REFERENCE, {"mine.py": b""})


@pytest.fixture
def home(tmp_path):
    return write(tiny_course(tmp_path, "hw1_a"), {"class/ana.py": TINY_REFERENCE})


def job_of(home, seed=1):
    return Course(home).assignment("hw1").job(seed)


def opened(home, seed=1, lines=False, unconfined=False):
    cache = ReportCache(home / "cache", job_of(home, seed), lines, unconfined)
    cache.open()
    return cache


def keep(cache, home):
    cache.put(WORK, Report(job_of(home).manifest, Status.GRADED, []))


def grade(home, *options, **typed):
    return gradework("grade-class", "hw1", home / "class", "--out", home / "out", "--course", home, *options, **typed)


def test_other_work_another_seed_and_lines_are_graded_afresh(home):
    cache = opened(home)
    keep(cache, home)
    assert opened(home).get(WORK)
    assert not cache.get(dataclasses.replace(WORK, text=TINY_REFERENCE + "#"))
    assert not cache.get(dataclasses.replace(WORK, helpers={"mine.py": b"#"}))
    assert not opened(home, seed=2).get(WORK)
    assert not opened(home, lines=True).get(WORK)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("solutions/hw1_a/test_hidden.py", "5.0", "4.0"),
        ("assignments/hw1_a/test_public.py", "5.0", "4.0"),
        ("solutions/hw1_a/answers.py", "** 2", "** 4"),
        ("assignments/hw1_a/assignment.toml", "points = 20", "points = 25"),
    ],
)
def test_a_changed_assignment_is_graded_afresh(home, file, old, new):
    keep(opened(home), home)
    replace_in(home / file, old, new)
    assert not opened(home).get(WORK)


@pytest.mark.parametrize("file", ["course.toml", "assignments/hw1_a/README.md", "solutions/hw1_a/rubric.md"])
def test_a_new_policy_handout_or_rubric_runs_no_test(home, file):
    keep(opened(home), home)
    write(home, {file: "[late]\npercent_per_day = 10\n"})
    assert opened(home).get(WORK)


def test_a_confined_run_takes_nothing_that_an_unconfined_one_made_or_could_reach(home):
    confined = opened(home)
    unconfined = opened(home, unconfined=True)
    keep(unconfined, home)
    assert opened(home, unconfined=True).get(WORK) and not confined.get(WORK)
    # What a submission could do meanwhile: remove the mark, and write under a confined run's key.
    (home / "cache/unconfined").unlink()
    keep(confined, home)
    unconfined.close()
    assert not opened(home).get(WORK)


@pytest.mark.parametrize("fault", [OSError(5, "Input/output error"), MemoryError()])
def test_an_upload_that_the_machine_cannot_read_is_no_zero(home, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr("autograder.judge.uploads.find", fail)
    assert grade(home).exit_code == 1
    assert [(row["status"], row["score"]) for row in table(home / "out/grades.csv")] == [("grader error", "")]


def test_a_fault_is_not_kept_a_report_is_and_confinement_is_required_even_then(home, monkeypatch):
    def fail(*_, **__):
        raise GradeworkError("The disk is full.")

    def refuse(judge):
        raise NotConfined("Give --unconfined.")

    with monkeypatch.context() as patch:
        patch.setattr(Judge, "grade", fail)
        assert grade(home).exit_code == 1
    assert table(home / "out/grades.csv")[0]["score"] == "" and not list(home.glob("out/.results/*.json"))
    assert grade(home).exit_code == 0

    (home / "course.toml").unlink()  # With the seed, so that the folder's last one must be used again.
    monkeypatch.setattr(Judge, "grade", fail)
    assert grade(home).exit_code == 0 and table(home / "out/grades.csv")[0]["score"] == "100"

    monkeypatch.setattr(Judge, "require_confinement", refuse)
    before = contents(home)
    assert "--unconfined" in grade(home, as_typed=True).output and contents(home) == before
    assert grade(home, "--out", home / "new", as_typed=True).exit_code == 1 and not (home / "new").exists()
