"""An output folder of the first release, which has neither run.json nor a ledger."""

import json
import shutil

import pytest

from autograder.classes.output import folder, migration
from autograder.course.course import Course
from autograder.errors import GradeworkError
from classroom import as_csv, contents, quick_course, try_class
from support import replace_in, write


def released(name, to):
    return shutil.copytree(quick_course().parent / name, to / name)


def replace_grades(path):
    last = migration.read(path, Course(quick_course()))
    with folder.opened(path) as out:
        migration.adopt_files(out, last)
        out.stage("grades.csv", b"new")
        out.publish()


def test_it_is_known_as_another_assignments(tmp_path):
    out = released("out-hw06", tmp_path)
    before = contents(out)
    result = try_class(quick_course().parent / "class-hw01", out, "--forget")
    assert result.exit_code == 1 and "holds the grades of hw06" in result.output and contents(out) == before


def test_what_is_replaced_is_kept_since_an_edit_may_not_show(tmp_path):
    out = released("out-hw01", tmp_path)
    page = min((out / "feedback").iterdir())
    replace_in(page, "</h1>", "</h1>See me.")
    replace_grades(out)
    assert not page.exists() and "See me." in (out / "replaced/feedback" / page.name).read_text()


def test_an_edited_score_is_noticed(tmp_path):
    out = released("out-hw01", tmp_path)
    replace_in(out / "grades.csv", "student1,75,", "student1,80,")
    with pytest.raises(GradeworkError, match=r"holds grades\.csv"):
        replace_grades(out)


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "damaged"), ('{"format": 2}', "damaged"), ('{"format": 3}', "newer")]
)
def test_a_record_that_cannot_be_read_is_never_taken_for_none(tmp_path, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        migration.read(write(tmp_path, {"run.json": text}), Course(quick_course()))


@pytest.mark.parametrize("has_gradebook_file", [True, False])
def test_no_text_of_a_students_excuses_them_in_a_stored_folder(tmp_path, has_gradebook_file):
    reviews = {
        "Ana": ("EX", migration.EXCUSED),
        "Bo": ("0", "Refused: Found only They are excused in the gradebook.pdf."),
        "Cy": ("0", f"Zero: The first failure: Raised ValueError: {migration.EXCUSED}"),
    }
    grades = [["name", "id", "score", "status", "q", "email", "submitted", "review", "ids"]]
    book = [["Student", "ID", "HW1 (5)"]]
    for number, (name, (cell, review)) in enumerate(reviews.items(), 1):
        grades.append([name, number, 0, "graded", 0, "", "", review, f"canvas:{number}"])
        book.append([name, number, cell])
    record = {"assignment": "hw01_regression", "title": "A", "total": 100, "column": "HW1 (5)"}
    write(tmp_path, {"run.json": json.dumps(record), "grades.csv": as_csv(grades)})
    if has_gradebook_file:
        write(tmp_path, {"gradebook.csv": as_csv(book)})
    ana, bo, cy = migration.read(tmp_path, Course(quick_course())).grades
    assert ana.excused_in_gradebook and not bo.excused_in_gradebook
    assert cy.excused_in_gradebook != has_gradebook_file  # Without that file, nothing tells Cy from Ana.
