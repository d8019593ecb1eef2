"""What a page promises about slip days is what the term gives. Nothing is graded here."""

import itertools
import re
from datetime import UTC, datetime

from autograder.classes.identity.joining import TermStudent
from autograder.classes.output.record import RunRecord, StoredGrade
from autograder.classes.penalties import Points, in_words
from autograder.classes.roster import Lateness
from autograder.course.config import AssignmentPolicy, LatePolicy, TermPolicy
from autograder.term.assignments import GradedAssignment
from autograder.term.standings import standing

DUE = datetime(2027, 2, 1, tzinfo=UTC)
CAPPED = LatePolicy(percent_per_day=10, max_percent=30)
CUT_OFF = LatePolicy(percent_per_day=10, max_percent=40, cutoff_days=5)


def told(points, slip_days):
    days = points.days_late
    lateness = Lateness(days=days, hours=24 * days - 16, percent=points.policy.percent(days), due=DUE)
    return in_words(lateness, points, slip_days)


def in_the_term(policy, *all_points):
    """Each assignment's score, and the slip days that it took."""
    assignments = []
    grades = {}
    for number, points in enumerate(all_points):
        record = RunRecord(assignment=f"hw{number}", title="", total=100, late=points.policy)
        assignments.append(GradedAssignment(None, record, AssignmentPolicy()))
        grades[record.assignment] = StoredGrade(
            name="Ana",
            status="graded",
            score=points.score,
            autograded=points.autograded,
            adjustment=points.adjustment,
            marks=points.marks,
            days_late=points.days_late,
        )
    scores = standing(TermStudent(grades), assignments, policy, set(), {}).scores
    return [(score.score, score.slip_days) for score in scores]


def test_far_past_the_cap_two_slip_days_are_not_promised():
    points = Points(70, days_late=9, policy=CAPPED)
    assert "200 hours" in told(points, 2) and "Slip days cannot change this score" in told(points, 2)
    assert in_the_term(TermPolicy(slip_days=2), points) == [(49, 0)]


def test_one_assignment_takes_no_more_than_its_share_of_slip_days():
    late = Points(100, days_late=5, policy=LatePolicy(percent_per_day=10))
    assert in_the_term(TermPolicy(slip_days=5), late, late) == [(100, 5), (50, 0)]
    assert in_the_term(TermPolicy(slip_days=5, slip_days_each=2), late, late, late) == [(70, 2), (70, 2), (60, 1)]


def test_past_the_cut_off_only_an_adjustment_counts_and_no_slip_day_is_spent():
    points = Points(100, adjustment=8 + 5, marks=8, days_late=6, policy=CUT_OFF)
    assert in_the_term(TermPolicy(slip_days=9), points) == [(5, 0)]
    assert "more than 5 days late earns no points, even with slip days" in told(points, 9)


def test_every_promise_is_kept_and_no_gain_is_denied():
    for policy, days, slip_days, adjustment in itertools.product([CAPPED, CUT_OFF], range(1, 9), range(6), [0, -75]):
        points = Points(80, adjustment=adjustment, days_late=days, policy=policy)
        promised = re.search(r"counts this score as ([\d.]+)\.", told(points, slip_days))
        ((score, _),) = in_the_term(TermPolicy(slip_days=slip_days), points)
        assert score == (float(promised[1]) if promised else points.score)
