"""Which folders make up a term, and in which order. Nothing is graded here."""

from datetime import UTC, datetime

import pytest

from autograder.classes import late
from autograder.classes.output.record import Given, RunRecord, StoredGrade
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.term.assignments import read_all
from classroom import tiny_course
from support import write


def graded(home, name, **fields):
    ana = StoredGrade(name="Ana", status="graded", score=80)
    record = RunRecord(assignment=name, title=name, total=100, grades=[ana], **fields)
    return write(home / name, {"run.json": record.dumped()})


def test_an_assignment_without_a_due_time_does_not_undo_the_order_of_the_others(tmp_path):
    days = {"essay_a": 9, "hw10_a": None, "hw2_a": None, "lab_a": 1}
    course = Course(tiny_course(tmp_path / "course", *days))
    folders = []
    for name, day in days.items():
        folders.append(graded(tmp_path, name, due_at=datetime(2027, 2, day, tzinfo=UTC) if day else None))
    assignments = read_all(course, folders, tmp_path / "out")
    assert [each.name for each in assignments] == ["lab_a", "hw2_a", "hw10_a", "essay_a"]


def test_earlier_totals_are_passed_over_and_an_unfinished_run_is_named(tmp_path):
    course = Course(tiny_course(tmp_path / "course", "hw1_a"))
    folders = [graded(tmp_path, "hw1_a"), write(tmp_path / "midterm", {"term.csv": "name,total\n"})]
    assert len(read_all(course, folders, tmp_path / "final")) == 1
    unfinished = write(tmp_path / "hw2", {".results/kept": ""})
    with pytest.raises(GradeworkError, match="has not finished"):
        read_all(course, [*folders, unfinished], tmp_path / "final")


def test_another_zone_stops_the_term_where_the_due_time_was_typed(tmp_path):
    root = tiny_course(tmp_path / "course", "hw1_a")

    def course_in(zone):
        return Course(write(root, {"course.toml": f'zone = "{zone}"\n[late]\npercent_per_day = 10\n'}))

    course = course_in("America/New_York")
    stamp = late.stamp(course, "hw1_a", has_typed_due=True)
    folder = graded(tmp_path, "hw1_a", late=course.config.late, plan=stamp, given=Given(due=True))
    assert read_all(course, [folder], tmp_path / "out")
    with pytest.raises(GradeworkError, match="zone"):
        read_all(course_in("America/Chicago"), [folder], tmp_path / "out")
