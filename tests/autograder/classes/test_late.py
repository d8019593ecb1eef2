"""How late work is, and what the policy takes. Nothing is graded here."""

from datetime import UTC, datetime, timedelta

import pytest

from autograder.classes.downloads.handin import Attempt
from autograder.classes.late import Deadline
from autograder.course.config import LatePolicy
from autograder.course.course import Course
from autograder.errors import GradeworkError
from classroom import ANA, BO, team
from support import write

DUE = datetime(2027, 2, 1, tzinfo=UTC)


POLICY = LatePolicy(percent_per_day=10, max_percent=25, grace_minutes=15)


def assessed(students, policy=POLICY, due=DUE, **extensions):
    found, notes = Deadline(due, "course.toml", policy, extensions, "here").assess(students)
    return [student.lateness for student in found], " ".join(notes)


@pytest.mark.parametrize(("minutes", "percent"), [(-5, 0), (15, 0), (16, 10), (1455, 10), (1456, 20), (9999, 25)])
def test_each_day_begun_after_the_grace_costs(minutes, percent):
    assert assessed(team(ANA, time=DUE + timedelta(minutes=minutes)))[0][0].percent == percent


def test_without_a_policy_or_a_due_time_nothing_is_taken():
    (lateness,), _ = assessed(team(ANA, time=DUE + timedelta(seconds=1)), policy=None)
    assert (lateness.days, lateness.percent) == (1, 0)
    (lateness,), notes = assessed(team(ANA, late=True), due=None)
    assert (lateness.days, lateness.percent) == (1, 0) and "no due time" in notes


def test_an_extension_is_one_students_and_a_partner_is_pointed_out():
    later = DUE + timedelta(days=2)
    (ana, bo), _ = assessed(team(ANA, BO, time=later), **{"7": later})
    assert (ana.percent, bo.percent) == (0, 20) and "partner has an extension" in bo.concerns[0].reason


def test_an_extension_that_fits_nobody_stops_the_run_if_points_depend_on_it():
    mistyped = {"anna@example.edu": DUE + timedelta(days=2)}
    with pytest.raises(GradeworkError, match=r"anna@example.edu fits nobody.*Ana Ruiz \(007\)\. Correct"):
        assessed(team(ANA, time=DUE + timedelta(days=1)) + team(BO, time=DUE), **mistyped)
    with pytest.raises(GradeworkError, match="fits nobody"):
        assessed(team(ANA, late=True), **mistyped)
    assert "would change no score" in assessed(team(ANA, time=DUE), **mistyped)[1]


def test_what_no_time_can_settle_is_pointed_out():
    (lateness,), _ = assessed(team(ANA, late=True), **{ANA.email: DUE + timedelta(days=2)})
    assert not lateness.percent and "met their extension" in lateness.concerns[0].reason
    (lateness,), notes = assessed(team(ANA))
    assert lateness.days is None and "holds no times" in notes
    times = [datetime(2027, 1, 31), datetime(2027, 2, 1, 3)]
    (lateness,), notes = assessed(team(ANA, time=times[1], attempts=[Attempt((), time) for time in times]))
    assert lateness.hours == 3 and "attempt in time" in lateness.concerns[0].reason and "no time zone" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[assignments.hw01]\ndue = 2027-02-01T23:59:00", "offset from UTC"),
        ("[assignments.hw01]\ndue = 2027-02-01", "offset from UTC"),
        ("[assignments.hw01.extensions]\nana = 2027-02-01T23:59:00Z", "needs a due time"),
        ("[assignments.hw01.extensions]\nd.lee = 2027-02-01T23:59:00Z", "put quotes"),
        ("[assignments.hw1]", "No assignment is called hw1"),
        ("[assignments.hw01]\n[assignments.hw01_regression]", "listed twice"),
        ("[late]\npercent_per_day = 0.1", "write 10 for a tenth"),
    ],
)
def test_a_slip_in_the_policy_names_its_cause(tmp_path, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        Course(write(tmp_path, {"course.toml": text, "assignments/hw01_regression/x": ""})).plan("hw01_regression")
