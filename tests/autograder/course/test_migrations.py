"""Courses that an earlier format stored."""

import pytest

from autograder.build import student
from autograder.course.course import Course
from support import replace_in, write
from tiny import Parts, tiny_course


@pytest.mark.parametrize(
    ("settings", "of_question", "allowed"),
    [
        ("", "", True),
        ("format = 1", "", True),
        ("format = 1\npartial_credit = true", "", False),
        ("format = 1", 'mutates = ["x"]', False),
        ("format = 2", "", False),
        ("format = 2\nmutates_objects = true", "", True),
    ],
)
def test_format_1_without_partial_credit_still_lets_an_answer_change_objects(tmp_path, settings, of_question, allowed):
    root = tiny_course(tmp_path, {"doubled": Parts(settings=of_question)})
    replace_in(root / "assignments/tiny/assignment.toml", "partial_credit = true", settings)
    assert Course(root).assignment("tiny").manifest.questions[0].mutates_objects == allowed


def test_the_fields_of_the_first_releases_readme_are_filled_in(tmp_path):
    course = Course(tiny_course(tmp_path, {"doubled": Parts()}))
    write(course.template, {"README.md": "{{assignment}}/{{file}}: {{question}}"})
    assert student.wrapper(course, course.assignments())["README.md"] == b"tiny/tiny.py: doubled"
