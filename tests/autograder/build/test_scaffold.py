"""`gradework init` and `gradework new`."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from autograder.build import scaffold
from autograder.course.course import Course
from autograder.files import read_tree
from support import gradework, succeed, write
from tiny import Parts, tiny_course


@pytest.fixture
def source(tmp_path):
    return tiny_course(tmp_path / "source", {"doubled": Parts()})


def is_killed(action, step):
    """Run `action` in a child process, which kills itself before its `step`-th write or rename, if it has that many."""
    child = os.fork()
    if not child:
        steps = itertools.count()

        def fatal(original):
            def method(*arguments):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return original(*arguments)

            return method

        Path.write_bytes = fatal(Path.write_bytes)
        Path.rename = fatal(Path.rename)
        try:
            action()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("exists", [False, True])
def test_init_that_is_killed_at_any_step_leaves_no_course_and_can_be_run_again(source, tmp_path, exists):
    for step in itertools.count():
        folder = tmp_path / str(step) / "mine"
        if exists:
            write(folder, {".gitignore": "mine"})
        if not is_killed(lambda: scaffold.copy_course(Course(source), folder), step):
            break
        assert folder.exists() == exists and not (folder / "assignments").exists()
        scaffold.copy_course(Course(source), folder)
        assert read_tree(folder).keys() == read_tree(source).keys()
        assert Course(folder).config.seed not in (None, 0, 4711)
        assert [path.name for path in folder.parent.rglob(".*")] == [".gitignore"]
        assert ((folder / ".gitignore").read_text() == "mine") == exists
    assert step > 10


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_new_that_is_killed_at_any_step_adds_no_assignment_and_can_be_run_again(source):
    course = Course(source)
    for step in itertools.count():
        name = f"hw{step}_pooling"
        if not is_killed(lambda: scaffold.new_assignment(course, name), step):
            break
        assert name not in course.names
        assignment = scaffold.new_assignment(course, name)
        assert (assignment.public / "pooling.py").read_text() == assignment.stubs
        assert not list(source.glob(".*"))
    assert step > 8


def test_init_keeps_the_settings_and_their_comments_but_not_the_seed(source, tmp_path):
    write(source, {"course.toml": "seed = 7\n\n[late]  # As in the syllabus.\npercent_per_day = 10\n"})
    for name in "ab":
        succeed("init", tmp_path / name, "--course", source)
    assert len({0, 7, Course(tmp_path / "a").seed().value, Course(tmp_path / "b").seed().value}) == 4
    assert "[late]  # As in the syllabus." in (tmp_path / "a/course.toml").read_text()


def test_init_and_new_overwrite_nothing(source, tmp_path, monkeypatch):
    succeed("init", tmp_path / "mine", "--course", source)
    assert "not empty" in gradework("init", tmp_path / "mine").output
    monkeypatch.chdir(tmp_path / "mine")
    succeed("new", "hw14_random")
    assert "taken" in gradework("new", "hw14_random").output
    assert "letters" in gradework("new", "../x").output
    assert (tmp_path / "mine/solutions/hw14_random/random_hw.py").exists()
    succeed("verify", "hw14", "--mutants", "--strict")
