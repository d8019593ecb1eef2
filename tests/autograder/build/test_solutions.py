"""The page of solutions: what it shows, what it keeps back, and what it would give away."""

import ast
import html
import re
import shutil

import pytest

from autograder.build import allowed, overlaps, rubric, solutions
from autograder.course.course import Course
from autograder.errors import GradeworkError
from support import COURSE, HW01, contents, copy_of_hw01, replace_in, succeed, write
from tiny import Parts, tiny_course

RUBRIC = """# Tiny

Be strict this year.

## W1 (7.5 points)

Twice is <b>more</b>.

- An earlier list belongs to the answer.

Give 2 points for a sketch.

* (3) Mentions a sign.

That is all.

- (4.5) Names the factor.

Judge it against the submitted code.
"""


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page.partition("<main")[2])).split())


def test_the_page_is_written_on_request_beside_the_zips_and_holds_no_marking(tmp_path):
    mistakes = 'edit("NAME", "tripled", {"2 * x": "3 * x"}, "it is *three* times <x>.", cost=0.37)\n'
    root = tiny_course(tmp_path / "course", {"doubled": Parts(answer="return 2 * x", mistakes=mistakes)})
    readme = (root / "assignments/tiny/README.md").read_text() + "\n**W1.** Why double?\n\n**W2.** Why not?\n"
    write(root, {"assignments/tiny/README.md": readme, "solutions/tiny/rubric.md": RUBRIC})
    build = ("build", "--course", root, "--out", tmp_path)
    path = tmp_path / "tiny-solutions.html"
    succeed(*build)
    assert not path.exists()
    student_zip = contents(tmp_path / "tiny-student.zip")

    output = succeed(*build, "--solutions")
    assert str(path) in output
    assert "lacks a model answer to W2" in output and "since it speaks of points: Give 2 points" in output
    assert contents(tmp_path / "tiny-student.zip") == student_zip
    words = words_of(path.read_text())
    for shown in ("return 2 * x", "it is *three* times <x>. Wrong: return 3 * x", "Why double?", "<b>more</b>", "list"):
        assert shown in words
    for kept_back in ("37", "7.5", "strict", "sketch", "a sign", "the factor", "Judge", "SOLUTION", "4711"):
        assert kept_back not in words

    replace_in(root / "solutions/tiny/rubric.md", "Twice", "Double")
    succeed(*build)
    assert "Double is" in path.read_text()

    shutil.copy(path, root / "assignments/tiny/notes.html")
    replace_in(root / "assignments/tiny/assignment.toml", "title", 'hand_out = ["notes.html"]\ntitle')
    with pytest.raises(GradeworkError, match=r"notes\.html is a page for the staff"):
        allowed.of_assignment(Course(root).assignment("tiny"))


@pytest.mark.parametrize("name", COURSE.names)
def test_each_assignment_shows_every_answer_with_its_helpers_and_every_model_answer(name):
    assignment = COURSE.assignment(name)
    solution = assignment.solution
    references = solutions.references(assignment)
    assert list(references) == assignment.manifest.names
    for question, code in references.items():
        ast.parse(code)
        assert "SOLUTION" not in code
        assert all(line.strip() in code for line in solution.lines_of_answer(question))
    whole = "\n".join(references.values())
    for helper in solution.helpers_of(assignment.manifest.names):
        assert whole.count("\n".join(solution.lines_of(helper))) == 1
    assert list(solutions.left_out(assignment)) == []


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_no_page_holds_an_item_of_the_rubric_or_the_name_of_a_test(name):
    assignment = COURSE.assignment(name)
    words = words_of(solutions.solutions_page(assignment))
    assert words.count("Common mistakes") == len(assignment.manifest.questions)
    assert not re.search(r"\btest_\w+|\bcost=|\(\d+ points\)|submitted (code|function)", words)
    for question in rubric.read(assignment).questions.values():
        for item in question.items:
            assert f"({item.points:g}) {item.text}" not in words


@pytest.mark.parametrize(
    ("times", "is_warned"),
    [
        ("", True),
        ("hw01.due = 2027-02-08T12:00:00Z\nhw09.due = 2027-02-15T12:00:00Z", True),
        ("hw01.due = 2027-02-08T12:00:00Z\nhw09.due = 2027-02-01T12:00:00Z", False),
        (
            "hw01.due = 2027-02-08T12:00:00Z\nhw09.due = 2027-02-01T12:00:00Z\n"
            "hw09.extensions.ana = 2027-02-09T12:00:00Z",
            True,
        ),
    ],
    ids=["no due times", "ends later", "ends first", "is extended"],
)
def test_an_answer_that_another_assignment_still_grades_is_named(tmp_path, times, is_warned):
    write(copy_of_hw01(tmp_path), {"course.toml": f"[assignments]\n{times}\n"})
    for part in ("assignments", "solutions"):
        shutil.copytree(tmp_path / part / HW01.name, tmp_path / part / "hw09_again")
    for path in (tmp_path / "assignments/hw09_again/assignment.toml", tmp_path / "solutions/hw09_again/regression.py"):
        path.write_text(path.read_text().replace("gaussian_nll", "renamed"))
    warnings = "".join(overlaps.warnings(Course(tmp_path).assignment("hw01")))
    for words in ("add_bias", "renamed", "which hw09_again grades"):
        assert (words in warnings) == is_warned


def test_a_question_that_only_shares_its_name_with_another_is_not_named():
    assert list(overlaps.warnings(COURSE.assignment("hw03"))) == []
