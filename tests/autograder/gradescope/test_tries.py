"""Which earlier submissions count against the limit."""

import dataclasses
import json

from autograder.gradescope.tries import Tries
from support import HW01

MANIFEST = dataclasses.replace(HW01.manifest, submissions={"limit": 2, "hours": 24})


def at(day, hour):
    return f"2027-02-{day:02}T{hour:02}:00:00-05:00"


def tries_after(tmp_path, *earlier):
    path = tmp_path / "metadata.json"
    path.write_text(json.dumps({"created_at": at(2, 12), "previous_submissions": earlier}))
    return Tries.read(path, MANIFEST)


def test_old_later_and_ungraded_submissions_do_not_count(tmp_path):
    facts = {"status": "grader_error", "uncounted": [at(2, 8)]}
    tries = tries_after(
        tmp_path,
        {"submission_time": at(1, 11)},
        {"submission_time": at(2, 7)},
        {"submission_time": at(2, 8)},
        {"submission_time": at(2, 9), "results": {"extra_data": facts}},
        {"submission_time": at(2, 10), "autograder_error": True},
        {"submission_time": at(2, 13)},
    )
    assert [time.hour for time in tries.counted] == [7]
    assert tries.uncounted == [at(2, 8), at(2, 9)]
    assert not tries.are_used_up


def test_past_the_limit_the_last_score_is_kept(tmp_path):
    last = {"submission_time": at(2, 9), "score": None, "results": {"score": 80}}
    tries = tries_after(tmp_path, last, {"submission_time": at(2, 7), "score": 50})
    assert tries.are_used_up
    assert tries.previous()["score"] == 80
    assert "2027-02-03 07:00" in tries.previous()["output"]
