"""What each release stored still opens, whole. tests/released/README.md says how the archives were made."""

import json
import shutil
import sys

import pytest

from support import HW01, ROOT, graded_by_zip, gradework, rows_of, run, run_cells, succeed, unpack, write

ARCHIVES = {"be2ffad": "format-1.tar.xz", "7d00e17": "7d00e17.tar.xz"}
WORDING = ("output", "layers", "warning", "review", "behind")
HW01_INPUTS = ("--gradebook", "canvas.csv", "--adjustments", "asked.csv")

every_release = pytest.mark.parametrize("release", ARCHIVES)
second_release = pytest.mark.parametrize("release", ["7d00e17"])


@pytest.fixture(autouse=True)
def stored(release, tmp_path, monkeypatch):
    """The unpacked archive, which is also the current folder."""
    monkeypatch.chdir(unpack(ROOT / "tests/released" / ARCHIVES[release], tmp_path))
    return tmp_path


def like(old, new):
    """`new`, with only the fields that `old` has, since fields may be added, and without the wording."""
    if isinstance(old, dict):
        return {key: like(item, new[key]) for key, item in old.items() if key not in WORDING}
    if isinstance(old, list):
        return [like(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_same_facts(old, new):
    assert like(old, new) == like(old, old)


def assert_same_table(old, path):
    """The same rows, with the old columns first and in their order."""
    new = rows_of(path)
    assert_same_facts(old, new)
    assert list(new[0])[: len(old[0])] == list(old[0])


def grade_again(hw, *inputs):
    return ("grade-class", hw, f"class-{hw}", "--out", f"out-{hw}", "--course", "course", "--jobs", 1, *inputs)


@pytest.mark.parametrize(
    ("release", "hw", "inputs"),
    [
        ("be2ffad", "hw01", ()),
        pytest.param("be2ffad", "hw06", (), marks=pytest.mark.full),
        ("7d00e17", "hw01", (*HW01_INPUTS, "--adjustments", "out-hw01/marks.csv")),
        ("7d00e17", "hw11", ("--gradebook", "canvas.csv")),
    ],
    ids=["be2ffad-hw01", "be2ffad-hw06", "7d00e17-hw01", "7d00e17-hw11"],
)
def test_the_last_runs_command_gives_the_same_grades_in_its_own_folder(stored, hw, inputs):
    out = stored / f"out-{hw}"
    grades = rows_of(out / "grades.csv")
    kept = [out / "gradebook.csv"]
    if f"out-{hw}/marks.csv" in inputs:  # A sheet that nobody has filled in is written anew.
        kept.append(out / "marks.csv")
    sheets = {path: path.read_bytes() for path in kept if path.exists()}
    succeed(*grade_again(hw, *inputs))
    assert_same_table(grades, out / "grades.csv")
    assert {f"feedback/{page.name}" for page in (out / "feedback").iterdir()} == {row["feedback"] for row in grades}
    assert {path: path.read_bytes() for path in sheets} == sheets


@second_release
def test_stored_marks_count_without_being_named(stored):
    succeed(*grade_again("hw01", *HW01_INPUTS))
    adjustments = {row["id"]: row["adjustment"] for row in rows_of(stored / "out-hw01/grades.csv")}
    assert adjustments == {"101": "3.5", "102": "1", "103": "", "104": "-5", "105": ""}


@second_release
def test_a_rerun_without_the_stored_deduction_stops_and_changes_no_grade(stored):
    grades = (stored / "out-hw01/grades.csv").read_bytes()
    result = gradework(*grade_again("hw01", "--gradebook", "canvas.csv"))
    assert result.exit_code == 1
    assert "asked.csv" in result.output
    assert (stored / "out-hw01/grades.csv").read_bytes() == grades


@second_release
def test_term_reads_stored_folders_and_gives_the_same_totals(stored):
    totals = rows_of(stored / "out-term/term.csv")
    succeed("term", "out-hw01", "out-hw11", "--out", "out-term", "--course", "course")
    assert_same_facts(totals, rows_of(stored / "out-term/term.csv"))


@every_release
def test_a_stored_course_builds_zips_that_give_the_stored_results(stored):
    succeed("build", "hw01", "--course", "course")
    summed = {"regression.py": (stored / "summed.py").read_text()}
    home = unpack(stored / f"dist/{HW01.name}-student.zip", stored / "new")
    write(home / HW01.name, summed)
    assert "Public points: 24 of 30" in run(sys.executable, "-m", "pytest", cwd=home).stdout
    source = unpack(stored / f"dist/{HW01.name}-autograder.zip", stored / "autograder/source")
    assert graded_by_zip(source, summed)["score"] == json.loads((stored / "results.json").read_text())["score"]


@pytest.mark.parametrize(
    ("release", "options"),
    [
        ("be2ffad", ["hw01", "--question", "mse_loss"]),
        ("7d00e17", ["hw01", "--question", "mse_loss"]),
        pytest.param("be2ffad", [], marks=pytest.mark.full),
        pytest.param("7d00e17", [], marks=pytest.mark.full),
    ],
)
def test_a_stored_course_verifies(options):
    assert "Verified" in succeed("verify", *options, "--course", "course")


@every_release
def test_results_keep_their_fields(stored):
    succeed("grade", "hw01", "summed.py", "--json", "new.json", "--course", "course")
    old = json.loads((stored / "results.json").read_text())
    new = json.loads((stored / "new.json").read_text())
    for results in (old, new):  # The entry for the staff depends on the machine's confinement.
        results["tests"] = [test for test in results["tests"] if test["name"] != "For staff"]
    assert_same_facts(old, new)


@every_release
def test_a_stored_student_folder_works_under_the_next_assignments_kit(stored, dist):
    home = unpack(dist / "hw02_backprop-student.zip", stored / "student")
    shutil.copy(stored / "summed.py", home / HW01.name / "regression.py")
    status = run(sys.executable, "-m", "hwkit", "status", "hw01", cwd=home).stdout
    assert "Public points: 24 of 30" in status
    assert "the squared errors are summed" in status
    assert "Hint 1" in run(sys.executable, "-m", "hwkit", "hint", "mse_loss", cwd=home / HW01.name).stdout
    done = run(sys.executable, f"{HW01.name}/experiment.py", cwd=home)
    assert done.returncode == 0, done.stdout
    assert list((home / HW01.name / "results").glob("*.png"))


@second_release
def test_a_stored_notebook_runs_under_the_next_assignments_kit(stored, dist):
    folder = unpack(dist / "hw02_backprop-student.zip", stored / "student") / HW01.name
    notebook = json.loads((folder / "regression.ipynb").read_text())
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    definitions = [cell for cell in cells if not cell.startswith("hwkit.")]
    printed = run_cells([*definitions, "hwkit.status()"], folder)
    assert "Public points: 24 of 30" in printed
    assert "the squared errors are summed" in printed
