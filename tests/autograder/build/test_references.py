"""A handout follows a rename, a dropped question and a removed assignment, or the line is named."""

import shutil

import pytest

from autograder.build import handout, stale, student
from autograder.course.course import Course
from autograder.errors import GradeworkError
from support import COURSE, ROOT, replace_in, succeed
from tiny import Parts, tiny_course


def course_of(root, **names):
    """A course with the shipped assignments that are named, each under its new name."""
    for short, new in names.items():
        for part in ("assignments", "solutions"):
            source = ROOT / part / COURSE.assignment(short).name
            shutil.copytree(source, root / part / new, ignore=shutil.ignore_patterns("__pycache__"))
    return Course(root)


def drop(course, name, *questions):
    for question in questions:
        replace_in(course.assignment(name).config_file, f'name = "{question}"', f'name = "{question}"\ngiven = true')
    return course.assignment(name)


def tiny_with(root, text, settings=""):
    tiny_course(root, {"first": Parts(settings="given = true"), "second": Parts()}, settings)
    replace_in(root / "assignments/tiny/README.md", "<!-- question second -->", f"{text}\n\n<!-- question second -->")
    return Course(root).assignment("tiny")


def test_the_shipped_course_has_no_stale_line():
    assert not [line for assignment in COURSE.assignments() for line in stale.lines(assignment)]


def test_numbers_and_paths_follow_a_rename(tmp_path):
    course = course_of(tmp_path, hw02="hw01_backprop", hw11="hw03_autodiff")
    files = student.assignment_files(course.assignment("hw03"))
    text = files["hw03_autodiff/README.md"].decode()
    assert text.startswith("# Homework 3: ")
    assert "omework 1" in text and "omework 2" not in text and "hw11" not in text
    assert files["hw03_autodiff/autodiff.py"].startswith(b'"""Homework 3: ')
    assert b'"hwkit.experiment()"' in files["hw03_autodiff/autodiff.ipynb"]
    succeed("sync", "--course", tmp_path)
    assert "of homework 3." in (tmp_path / "assignments/hw03_autodiff/test_public.py").read_text()
    assert (tmp_path / "solutions/hw03_autodiff/rubric.md").read_text().startswith("# Homework 3: ")


def test_the_handout_and_the_hours_shrink_with_dropped_questions(tmp_path):
    course = course_of(tmp_path, hw03="hw03_convolution")
    before = handout.render(course.assignment("hw03"), {})
    assignment = drop(course, "hw03", *course.assignment("hw03").manifest.names[4:])
    after = handout.render(assignment, {})
    assert len(after.split()) < 0.85 * len(before.split())
    assert "About 10 hours" in before and "About 5 hours" in after


def test_a_removed_primer_is_no_longer_cited_and_its_lack_is_named(tmp_path):
    assignment = course_of(tmp_path, hw02="hw02_backprop", hw06="hw06_attention").assignment("hw06")
    assert "omework 4" not in handout.render(assignment, {})
    [line] = stale.lines(assignment)
    number = assignment.public.joinpath("README.md").read_text().split("\n").index("<!-- needs torch_primer -->") + 1
    assert f"README.md, line {number}: no earlier assignment has the torch_primer" in line


def test_a_written_question_on_a_given_answer_is_still_asked_and_is_named(tmp_path):
    assignment = drop(course_of(tmp_path, hw01="hw01_regression"), "hw01", "mse_gradient")
    text = handout.render(assignment, {})
    assert "Implement $\\nabla L$" not in text and "Quote the line of your `mse_gradient`" in text
    assert any("is for `mse_gradient`, which does not hold" in line for line in stale.lines(assignment))


def test_a_handout_that_is_not_divided_is_shown_whole_and_its_stale_lines_are_named(tmp_path):
    text = "<!-- for later -->\n<!-- if unsure -->\nSee Question 1,\nhomeworks 4 and 5, and hw09_old/data."
    assignment = tiny_with(tmp_path, text)
    shown = handout.render(assignment, {})
    assert text in shown and "About 1 hour." in shown
    assert [line.partition(": ")[2] for line in stale.lines(assignment)] == [
        "the course has no homework 4.",
        "the course has no homework 5.",
        "question 1 is now second. Call a question by its name.",
        "the course has no folder hw09_old.",
    ]


def test_a_misspelt_term_is_named(tmp_path):
    assignment = tiny_with(tmp_path, "<!-- for secnod -->\nText.", "divided = true\n")
    assert "secnod is neither a question nor a function" in next(stale.lines(assignment))


def test_an_open_marker_stops_the_build_at_its_line(tmp_path):
    assignment = tiny_with(tmp_path, "<!-- if second -->Text.", "divided = true\n")
    with pytest.raises(GradeworkError, match=r"README.md, line \d+: this `if` has no `endif`"):
        student.check_sources(assignment)
