"""The commands of docs/upgrading.md, on courses that earlier releases made and an instructor has edited since."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from autograder.course.course import Course
from support import HW01, ROOT, run, succeed, unpack, write

COPY_OLD, COPY_NEW, MERGE, CHECK = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/upgrading.md").read_text(), re.DOTALL)
ADDED_TEST = """import pytest


@pytest.mark.question("add_bias")
def test_our_own_table(check, rng):
    X = rng.normal(size=(11, 6))
    check(lambda hw: hw.add_bias(X))
"""
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "An instructor",
    "GIT_AUTHOR_EMAIL": "staff@example.edu",
    "GIT_COMMITTER_NAME": "An instructor",
    "GIT_COMMITTER_EMAIL": "staff@example.edu",
}

pytestmark = [pytest.mark.full, pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")]


def shell(commands, folder):
    return run("sh", "-e", "-c", commands, cwd=folder, env=os.environ | ENVIRONMENT)


def edit(course, removed):
    """Add a test, change a question's points, and remove an assignment."""
    suite = course / f"solutions/{HW01.name}/test_hidden.py"
    suite.write_text(f"{suite.read_text()}\n\n{ADDED_TEST}")
    config = course / f"assignments/{HW01.name}/assignment.toml"
    config.write_text(re.sub(r'(name = "add_bias"\npoints = )\d+', r"\g<1>17", config.read_text()))
    write(course, {"course.toml": "seed = 24680\n[late]\npercent_per_day = 7\n"})
    for part in ("assignments", "solutions"):
        shutil.rmtree(course / part / removed)


def settle(course, removed):
    """Do what the page's table says."""
    assert shell(f"git rm -r --force assignments/{removed} solutions/{removed}", course).returncode == 0
    for name in shell("git diff --name-only --diff-filter=U", course).stdout.split():
        assert name.endswith("test_hidden.py")
        assert shell(f"git checkout --theirs {name}", course).returncode == 0
        changes = shell(f"git diff FETCH_HEAD~1 HEAD -- {name}", course).stdout
        added = "".join(re.findall(r"^\+(?!\+\+)(.*\n)", changes, re.MULTILINE))
        write(course, {name: (course / name).read_text() + added})


@pytest.mark.parametrize(("archive", "removed"), [("7d00e17", "hw11_autodiff"), ("format-1", "hw06_attention")])
def test_a_merged_course_has_the_release_and_keeps_its_edits_and_its_seed(archive, removed, tmp_path):
    made = unpack(ROOT / f"tests/released/{archive}.tar.xz", tmp_path / "stored") / "course"
    assert COPY_OLD == "gradework init old\n"
    shutil.copytree(made, tmp_path / "old")  # What that command made, when its release was installed.
    course = shutil.copytree(made, tmp_path / "course")
    edit(course, removed)
    settings = (course / "course.toml").read_bytes()

    assert shell(COPY_NEW, tmp_path).returncode == 0
    merged = shell(MERGE, tmp_path)
    assert "CONFLICT (modify/delete)" in merged.stdout, merged.stdout
    settle(course, removed)
    checked = shell(CHECK, course)
    assert checked.returncode == 0, checked.stdout

    assert shell("git status --porcelain", course).stdout == ""
    assert (course / "course.toml").read_bytes() == settings
    assignment = Course(course).assignment("hw01")
    assert removed not in assignment.course.names
    assert assignment.config.questions[0].points == 17
    assert ADDED_TEST.strip() in (assignment.private / "test_hidden.py").read_text()
    assert assignment.config.version == HW01.config.version
    assert (assignment.private / "mistakes.py").read_text() == (HW01.private / "mistakes.py").read_text()
    assert "Seed: 24680" in succeed("build", "hw01", "--course", course, "--out", tmp_path / "dist")
