"""Which of an author's files reach students."""

import io
import json

import pytest

from autograder.build import student
from autograder.course.course import Course
from autograder.errors import GradeworkError
from support import (
    HW01,
    REFERENCE,
    ROOT,
    copy_of_hw01,
    gradework,
    make_zip,
    notebook_of,
    replace_in,
    succeed,
    unpack,
    write,
)
from tiny import Parts, answers, tiny_course

FOLDER = f"assignments/{HW01.name}"
ANOTHER_WAY = "def mse_loss(X, y, w):\n    return sum((X.dot(w) - y) ** 2) / len(y)\n"
GRADES = "\ufeffname,id,score,status,add_bias\r\nAna,1,100,graded,5\r\n"


def zip_of(files):
    return make_zip(io.BytesIO(), files).getvalue()


def handed_out(root):
    course = Course(root)
    assignment = course.assignment("hw01")
    return student.wrapper(course, [assignment]) | student.assignment_files(assignment)


def declare(root, *patterns):
    replace_in(root / FOLDER / "assignment.toml", "total = 100", f"total = 100\nhand_out = {json.dumps(patterns)}")


@pytest.fixture
def root(tmp_path):
    return copy_of_hw01(tmp_path / "course")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("regression_solved.py", REFERENCE, "defines add_bias"),
        ("mine.py", ANOTHER_WAY, "defines mse_loss"),
        ("mine.py", "mse_loss = lambda X, y, w: 0\nnot Python (", "defines mse_loss"),
        ("data/mine.txt", ANOTHER_WAY.encode("utf-16"), "defines mse_loss"),
        ("data/mine.ipynb", notebook_of("import numpy", ANOTHER_WAY), "defines mse_loss"),
        ("data/download.zip", zip_of({"ana/a.py": ANOTHER_WAY}), "holds ana/a.py, which defines mse_loss"),
        ("data/old.bin", zip_of({"test_hidden.py": ""}), "belongs under solutions/"),
        ("data/rubric.md", "W1", "belongs under solutions/"),
        ("data/course.toml", "seed = 5", "secret seed"),
        ("data/last_term.csv", GRADES, "a sheet of grades"),
        ("data/m.csv", "id,question,points,reason,answered\n", "a sheet of marks"),
        ("data/r.json", json.dumps({"extra_data": {"format": 1}}, indent=1), "results of a grading"),
        ("case.py", "from autograder.replay import replay\n", "a script for the staff"),
        ("figures/grades.csv", GRADES, "not a kind of file"),
        ("figures/mine.py", ANOTHER_WAY, "not a kind of file"),
        ("notes.txt", "Ana has an extension.", "not a kind of file"),
        ("test_more.py", "", "not a kind of file"),
        ("dist/hw01_regression-autograder.zip", zip_of({"a": ""}), "not a kind of file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_is_not_for_students_stops_the_build_by_name(root, tmp_path, name, content, cause):
    write(root / FOLDER, {name: content})
    result = gradework("build", "--course", root, "--out", tmp_path / "out")
    assert result.exit_code == 1 and name in result.output and cause in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("place", ["grades", "data/grades", "figures/grades"])
def test_the_output_of_grade_class_is_never_handed_out(root, tmp_path, place):
    stored = unpack(ROOT / "tests/released/format-1.tar.xz", tmp_path / "stored")
    (root / FOLDER / place).parent.mkdir(exist_ok=True)
    (stored / "out-hw01").rename(root / FOLDER / place)
    with pytest.raises(GradeworkError, match=f"{place}/feedback/student0"):
        handed_out(root)


def test_verify_names_a_solved_file_too(root):
    write(root / FOLDER, {"mine.py": ANOTHER_WAY})
    result = gradework("verify", "--course", root, "--question", "add_bias")
    assert result.exit_code == 1 and "mine.py defines mse_loss" in result.output


@pytest.mark.parametrize(("name", "target"), [("data", "solutions"), ("utils.py", "student_template/README.md")])
def test_a_link_is_refused(root, name, target):
    (root / FOLDER / name).symlink_to(root / target)
    with pytest.raises(GradeworkError, match=f"{name} is a link"):
        handed_out(root)


def test_the_listed_kinds_are_handed_out_and_what_runs_leave_is_not(root):
    given = {
        "utils.py": "class Loss:\n    def mse_loss(self): ...\n",
        "stand_ins.py": "def mse_loss(X, y, w): ...\n",
        "conftest.py": "# The author's.\n",
        "data/grades.csv": "hours,score\n1,2\n",
        "data/arrays.npz": zip_of({"x.npy": b"\x93NUMPY"}),
        "figures/more/Photo.JPG": b"\xff\xd8",
        "a plot.png": b"\x89PNG",
    }
    left = {"results/fit.png": "", "pictures/a.png": "", "figures/results.json": "{}", ".DS_Store": ""}
    write(root / FOLDER, given | left)
    replace_in(root / FOLDER / "README.md", "## Experiment", "![A plot.](<a plot.png>)\n\n## Experiment")
    names = {name.removeprefix(f"{HW01.name}/") for name in handed_out(root)}
    assert names >= set(given) and names.isdisjoint(left)


def test_what_the_author_declares_is_handed_out_unless_it_is_the_staffs(root):
    files = {"slides.pdf": "", "demo/a/b.txt": "", "week1.tex": "", "baseline.py": "def mse_loss(): return 0\n"}
    write(root / FOLDER, files)
    declare(root, "slides.pdf", "demo/", "*.tex", "baseline.py")
    assert {f"{HW01.name}/{name}" for name in files} <= set(handed_out(root))
    write(root / FOLDER, {"demo/grades.csv": GRADES})
    with pytest.raises(GradeworkError, match=r"demo/grades\.csv is a sheet of grades"):
        handed_out(root)


def test_the_template_holds_only_its_own_files_and_those_of_course_toml(root):
    write(root / "student_template", {"LICENSE": "Ours.", "syllabus.md": "Week 1"})
    with pytest.raises(GradeworkError, match=r"student_template/syllabus\.md is not a kind(.|\n)*course\.toml"):
        handed_out(root)
    write(root, {"course.toml": 'hand_out = ["syllabus.md"]'})
    tree = handed_out(root)
    assert tree["syllabus.md"] == b"Week 1" and tree["LICENSE"] == b"Ours."


def test_todays_sheet_and_pages_of_grade_class_are_recognised(tmp_path):
    root = tiny_course(tmp_path / "course", {"doubled": Parts()})
    download = write(tmp_path / "class/ana", answers(doubled="return x")).parent
    succeed("grade-class", "tiny", download, "--out", tmp_path / "out", "--course", root)
    (root / "assignments/tiny/data").mkdir()
    (tmp_path / "out").rename(root / "assignments/tiny/data/out")
    with pytest.raises(GradeworkError) as stop:
        student.check_sources(Course(root).assignment("tiny"))
    for name in ("out/grades.csv", "out/report.html", "out/feedback/", "out/code/"):
        assert name in str(stop.value)
