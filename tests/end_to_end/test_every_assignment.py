"""Every assignment of the course, from its built zips. A build also applies each catalogued mistake's edit."""

import re

import nbformat
import pytest

from support import COURSE, built_notebook, contents, graded_by_zip, run_cells, unpack

# Last first: hw01 and hw02 come from one build, for which a second process would have to wait.
NAMES = COURSE.names[::-1]


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in NAMES])
def assignment(request):
    return COURSE.assignment(request.param)


@pytest.fixture
def zips(dist_of, assignment):
    return dist_of(assignment.name)


@pytest.fixture
def handed_out(zips, assignment):
    """The files of the assignment's folder in the student zip."""
    files = contents(zips / f"{assignment.name}-student.zip")
    folder = f"{assignment.name}/"
    return {name.removeprefix(folder): data for name, data in files.items() if name.startswith(folder)}


def test_the_zip_gives_the_reference_full_marks_and_the_stubs_none(assignment, zips, handed_out, tmp_path):
    source = unpack(zips / f"{assignment.name}-autograder.zip", tmp_path / "source")
    filename = assignment.manifest.filename

    results = graded_by_zip(source, {filename: assignment.solution.text})
    assert [test for test in results["tests"] if test.get("status") == "failed"] == []
    assert results["score"] == assignment.manifest.most >= 100

    results = graded_by_zip(source, {filename: handed_out[filename]})
    assert results["score"] == 0
    assert {test["extra_data"]["state"] for test in results["tests"] if "tags" in test} == {"not started"}


def test_the_notebooks_given_cells_and_stubs_run(assignment, zips, tmp_path):
    cells = [cell.source for cell in built_notebook(zips, assignment).cells if cell.cell_type == "code"]
    definitions = [cell for cell in cells if not cell.startswith("hwkit.")]
    first_check = f'hwkit.check("{assignment.manifest.names[0]}")'
    home = unpack(zips / f"{assignment.name}-student.zip", tmp_path / "home")
    assert "not started" in run_cells([*definitions, first_check], home / assignment.name)


def test_the_notebook_is_valid_and_checks_every_question(assignment, zips):
    notebook = built_notebook(zips, assignment)
    nbformat.validate(notebook)
    sources = [cell.source for cell in notebook.cells]
    for question in assignment.manifest.names:
        assert f'hwkit.check("{question}")' in sources
    assert "hwkit.experiment()" in sources
    assert not any("](figures/" in text for text in sources)


def test_the_handout_works_offline(handed_out):
    page = handed_out["handout.html"].decode()
    assert "<math" in page
    assert "$" not in page
    assert "<script" not in page
    assert page.count("<img ") == page.count('<img src="data:') > 0
    assert 'alt=""' not in page


def test_each_written_question_has_a_rubric(assignment, handed_out):
    asked = re.findall(r"\*\*(W\d+)", handed_out["answers.md"].decode())
    assert len(asked) >= 3
    assert asked == re.findall(r"## (W\d+)", (assignment.private / "rubric.md").read_text())


def test_the_student_zip_holds_no_private_file(assignment, zips):
    private = [path.read_bytes() for path in assignment.private.glob("*.*")]
    for name, data in contents(zips / f"{assignment.name}-student.zip").items():
        assert not data or data not in private, name
        assert not re.search("hidden|mistakes|alternatives|rubric", name)
        assert not name.endswith(("course.toml", ".zip"))


def test_the_student_zip_holds_no_line_of_an_answer(assignment, zips):
    """`build` searches for these itself. This is a second, plainer search."""
    answers = re.findall(r"# BEGIN SOLUTION(.*?)# END SOLUTION", assignment.solution.text, re.DOTALL)
    lines = [line.partition("#")[0].strip() for line in "".join(answers).splitlines()]
    telling = [line.encode() for line in lines if len(line) >= 30 and " = " in line]
    assert telling
    for name, data in contents(zips / f"{assignment.name}-student.zip").items():
        assert [line for line in telling if line in data] == [], name
