"""`course.toml`, and what a second build does to the first one's zips."""

import json
import zipfile

import pytest

from autograder.course.course import Course
from classroom import grade_class, quick_course
from support import HW01, SUMMED, gradework, replace_in, write


def read(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name).decode()


def test_init_writes_a_seed_of_its_own_which_a_class_is_graded_with(tmp_path):
    source = write(quick_course(tmp_path / "source"), {"course.toml": "seed = 7"})
    for name in "ab":
        assert gradework("init", tmp_path / name, "--course", source).exit_code == 0
    first, second = (Course(tmp_path / name).seed().value for name in "ab")
    assert len({0, 7, first, second}) == 4
    _, _, said = grade_class(write(tmp_path / "class", {"a.py": SUMMED}), tmp_path / "out", "--course", tmp_path / "a")
    assert f"Seed: {first} (from course.toml)" in said


def test_a_flag_comes_before_the_file_and_zero_after(tmp_path):
    assert Course(tmp_path).seed().value == 0
    course = Course(write(tmp_path, {"course.toml": "seed = 7"}))
    assert (course.seed().value, str(course.seed(0))) == (7, "0 (from --seed, in place of 7 in course.toml)")


@pytest.mark.parametrize(("text", "cause"), [("sead = 7", "sead: no such field"), ("seed = '7'", "valid integer")])
def test_a_slip_in_the_file_is_no_seed_of_zero(tmp_path, text, cause):
    result = gradework(
        "build", "--course", write(quick_course(tmp_path / "course"), {"course.toml": text}), "--out", tmp_path
    )
    assert result.exit_code == 1 and "course.toml" in result.output and cause in result.output


@pytest.mark.full
def test_an_update_says_that_the_seed_changed_and_leaves_no_stale_zip(tmp_path):
    course, out = quick_course(tmp_path / "course"), tmp_path / "dist"
    assert "changed" not in gradework("build", "--course", course, "--out", out, "--seed", 4711).output
    replace_in(course / "assignments" / HW01.name / "assignment.toml", 'version = "', 'version = "new ')
    write(course, {"course.toml": "seed = 12"})
    assert "changed from 4711 to 12" in gradework("build", "--update", "--course", course, "--out", out).output
    assert json.loads(read(out / f"{HW01.name}-autograder.zip", "files/gradework/job.json"))["seed"] == 12
    for name in (f"{HW01.name}-student.zip", f"{HW01.name}-update.zip", "course-student.zip"):
        assert json.loads(read(out / name, f"{HW01.name}/_kit/manifest.json"))["version"].startswith("new")
