"""What Gradescope's export says about an upload that was over the limit on submissions."""

import pytest
import yaml

from autograder.classes.concerns import Topic
from autograder.classes.downloads import intake
from autograder.classes.downloads.reader import Context
from support import HW01, REFERENCE, write


def upload(day, score=40.0, **facts):
    results = {"score": score, "output": "over_the_limit: true", "extra_data": {"status": "graded"} | facts}
    return {":created_at": f"2027-02-0{day} 10:00:00.000000000 Z", ":score": score, ":results": results}


@pytest.fixture
def read(tmp_path):
    def read(record):
        record = {":submitters": [{":name": "Ana Ruiz", ":sid": "1"}]} | record
        files = {"submission_metadata.yml": yaml.safe_dump({"submission_1": record}), "submission_1/a.py": REFERENCE}
        export = write(tmp_path / "export", files)
        return intake.read(export, tmp_path / "scratch", Context(HW01.manifest), None).handins[0]

    return read


def test_the_kept_score_is_dated_by_the_last_upload_that_was_graded(read):
    history = [upload(7), upload(4, over_the_limit=True), upload(3, 0, status="refused"), upload(2), upload(1, 10)]
    handin = read(upload(5, over_the_limit=True) | {":score": 45.0, ":history": history})
    assert (handin.over_limit.kept, handin.over_limit.graded_at.day, handin.time.day) == (40, 2, 5)


def test_the_autograders_own_date_comes_first(read):
    handin = read(upload(5, over_the_limit=True, kept_from="2027-02-03T10:00:00-08:00") | {":history": [upload(2)]})
    assert handin.over_limit.graded_at.day == 3


@pytest.mark.parametrize("results", [{}, {":results": None}, {":results": {"extra_data": "over_the_limit"}}])
def test_only_the_autograders_field_puts_an_upload_over_the_limit(read, results):
    handin = read(upload(5) | results)
    assert (handin.over_limit, handin.previous, handin.concerns) == (None, 40, ())


def test_a_score_of_another_version_is_not_kept(read):
    handin = read(upload(5, over_the_limit=True, version="faulty"))
    assert handin.over_limit is None and [concern.topic for concern in handin.concerns] == [Topic.LIMIT]


def test_a_time_that_cannot_be_read_is_a_fact(read):
    handin = read(upload(5) | {":created_at": "yesterday"})
    assert (handin.time, handin.is_time_unread, handin.submitted) == (None, True, "yesterday")
