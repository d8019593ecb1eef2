"""Which earlier submissions count against the limit."""

import dataclasses
import json

import pytest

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


def play(tmp_path, *events, manifest=MANIFEST):
    """The results of one upload an hour. Each is the score that it would earn, "refused", "error" or ("slow", score).

    As on Gradescope, only the latest earlier submission comes with its results, and a score is text.
    """
    path = tmp_path / "metadata.json"
    listed = []
    shown = []
    for hour, event in enumerate(events):
        seen = [dict(entry) for entry in listed]
        if seen and isinstance(events[hour - 1], tuple):
            seen[-1]["score"] = None
        elif seen:
            seen[-1]["results"] = shown[-1]
        path.write_text(json.dumps({"created_at": at(2, hour), "previous_submissions": seen}))
        tries = Tries.read(path, manifest if hour == len(events) - 1 else MANIFEST)
        if event == "error":
            results = {}
        elif tries.are_used_up:
            results = tries.previous()
        else:
            results = tries.noted(results_of(event, tries.manifest))
        shown.append(results)
        score = str(results.get("score", 0.0))
        listed.append({"submission_time": at(2, hour), "score": score, "autograder_error": event == "error"})
    return shown


def results_of(event, manifest):
    facts = {"status": "graded", "version": manifest.version}
    if event == "refused":
        return {"score": 0, "output": "", "extra_data": facts | {"status": "refused"}}
    score = event[1] if isinstance(event, tuple) else event
    return {"score": score, "output": "", "extra_data": facts, "tests": [{"score": score}]}


@pytest.mark.parametrize(
    ("events", "scores"),
    [
        ([40, ("slow", 60), 100, 100], [40, 60, 40, 60]),
        ([40, 60, ("slow", 100), 100], [40, 60, 60, 60]),
        ([40, "refused", "error", 70, 100], [40, 0, None, 70, 70]),
        ([40, 60, 100, "error", 100], [40, 60, 60, None, 60]),
        ([0, 0, 100], [0, 0, 0]),
        (["refused", "refused", 40, "refused", 60, 100], [0, 0, 40, 0, 60, 60]),
    ],
)
def test_only_real_tries_count_and_the_last_real_score_is_kept(tmp_path, events, scores):
    assert [results.get("score") for results in play(tmp_path, *events)] == scores


def test_kept_results_say_whose_they_are(tmp_path):
    last = play(tmp_path, 40, 60, 100, 100)[-1]
    assert last["tests"] == [{"score": 60}]
    assert last["extra_data"]["over_the_limit"]
    assert last["extra_data"]["kept_from"] == at(2, 1)


def test_with_no_score_to_keep_the_work_is_graded(tmp_path):
    assert not tries_after(tmp_path, {"submission_time": at(2, 8)}, {"submission_time": at(2, 9)}).are_used_up


@pytest.mark.parametrize("events", [(40, 60, 100), (40, 60, 100, 100)])
def test_a_score_from_tests_that_were_since_mended_is_not_kept(tmp_path, events):
    last = play(tmp_path, *events, manifest=dataclasses.replace(MANIFEST, version="mended"))[-1]
    assert last["score"] == 100
    assert "the tests have changed" in last["output"]
    assert "over_the_limit" not in last["extra_data"]
