"""Whose row, and which column. Nothing is graded here."""

import codecs
from dataclasses import replace
from pathlib import Path

import pytest

import classroom
from autograder.classes import groups
from autograder.classes.downloads.handin import Handin
from autograder.classes.gradebooks.book import Gradebook
from autograder.classes.grades import Grade
from autograder.classes.identity import seating
from autograder.classes.identity.person import Person
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.errors import GradeworkError
from classroom import CANVAS_BOOK, Pupil, as_csv, saved
from support import HW01

PUPILS = [Pupil("Ana", "Ruiz", 11, "aruiz", "007"), Pupil("Bo", "Chen", 12, "bchen", "008")]
BOOKS = [classroom.canvas_book, classroom.moodle_book, classroom.blackboard_book, classroom.brightspace_book]
ANA = Person("Ana Ruiz", "007", "aruiz@example.edu", "sis")


@pytest.fixture
def book(tmp_path):
    return lambda text, **options: Gradebook(saved(tmp_path, text), HW01.manifest, **options)


def seated(enrolled, *people, members=()):
    """Each person hands in a file of their own."""
    handins = [Handin((person,), path=Path(str(index))) for index, person in enumerate(people)]
    return seating.seat(handins, enrolled, list(members), lambda handin: str(handin.path))[0]


def filled(gradebook, *people, score=90.0, keep_higher=False):
    summary = ReportSummary(GradeStatus.GRADED)
    grades = [
        Grade(student, summary, summary.status, score if student.handin.path else None, concerns=student.concerns)
        for student in seated(gradebook.people, *people)
    ]
    return gradebook.fill(grades, keep_higher)


def with_columns(*titles, points="100", cell=""):
    header = ["Student", "ID", *(f"{title} ({index})" for index, title in enumerate(titles))]
    return as_csv([header, ["Points Possible", "", *[points] * len(titles)], ["Ruiz, Ana", "1", *[cell] * len(titles)]])


def test_keys_that_disagree_fill_in_nobody(book):
    result = filled(book(as_csv(classroom.canvas_book(PUPILS)[0])), Person("Ana Ruiz", "008", ANA.email, "sis"))
    assert not result.changes
    assert all("Their keys disagree" in row.review for row in result.grades) and len(result.grades) == 3
    assert [row.student.person.id for row in result.grades if row.score] == [""]


def test_a_name_that_fits_two_fills_in_nobody(book):
    gradebook = book('Student,ID,Homework 1 (5)\n"Yang, Li",1,\n"Li, Yang (Leo)",2,\n')
    result = filled(gradebook, Person("Yang Li", "501", id_kind="moodle"))
    assert not result.changes and "fits several people" in result.grades[0].review


def test_two_submissions_for_one_row_fill_in_nobody(book):
    result = filled(book(CANVAS_BOOK), Person("di", "di"), Person("009", "009"))
    assert not result.changes and "2 submissions fit Lee, Di" in result.grades[0].review


def test_a_worksheet_of_another_assignment_fills_in_nobody(book):
    result = filled(book(as_csv(classroom.moodle_book(PUPILS)[0])), Person("Ana Ruiz", "77", id_kind="moodle"))
    assert not result.changes and "the id given is 77" in result.grades[0].review


@pytest.mark.parametrize(
    "person",
    [Person("leedi", "103", id_kind="canvas"), Person("di_lee", "di_lee"), Person("9", "9"), Person("DI", "DI")],
)
def test_the_gradebooks_name_is_shown(book, person):
    (change,) = filled(book(CANVAS_BOOK), person).changes
    assert (change.grade.name, change.grade.review) == ("Lee, Di", "")


@pytest.mark.parametrize(
    "titles", [["Midterm Exam"], ["HW1 Written"], ["Homework 10"], ["Homework 1", "hw01"], ["Regression quiz"]]
)
def test_an_unclear_column_is_not_guessed(book, titles):
    with pytest.raises(GradeworkError, match="--column"):
        book(with_columns(*titles))
    assert book(with_columns(*titles), column=titles[0].upper()).title == f"{titles[0]} (0)"


@pytest.mark.parametrize("title", [HW01.manifest.title, "HW 1", f"Homework 01: {HW01.manifest.title}"])
def test_the_assignments_own_title_is_found(book, title):
    assert book(with_columns("HW1 Written", title, "Homework 10")).title == f"{title} (1)"


@pytest.mark.parametrize("column", ["ID", "SIS User ID", "Current Score"])
def test_scores_never_go_into_a_column_of_canvass_own(book, column):
    with pytest.raises(GradeworkError, match="--column"):
        book(CANVAS_BOOK.replace("Section", "Current Score"), column=column)


def test_scores_never_go_into_a_calculated_column(book):
    with pytest.raises(GradeworkError, match="calculated"):
        book(as_csv(classroom.blackboard_book(PUPILS)[0]), column="Total")


@pytest.mark.parametrize(
    ("unscaled", "new", "said"), [(False, "112", "scaled to"), (True, "100", "entered out of 100")]
)
def test_a_column_of_other_points(book, unscaled, new, said):
    gradebook = book(with_columns("HW1", points="112", cell="104"), unscaled=unscaled)
    (change,) = filled(gradebook, Person("Ana Ruiz"), score=100.0).changes
    assert (change.old, change.new, change.falls) == ("104", new, unscaled) and said in next(gradebook.notes())


def test_a_column_without_points_possible_says_so(book):
    assert "no points possible" in next(book(with_columns("HW1", points="0")).notes())


def test_a_score_that_was_rounded_into_the_gradebook_is_not_higher_than_itself(book):
    assert book(with_columns("HW1", points="3", cell="2.87")).cell(0).shows(95.6)


