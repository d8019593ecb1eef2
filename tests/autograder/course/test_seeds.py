"""Where the seed of the hidden inputs comes from, and where it is kept."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from autograder.course import course as course_module
from autograder.course import seeds
from autograder.course.course import Course
from support import HW01, contents, gradework, succeed, write
from tiny import Parts, tiny_course

POLICY = "# Spring.\n\n[late]\npercent_per_day = 10  # As in the syllabus.\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A course that has no seed yet, as the first release's `init` left it."""
    tiny_course(tmp_path / "course", {"doubled": Parts()})
    (tmp_path / "course/course.toml").unlink()
    monkeypatch.chdir(tmp_path)
    return tmp_path / "course"


@pytest.fixture
def packaged(root, monkeypatch):
    monkeypatch.setattr(course_module, "packaged_course", lambda: root)
    return Course(root)


def seed_of_zip(out):
    return json.loads(contents(Path(out, "tiny-autograder.zip"))["files/gradework/job.json"])["seed"]


def test_the_first_build_keeps_a_secret_seed_and_says_that_it_replaces_the_published_one(root):
    write(root, {"course.toml": POLICY})
    succeed("build", "--course", root, "--seed", 0)
    assert seed_of_zip("dist") == 0 and Course(root).config.seed is None

    said = succeed("build", "--course", root)
    seed = Course(root).config.seed
    assert seed_of_zip("dist") == seed > 2**32
    assert f"changed from 0 to {seed}" in said and "--seed 0" not in said
    kept = (root / "course.toml").read_text()
    assert kept.replace(f"seed = {seed}\n", "").split() == POLICY.split()

    said = succeed("grade", "tiny", root / "solutions/tiny/tiny.py", "--course", root)
    assert f"Seed: {seed} (from course.toml)" in said and "seed changed" not in said


def test_grade_says_when_the_zip_was_built_with_another_seed(root):
    succeed("build", "--course", root, "--seed", 99)
    said = succeed("grade", "tiny", root / "solutions/tiny/tiny.py", "--course", root)
    assert f"changed from 99 to {Course(root).config.seed}" in said and "--seed 99" in said


def test_the_course_in_the_package_keeps_its_seed_beside_its_zips(packaged):
    succeed("build")
    seed = seed_of_zip("dist")
    assert seed > 2**32 and not (packaged.root / "course.toml").exists()
    assert packaged.seed_for_build(None, Path("dist")).value == seed
    assert packaged.seed_for_build(None, Path("elsewhere")).value != seed
    assert str(packaged.seed()) == f"{seed} (from dist/seed.toml)"


def test_a_checkout_grades_with_the_seed_of_its_own_zips_from_any_folder(packaged):
    made = packaged.seed_for_build(None, packaged.root / "dist")
    assert packaged.seed().value == made.value


def test_before_any_build_the_course_in_the_package_uses_the_last_runs_seed_or_a_new_one(packaged):
    assert packaged.seed(earlier=12).value == 12
    renewed = packaged.seed(earlier=0)
    assert renewed.value > 2**32 and "changed from 0" in str(renewed)
    assert packaged.seed().value != renewed.value and not Path("dist").exists()


def test_a_flag_comes_before_the_file_and_the_file_before_the_last_run(root):
    course = Course(write(root, {"course.toml": "seed = 7"}))
    assert str(course.seed(0)) == "0 (from --seed, in place of 7 in course.toml)"
    assert course.seed(earlier=12).value == 7 and "changed from 12" in str(course.seed(earlier=12))


def test_builds_that_race_agree_on_one_seed(root, monkeypatch):
    write_whole = seeds.write_whole

    def slowly(path, content):
        time.sleep(0.05)
        write_whole(path, content)

    monkeypatch.setattr(seeds, "write_whole", slowly)
    with ThreadPoolExecutor(4) as pool:
        chosen = set(pool.map(lambda _: Course(root).seed_for_build(None, Path("dist")).value, range(4)))
    assert chosen == {Course(root).config.seed}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("seed = 0", "Delete that line"), ("sead = 7", "sead: no such field"), ("seed = '7'", "valid integer")],
)
@pytest.mark.parametrize("command", [["build"], ["grade", "tiny", "."], ["rehearse", "tiny"]])
def test_the_published_seed_or_a_slip_in_the_file_is_a_stop(root, command, text, cause):
    write(root, {"course.toml": text})
    result = gradework(*command, "--course", root)
    assert result.exit_code == 1 and "course.toml" in result.output and cause in result.output
    assert (root / "course.toml").read_text() == text


def test_a_job_has_no_known_seed_by_default():
    assert HW01.job().seed > 2**32
