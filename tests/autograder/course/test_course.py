"""Reading a course: a slip in an author's file, and what the shipped course promises of itself."""

import re

import pytest

from support import COURSE, HW01, ROOT, copy_of_hw01, gradework, replace_in, write


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("assignment.toml", "points = 5", 'points = "five"', "questions[add_bias].points"),
        ("assignment.toml", "points = 5", "points = -5", "questions[add_bias].points"),
        ("assignment.toml", "public_share", "public_shaer", "public_shaer: no such field"),
        ("assignment.toml", "public_share = 0.3", "public_share = 30", "public_share"),
        ("assignment.toml", 'framework = "numpy"\n', "", "framework: Field required"),
        ("assignment.toml", "hours = ", "hours = = ", "line 7"),
        ("assignment.toml", '"add_bias"', '"add_biass"', "questions[add_biass].name"),
        ("assignment.toml", '"add_bias"', '"mse_loss"', "used twice"),
        ("assignment.toml", 'module = "regression"', 'module = "other"', "`module`"),
        ("regression.py", "    # END SOLUTION\n", "", "has no END SOLUTION"),
        ("regression.py", "    # BEGIN SOLUTION\n", "", "has no BEGIN SOLUTION"),
        ("regression.py", "# BEGIN SOLUTION", "# BEGIN SOLUTOIN", "alone on its line"),
        ("README.md", "<!-- question add_bias -->", "", "question add_bias"),
        ("test_public.py", '@question("mse_loss")', '@question("mse")', "no question is called mse"),
        ("test_public.py", "import pytest", "import pytest +", "does not load"),
    ],
)
def test_a_slip_names_its_file_and_field_and_spoils_no_zip(tmp_path, monkeypatch, name, old, new, message):
    monkeypatch.chdir(copy_of_hw01(tmp_path))
    write(tmp_path, {"dist/course-student.zip": "earlier"})
    part = "solutions" if name == "regression.py" else "assignments"
    replace_in(tmp_path / part / HW01.name / name, old, new)
    result = gradework("build")
    assert result.exit_code == 1 and name in result.output and message in result.output, result.output
    assert [path.read_text() for path in (tmp_path / "dist").iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", COURSE.names)
def test_a_shipped_assignment_is_a_weeks_questions_with_hints(name):
    questions = COURSE.assignment(name).manifest.questions
    assert 7 <= len(questions) <= 14
    assert all(2 <= len(question.hints) <= 3 for question in questions)


def test_the_engine_names_no_assignment():
    words = [word for a in COURSE.assignments() for word in (a.name, a.manifest.filename)]
    for path in [*(ROOT / "autograder").rglob("*.py"), *(ROOT / "student_template/hwkit").rglob("*.py")]:
        assert not [word for word in words if word in path.read_text()], path


def test_the_table_of_topics_names_every_question():
    rows = re.findall(r"\| (hw\d+) \| (`.*)", (ROOT / "docs/course.md").read_text())
    listed = {(hw, name) for hw, cell in rows for name in re.findall(r"`([\w.]+)`", cell)}
    assert listed == {(a.name.partition("_")[0], name) for a in COURSE.assignments() for name in a.manifest.names}