def test_an_excused_student_is_left(book):
    result = filled(book(with_columns("HW1", cell="EX")), Person("Ana Ruiz"))
    assert not result.changes and "excused" in result.grades[0].review


def test_someone_whom_the_course_excuses_is_left_too(book):
    gradebook = book(with_columns("HW1"))
    (student,) = seated(gradebook.people, Person("Ana Ruiz"))
    summary = ReportSummary(GradeStatus.GRADED)
    result = gradebook.fill([Grade(replace(student, excused_in_course=True), summary, summary.status, 70)], False)
    assert not result.changes and "Excuse them in Canvas" in result.grades[0].review


def test_nothing_but_the_grade_changes(book):
    text = "LastName,FirstName,ID,Notes,HW1 (5)\n    Points Possible,,,,100\n"
    text += 'Ruiz,Ana,1,+2 days,{}\nB,"=A, B",2,"x\ny",3.50\n'
    assert filled(book(text.format("")), Person("Ana Ruiz")).content.decode() == text.format("90")


def test_canvass_row_of_points_is_known_without_its_label(book):
    text = "Student,ID,HW1 (5)\n,,Manual Posting\nMögliche Punkte,,20\nAna Ruiz,1,\nMean,,7\n"
    assert filled(book(text), Person("Ana Ruiz")).changes[0].new == "18"


def test_a_worksheet_without_names_is_filled_by_number(book):
    text = "Identifier,Status,Grade,Maximum Grade\nParticipant 11,Submitted,,100\n"
    (change,) = filled(book(text), Person("Ana Ruiz", "11", id_kind="moodle")).changes
    assert (change.grade.name, change.grade.review) == ("Ana Ruiz", "")


def test_a_brightspace_student_gets_the_gradebooks_id(book):
    gradebook = book(as_csv(classroom.brightspace_book(PUPILS)[0]))
    (change,) = filled(gradebook, Person("Bo Chen", "4410", id_kind="brightspace")).changes
    assert change.grade.student.person.id == "008"


def test_a_total_below_a_brightspace_export_is_nobody(book):
    assert len(book(as_csv([*classroom.brightspace_book(PUPILS)[0], ["Total", "", "", "", "7", ""]])).people) == 2


def test_a_translated_moodle_worksheet(book):
    text = "ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)\n"
    text += "Teilnehmer/in11;Ana Ruiz;aruiz@example.edu;Abgegeben;{};10,00;-\n"
    result = filled(book(text.format("")), Person("Ana Ruiz", "11", id_kind="moodle"), score=95.0)
    assert result.content.decode() == text.format("9,5")


@pytest.mark.parametrize("layout", BOOKS)
@pytest.mark.parametrize(
    "form",
    [
        lambda text: "\ufeffGrades, autumn\n\n" + text.replace("\r\n", "\r\n,,\r\n"),
        lambda text: text.replace(",", ";").upper(),
        lambda text: text.replace(",", "\t").replace("007", "7").replace("008", "8"),
    ],
)
def test_a_gradebook_reads_alike_however_saved(book, layout, form):
    (change,) = filled(book(form(as_csv(layout(PUPILS)[0]))), ANA).changes
    assert (change.grade.student.seat, change.new) == (0, "90")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (codecs.BOM_UTF16_LE + CANVAS_BOOK.encode("utf-16-le"), "UTF-8"),
        (CANVAS_BOOK.replace('"Lee, Di"', "Lee, Di"), "line 5"),
        (CANVAS_BOOK.replace(",103,", ",1.03E+11,"), "lost digits"),
        (with_columns("HW1", points="1,000"), "how many points"),
        ("a,b\n1,2\n", "Brightspace"),
    ],
)
def test_a_gradebook_that_cannot_be_trusted_names_the_cause(book, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        book(text)


def test_a_group_is_credited_by_any_of_its_keys(book, tmp_path):
    members = groups.read(saved(tmp_path, "name,login_id,group_name\nZoe Nandu,zoe,Team A\n,di,team a\n", "groups.csv"))
    students = seated(book(CANVAS_BOOK).people, Person("teama", "103", id_kind="canvas"), members=members)
    assert {s.person.name: (bool(s.handin.path), s.concerns) for s in students} == {
        "Lee, Di": (True, ()),
        "Ñandú, Zoë": (True, ()),
        "Bo, B": (False, ()),
    }


def test_a_member_whose_keys_disagree_is_credited_to_nobody(book, tmp_path):
    members = groups.read(saved(tmp_path, "name,login_id,group\nB Bo,zoe,A\n,di,A\n", "groups.csv"))
    di, *others = seated(book(CANVAS_BOOK).people, Person("di", "di"), members=members)
    assert di.handin.path and len(others) == 2
    assert all(not other.handin.path and "keys disagree" in other.concerns[0].reason for other in others)


def test_a_group_with_two_different_uploads_credits_no_third(tmp_path):
    members = groups.read(saved(tmp_path, "id,group\na,1\nb,1\nc,1\n"))
    students = seated(None, Person("a", "a"), Person("b", "b"), members=members)
    assert [student.handin.path for student in students] == [Path("0"), Path("1"), None]
    assert all("2 submissions that differ" in student.concerns[0].reason for student in students)


@pytest.mark.parametrize(
    ("text", "cause"), [("id,group\na,1\na,2\n", "line 3: a is in 1 and in 2"), ("id,x\na,1\n", "column called group")]
)
def test_a_groups_file_that_cannot_be_trusted_names_the_cause(tmp_path, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        groups.read(saved(tmp_path, text))
