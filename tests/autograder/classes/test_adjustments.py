"""Reading points that a person added or took. Nothing is graded here."""

import pytest

from autograder.classes import adjustments
from autograder.errors import GradeworkError
from classroom import ANA, BO, saved, team


def adjusted(folder, text, own_sheets=()):
    files = adjustments.read_all([saved(folder, text)], own_sheets, 100)
    students = adjustments.assign(files, team(ANA, BO, code="sub-1"))
    return [[(each.points, each.reason) for each in student.adjustments] for student in students], files[-1].notes


def test_a_copy_of_the_own_sheet_counts_once_and_one_that_differs_stops(tmp_path):
    text = "id,question,points,reason\nsub-1,W1,3,\n8,,-2,No name\n"
    sheet = saved(tmp_path, text, "marks.csv")
    assert adjusted(tmp_path, text, [sheet])[0] == [[], [(-2, "No name")]]
    with pytest.raises(GradeworkError, match=r"book.csv, line 3 repeats .*marks.csv, line 3"):
        adjusted(tmp_path, text.replace("-2,", "-1,"), [sheet])


@pytest.mark.parametrize(
    "text",
    [
        "id,points,reason\n007,2.5,Fair\n8,-1,Copy\n",
        "\ufeffRegrades\n\nReason;ID;Points\nFair;7;+2,5\n;;\nCopy;BO@example.edu;−1\n",
        "id\tpoints\treason\tnote\n'007\t2.50\tFair\t\n8.0\t'-1\t Copy\0 \tprivate\n",
    ],
)
def test_adjustments_read_alike_however_saved(tmp_path, text):
    assert adjusted(tmp_path, text) == ([[(2.5, "Fair")], [(-1, "Copy")]], [])


def test_a_code_goes_to_the_whole_group_and_an_empty_row_is_no_zero(tmp_path):
    found, notes = adjusted(tmp_path, "id,question,points,reason\nSUB-1,clip,0,Seen\nsub-1,W2,,\n8,,,To decide\n")
    assert found == [[(0, "clip: Seen")]] * 2 and "line 4 has no points" in notes[0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("9,,1,Why", "line 2: the id 9 matches nobody"),
        ("Ana Ruiz,,1,Why", "matches nobody"),
        (",,1,Why", "no id"),
        ("8,,1,", "no reason"),
        ("8,,5%,Why", "how many points 5%"),
        ("8,,nan,Why", "how many points"),
        ("8,,46023,Why", "more than the whole"),
        ("8,,1,Why\nbo@example.edu,,2,why", "line 3 repeats .*line 2"),
        ("8,,2,5", "the reason is only 5"),
    ],
)
def test_adjustments_that_cannot_be_trusted_name_the_cause(tmp_path, rows, cause):
    with pytest.raises(GradeworkError, match=cause):
        adjusted(tmp_path, f"id,question,points,reason\n{rows}\n")
