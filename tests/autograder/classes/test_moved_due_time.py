"""--due can move the due time past an extension in course.toml."""

from datetime import UTC, datetime, timedelta

import pytest

from autograder.classes.late import Deadline
from autograder.course.config import LatePolicy
from classroom import ANA, team

DUE = datetime(2027, 2, 8, tzinfo=UTC)


@pytest.mark.parametrize(("hours", "percent"), [(-1, 0), (1, 10)])
def test_an_extension_never_makes_work_due_earlier(hours, percent):
    deadline = Deadline(
        due=DUE,
        origin="--due",
        policy=LatePolicy(percent_per_day=10),
        extensions={ANA.email: DUE - timedelta(days=3)},
        where="course.toml",
    )
    (ana,), _ = deadline.assess(team(ANA, time=DUE + timedelta(hours=hours)))
    assert ana.lateness.percent == percent
