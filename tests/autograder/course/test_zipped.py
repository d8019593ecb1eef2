"""Grading with nothing but an autograder zip."""

import json
import shutil
import sys
import tempfile

import pytest
import yaml

from autograder.course import zipped
from autograder.judge import requests
from support import ROOT, contents, gradework, make_zip, replace_in, rows_of, run, succeed, unconfined, unpack, write
from tiny import Parts, answers, tiny_course

SETTINGS = """seed = 987654321
zone = "Europe/Paris"
[late]
percent_per_day = 10
[assignments.tiny]
due = 2026-02-01T12:00:00
written_points = 5
extensions = { "s1@example.edu" = 2026-02-09T12:00:00 }
excused = ["s3@example.edu"]
"""
WRITTEN = "\n## Written questions\n\n**W1.** Why double? ![A plot.](figures/plot.png)\n"
RUBRIC = "## W1 (5 points)\n\nTwice is more.\n\n- (5) Names the factor.\n"
RIGHT = answers(doubled="return 2 * x")
WRONG = answers(doubled="return x * x")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A course, its zips in dist/, and a Gradescope export of four students who are all two days late."""
    home = tmp_path_factory.mktemp("zipped")
    root = tiny_course(home / "course", {"doubled": Parts()})
    readme = (root / "assignments/tiny/README.md").read_text() + WRITTEN
    write(root / "assignments/tiny", {"README.md": readme, "figures/plot.png": b"a plot"})
    write(root, {"course.toml": SETTINGS, "solutions/tiny/rubric.md": RUBRIC})
    succeed("build", "--course", root, "--out", home / "dist")
    sheet = contents(home / "dist/tiny-student.zip")["tiny/answers.md"] + b"Because."
    records = {}
    for number, code in enumerate([RIGHT, RIGHT, WRONG, RIGHT]):
        write(home / f"class/submission_{number}", code | {"answers.md": sheet})
        who = {":name": f"Student {number}", ":sid": f"A{number}", ":email": f"s{number}@example.edu"}
        records[f"submission_{number}"] = {":submitters": [who], ":created_at": "2026-02-03 10:00:00 Z"}
    return write(home, {"class/submission_metadata.yml": yaml.safe_dump(records)})


@pytest.fixture
def archive(home):
    return home / "dist/tiny-autograder.zip"


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The current folder, with the files that 7d00e17 stored and an autograder zip that it built."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/released/7d00e17-hw01-autograder.zip", tmp_path / "hw01_regression-autograder.zip")
    return unpack(ROOT / "tests/released/7d00e17.tar.xz", tmp_path)


def grade_class(home, out, course, *options):
    return gradework("grade-class", "tiny", home / "class", "--out", out, "--course", course, "--jobs", 1, *options)


def test_a_class_gets_the_courses_grades_and_marking_page_and_a_rerun_resumes(home, archive, tmp_path):
    assert grade_class(home, tmp_path / "theirs", home / "course").exit_code == 0
    out = tmp_path / "ours"
    result = grade_class(home, out, archive)
    assert "987654321 (from the zip)" in result.output
    assert zipped.AS_BUILT in result.output and zipped.OTHER_ENGINE not in result.output
    rows = rows_of(out / "grades.csv")
    assert rows == rows_of(tmp_path / "theirs/grades.csv")
    assert [row["days_late"] for row in rows] == ["2", "0", "2", "2"]
    assert rows[3]["excused"] != rows[0]["excused"]
    page = (out / "written.html").read_text()
    assert page == (tmp_path / "theirs/written.html").read_text()
    assert "Names the factor." in page and "data:image/png" in page

    kept = {path: path.stat().st_mtime_ns for path in (out / ".results").glob("*.json")}
    result = grade_class(home, out, archive)
    assert result.exit_code == 0 and "earlier" not in result.output
    assert {path: path.stat().st_mtime_ns for path in (out / ".results").glob("*.json")} == kept != {}
    succeed("term", out, "--out", tmp_path / "term", "--course", home / "course")


@pytest.mark.full
def test_a_zip_that_lacks_a_later_extension_changes_no_grade_unasked(home, archive, tmp_path):
    course = shutil.copytree(home / "course", tmp_path / "course")
    replace_in(course / "course.toml", "{ ", '{ "s0@example.edu" = 2026-02-09T12:00:00, ')
    out = tmp_path / "out"
    grade_class(home, out, course)
    grades = (out / "grades.csv").read_bytes()
    result = grade_class(home, out, archive)
    assert result.exit_code == 1 and "differs from this zip in its due time or extensions" in result.output
    assert (out / "grades.csv").read_bytes() == grades

    assert grade_class(home, out, archive, "--forget").exit_code == 0
    succeed("build", "--course", course, "--out", tmp_path)
    result = grade_class(home, out, tmp_path / archive.name)
    assert "in its due time or extensions" in result.output
    assert (out / "grades.csv").read_bytes() == grades


def test_explain_gives_the_courses_case_in_a_script_that_outlives_the_command(home, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    explain = ("grade", "tiny", home / "class/submission_2", "--explain", "doubled", "--course")
    script = gradework(*explain, archive).stdout
    assert list(tmp_path.iterdir()) == []
    assert script.replace(str(archive), str(home / "course")) == gradework(*explain, home / "course").stdout
    write(tmp_path, {"case.py": script})
    assert run(sys.executable, tmp_path / "case.py").returncode == 1
    assert "the expected one" in run(sys.executable, tmp_path / "case.py", home / "class/submission_0").stdout


def test_a_submission_can_read_neither_the_zip_nor_what_was_unpacked(archive, tmp_path, monkeypatch):
    with zipped.opened(archive) as course:
        job = course.assignment("tiny").job()
        assert {archive, course.folder} <= set(requests._courses(job))
        assert course.folder.stat().st_mode & 0o077 == 0
        if unconfined():
            pytest.skip("This machine cannot confine a submission.")
        for path in (archive, job.reference):
            write(tmp_path, answers(doubled=f"return open({str(path)!r}, 'rb') and 2 * x"))
            assert "PermissionError" in succeed("grade", "tiny", tmp_path / "tiny.py", "--course", archive)


def test_a_zip_of_the_last_release_grades_as_it_did(released):
    course = ("--course", "hw01_regression-autograder.zip")
    output = succeed("grade", "hw01", "summed.py", "--json", "new.json", *course)
    assert zipped.OTHER_ENGINE in output and "version 2.0" in output and "12345678 (from the zip)" in output
    old, new = [json.loads((released / name).read_text()) for name in ("results.json", "new.json")]
    assert new["score"] == old["score"] < 100


@pytest.mark.full
def test_a_zip_of_the_last_release_explains_and_grades_a_class_and_says_what_it_lacks(released):
    course = ("--course", "hw01_regression-autograder.zip")
    assert "def probe(hw)" in succeed("grade", "hw01", "summed.py", "--explain", "mse_loss", *course)

    inputs = ("grade-class", "hw01", "class-hw01", "--jobs", 1, "--gradebook", "canvas.csv")
    result = gradework(*inputs, "--adjustments", "asked.csv", "--out", "out-hw01", *course)
    assert result.exit_code == 1 and "late policy and written_points" in result.output
    assert zipped.WITHOUT_POLICY in succeed(*inputs, "--out", "new", *course)
    scores = [[row["autograded"] for row in rows_of(released / out / "grades.csv")] for out in ("out-hw01", "new")]
    assert scores[0] == scores[1]

    result = gradework(*inputs, "--out", "new")
    assert result.exit_code == 1 and f"--course {released / course[1]}" in result.output


def test_a_zip_that_was_unpacked_or_packed_again_is_read(archive, tmp_path):
    again = make_zip(tmp_path / "again.zip", {f"tiny/{name}": data for name, data in contents(archive).items()})
    for path in (again, unpack(archive, tmp_path / "unpacked")):
        assert zipped.is_zip(path)
        with zipped.opened(path) as course:
            assert course.assignment("tiny").job().seed == course.seed().value == 987654321
            assert course.seed(5).value == 5


def test_what_is_no_autograder_zip_is_refused_by_its_cause(home, archive, tmp_path):
    files = contents(archive)
    newer = json.loads(files[zipped.JOB_IN_ZIP])
    newer["manifest"]["field_of_the_future"] = 1
    causes = {
        home / "dist/tiny-student.zip": "is not an autograder zip",
        write(tmp_path, {"cut.zip": archive.read_bytes()[:5000]}) / "cut.zip": "not a whole zip",
        make_zip(tmp_path / "a.zip", files | {zipped.JOB_IN_ZIP: "{"}): "is damaged",
        make_zip(tmp_path / "b.zip", files | {zipped.JOB_IN_ZIP: json.dumps(newer)}): "A newer release",
        make_zip(tmp_path / "c.zip", files | {"files/gradework/../x": ""}): "leads out of it",
        tmp_path / "absent.zip": "is not a course",
    }
    for path, cause in causes.items():
        result = gradework("grade", "tiny", home / "class/submission_0", "--course", path)
        assert result.exit_code == 1 and cause in result.output
    assert "Choose from: tiny" in gradework("--course", archive, "grade", "hw01", home / "class").output
    assert "build needs the course's folder" in gradework("build", "--course", archive).output
