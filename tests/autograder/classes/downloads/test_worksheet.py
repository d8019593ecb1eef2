"""A Moodle download with what its worksheet knows. Nothing is graded here."""

from datetime import datetime

import pytest

from autograder.classes.downloads import intake
from autograder.classes.downloads.reader import Context
from autograder.classes.downloads.worksheet import Worksheet
from autograder.classes.groups import GroupMember
from autograder.classes.identity import seating
from autograder.classes.identity.person import Person
from support import HW01, REFERENCE, write

ENGLISH = ["Status", "Group", "Last modified (submission)", "Last modified (grade)"]
GERMAN = ["Status", "Gruppe", "Zuletzt geändert (Abgabe)", "Zuletzt geändert (Bewertung)"]
PEOPLE = [
    Person(name, str(number), id_kind="moodle") for number, name in enumerate(["Ana Ruiz", "Bo Chen", "Cy Li"], 1)
]
WHEN = "Monday, 1 February 2027, 9:05 PM"


@pytest.fixture
def seated(tmp_path):
    """Each student by name, after a download of these folders."""

    def seated(folders, groups=("", "", ""), time=WHEN, status="", header=ENGLISH, members=()):
        write(tmp_path / "export", {f"{folder}_assignsubmission_file/regression.py": REFERENCE for folder in folders})
        download = intake.read(tmp_path / "export", tmp_path / "scratch", Context(HW01.manifest, PEOPLE), None)
        rows = [[status, group, time, "Friday, 5 February 2027, 8:00 AM"] for group in groups]
        download = Worksheet(header, rows, PEOPLE).complete(download)
        students, _ = seating.seat(download.handins, PEOPLE, list(members), lambda handin: "")
        return {student.person.name: student for student in students}

    return seated


@pytest.mark.parametrize("header", [ENGLISH, GERMAN])
@pytest.mark.parametrize(
    ("group", "folder"),
    [
        ("Team Li", "Team Li_3"),
        ("R&D_1: a/b", "Ramp;D 1 ab_3"),
        ("Cy Li", "Cy Li_3"),
        ("Default group", "Default group"),
    ],
)
def test_every_member_gets_the_teams_work_and_a_stranger_with_its_number_does_not(seated, group, folder, header):
    ana, bo, cy = seated([folder], groups=[group, group, "Other"], header=header).values()
    assert ana.handin is bo.handin and ana.handin.path and (ana.seat, bo.seat) == (0, 1)
    assert ana.handin.time == datetime(2027, 2, 1, 21, 5)
    assert cy.handin.path is None
    assert not ana.concerns + bo.concerns + cy.concerns + ana.handin.concerns


@pytest.mark.parametrize("folders", [["Team Li_3"], ["A_3", "A_2"]], ids=["unknown", "two of a name"])
def test_a_team_that_the_worksheet_does_not_settle_is_nobodys(seated, folders):
    students = seated(folders, groups=["A", "A", "B"]).values()
    with_work = [student for student in students if student.handin.path]
    assert len(with_work) == len(folders)
    assert all(student.seat is None and not student.keys and student.handin.concerns for student in with_work)


def test_a_groups_file_also_keeps_a_stranger_out(seated):
    students = seated(["Team Li_3"], members=[GroupMember(PEOPLE[0], "Team Li")])
    assert [name for name, student in students.items() if student.handin.path] == ["Ana Ruiz"]


def test_a_folder_for_each_member_stays_theirs(seated):
    students = seated(["A-Ana Ruiz_1"], groups=["A", "A", "B"])
    assert students["Ana Ruiz"].handin.path and len(students) == 3


@pytest.mark.parametrize("time", ["1/2/2027 21:05", "-"])
def test_a_time_that_cannot_be_read_is_a_fact_and_moodles_late_mark_counts(seated, time):
    handin = seated(["Ana Ruiz_1"], time=time, status="Submitted for grading - 2 days late")["Ana Ruiz"].handin
    assert (handin.time, handin.is_time_unread, handin.late) == (None, True, True)


def test_an_extension_on_moodle_is_pointed_out(seated):
    status = f"Submitted for grading - Extension granted until: {WHEN} - Graded"
    (concern,) = seated(["Ana Ruiz_1"], status=status)["Ana Ruiz"].handin.concerns
    assert f'until: {WHEN}"' in concern.reason


def test_the_column_of_groups_is_found_in_any_language(seated):
    header = ["Tila", "Ryhmä", "Muokattu (palautus)", "Muokattu (arvosana)"]
    ana, bo, cy = seated(["Tiimi A_3"], groups=["Tiimi A", "Tiimi A", "Tiimi B"], header=header).values()
    assert ana.handin is bo.handin and ana.handin.path and cy.handin.path is None


def test_nobody_is_surely_without_work_while_a_teams_members_are_unknown(seated):
    students = seated(["Old name_9", "Other_8"], groups=["New name", "New name", "Other"])
    assert "They may be in Old name" in students["Ana Ruiz"].concerns[0].reason
    assert not students["Cy Li"].concerns
