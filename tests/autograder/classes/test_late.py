"""How late work is, and what the policy takes. Nothing is graded here."""

from datetime import UTC, datetime, timedelta

import pytest

from autograder.classes.downloads.handin import Attempt, OverLimit
from autograder.classes.late import Deadline
from autograder.course.config import CourseConfig, LatePolicy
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
        ('zone = "America/NewYork"', 'such as "America/New_York"'),
        ('zone = "UTC"\n[assignments.hw01]\ndue = "2027-02-01"', "a date, a time"),
        ('zone = "America/New_York"\n[assignments.hw01]\ndue = 2027-11-07T01:30:00', "skip or repeat"),
        ('zone = "America/New_York"\n[assignments.hw01]\ndue = 2027-03-14T02:30:00', "skip or repeat"),
        ("[late]\npercent_per_day = 10\ncutoff_days = -1", "late.cutoff_days"),
        ("[late]\npercent_per_day = 0.1", "write 10 for a tenth"),
    ],
)
def test_a_slip_in_the_policy_names_its_cause(tmp_path, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        Course(write(tmp_path, {"course.toml": text, "assignments/hw01_regression/x": ""})).plan("hw01_regression")


def due_in(zone, due):
    return CourseConfig.model_validate({"zone": zone, "assignments": {"hw01": {"due": due}}}).assignments["hw01"]


@pytest.mark.parametrize(
    ("zone", "due", "time", "days", "hours"),
    [
        ("America/New_York", "2027-11-06T20:00", "2027-11-07T19:30-05:00", 1, 24.5),
        ("America/New_York", "2027-11-07T00:00Z", "2027-11-08T00:30Z", 1, 24.5),
        ("America/New_York", "2027-11-06T20:00", "2027-11-07T19:30", 1, 24.5),
        ("America/New_York", "2027-11-06T20:00", "2027-11-07T20:01-05:00", 2, 25 + 1 / 60),
        ("America/New_York", "2027-03-13T20:00", "2027-03-14T20:30-04:00", 2, 23.5),
        ("America/New_York", "2027-11-07T01:30-04:00", "2027-11-07T01:00-05:00", 1, 0.5),
        ("America/New_York", "2027-11-07T01:30-05:00", "2027-11-07T01:45-04:00", 0, 0),
        (None, "2027-11-06T20:00-04:00", "2027-11-07T19:30-05:00", 2, 24.5),
    ],
)
def test_days_are_counted_on_the_clocks_of_the_courses_zone(zone, due, time, days, hours):
    students = team(ANA, time=datetime.fromisoformat(time))
    (lateness,), _ = assessed(students, LatePolicy(percent_per_day=10), due_in(zone, due).due)
    assert (lateness.days, lateness.hours) == (days, pytest.approx(hours))


def test_the_term_notices_a_zone_that_was_named_after_grading():
    assert due_in(None, "2027-11-06T20:00-04:00").stamp != due_in("America/New_York", "2027-11-06T20:00-04:00").stamp


def test_the_cut_off_overrides_the_cap_and_moves_with_an_extension():
    policy = LatePolicy(percent_per_day=10, max_percent=40, cutoff_days=7)
    students = team(ANA, time=DUE + timedelta(days=78)) + team(BO, time=DUE + timedelta(days=78))
    (ana, bo), _ = assessed(students, policy, **{BO.email: DUE + timedelta(days=71)})
    assert (ana.percent, bo.percent) == (100, 40)
    assert "cut-off" in ana.concerns[0].reason


def test_a_time_that_cannot_be_read_is_never_on_time_unsaid():
    (lateness,), _ = assessed(team(ANA, submitted="8. Hornung", is_time_unread=True))
    assert lateness.days is None and "8. Hornung, cannot be read" in lateness.concerns[0].reason


def test_over_the_limit_the_upload_that_counts_gives_the_time():
    refused = DUE + timedelta(days=1)
    (known,), _ = assessed(team(ANA, time=refused, over_limit=OverLimit(40, graded_at=DUE)))
    (unknown,), _ = assessed(team(ANA, time=refused, over_limit=OverLimit(40)))
    assert (known.percent, unknown.percent) == (0, 10)
    assert "may have been in time" in unknown.concerns[0].reason
