"""The stopwatch, by a signal in the main thread and by a thread anywhere else, as on Windows."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hwkit.core.running.timer import Stopwatch, TimeUp


def run_out(step):
    stopwatch = Stopwatch()
    with pytest.raises(TimeUp), stopwatch.limit(0.05):
        while True:
            step()
    return stopwatch.seconds


@pytest.mark.parametrize("step", [int, lambda: time.sleep(0.005)], ids=["computing", "asleep"])
def test_computing_and_sleeping_both_use_up_the_limit(step):
    assert run_out(step) >= 0.05
    with ThreadPoolExecutor() as pool:
        assert pool.submit(run_out, step).result() >= 0.05


def test_no_limit_holds_in_a_debugger():
    stopwatch = Stopwatch()
    with stopwatch.limit(0.01, paused=lambda: True):
        while stopwatch.seconds < 0.05:
            pass
    assert stopwatch.seconds >= 0.05
