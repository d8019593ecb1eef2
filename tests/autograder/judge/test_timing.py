"""The submission's time, and each question's share of it."""

import dataclasses

import pytest

from autograder.judge import timing
from support import HW01


def test_half_a_cpu_gets_through_the_default_allowance_within_ten_minutes():
    assert timing.time_out(HW01.manifest) == 600
    assert 210 <= timing.allowance(HW01.manifest) <= 250


def test_a_short_deadline_is_given_whole():
    assert timing.allowance(dataclasses.replace(HW01.manifest, deadline_seconds=12)) == 12


def test_tasks_that_use_all_they_get_leave_time_for_the_rest_and_end_in_time():
    spent = []
    for _, seconds in timing.shares(list("abcd"), 80, lambda: sum(spent)):
        spent.append(seconds)
    assert spent == pytest.approx([50, 10, 10, 10])


def test_a_task_gets_a_moment_even_after_the_end():
    assert list(timing.shares(["late"], 10, lambda: 11)) == [("late", timing.LEAST_SHARE)]
