"""The student zip, used as a student uses it: unpacked elsewhere, where Gradework is not installed."""

import re
import sys
import tomllib

import pytest

from support import COURSE, HW01, contents, copy_of_hw01, python_with, replace_in, run, succeed, unpack, write

HW06 = COURSE.assignment("hw06")


@pytest.mark.parametrize("name", [HW01.name, pytest.param(HW06.name, marks=pytest.mark.full)])
def test_it_works_with_only_its_own_dependencies(dist, tmp_path, name):
    assignment = COURSE.assignment(name)
    home = unpack(dist / f"{name}-student.zip", tmp_path / "home")
    declared = tomllib.loads((home / "pyproject.toml").read_text())["project"]["dependencies"]
    assert any("torch" in need for need in declared) == (assignment.manifest.framework == "torch")
    assert (home / "LICENSE").read_text() == (COURSE.root / "LICENSE").read_text()
    python = python_with(tmp_path / "env", declared)

    before = run(python, "-m", "pytest", cwd=home)
    assert before.returncode == 1
    assert "fail" not in before.stdout
    for question in assignment.manifest.names:
        assert re.search(rf"^{question} .*not started", before.stdout, re.MULTILINE)

    write(home / name, {assignment.manifest.filename: assignment.solution.text})
    after = run(python, "-m", "pytest", cwd=home)
    assert after.returncode == 0, after.stdout
    assert "Public points: 30 of 30" in after.stdout
    assert "Hidden tests remain" in after.stdout


@pytest.mark.full
def test_the_course_zip_passes_with_every_reference(whole_dist, tmp_path):
    home = unpack(whole_dist / "course-student.zip", tmp_path)
    for assignment in COURSE.assignments():
        write(home / assignment.name, {assignment.manifest.filename: assignment.solution.text})
    done = run(sys.executable, "-m", "pytest", cwd=home)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("Public points: 30 of 30") == len(COURSE.names)


def test_the_course_zip_holds_each_assignments_own_files(dist):
    everything = contents(dist / "course-student.zip")
    for assignment in (HW01, HW06):
        own = contents(dist / f"{assignment.name}-student.zip")
        assert all(everything[name] == data for name, data in own.items() if "/" in name)


def test_an_update_and_a_later_assignment_spare_the_answers(dist, tmp_path):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path / "home")
    readme = (home / "README.md").read_text()
    mine = {"regression.py": HW01.solution.text, "answers.md": "My answers", "regression.ipynb": "Mine"}
    write(home / HW01.name, mine)
    course = copy_of_hw01(tmp_path / "course")
    config = course / "assignments" / HW01.name / "assignment.toml"
    replace_in(config, f'version = "{HW01.manifest.version}"', 'version = "9.1"')
    succeed("build", "--update", "--course", course, "--out", tmp_path / "dist")
    update = tmp_path / f"dist/{HW01.name}-update.zip"

    assert "is not here" in run(sys.executable, update, cwd=tmp_path).stdout
    for program in (update, unpack(update, tmp_path / "as Safari leaves it")):
        assert "Your answers are unchanged" in run(sys.executable, program, cwd=home).stdout
    unpack(dist / f"{HW06.name}-student.zip", home)
    assert (home / "README.md").read_text() == readme
    assert {name: (home / HW01.name / name).read_text() for name in mine} == mine
    done = run(sys.executable, "-m", "pytest", HW01.name, cwd=home)
    assert done.returncode == 0, done.stdout
    assert "version 9.1" in done.stdout
