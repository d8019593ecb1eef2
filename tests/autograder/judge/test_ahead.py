"""Several probes in one message give what they would give one at a time."""

import pytest

from autograder.judge import ahead
from autograder.judge.ahead import RunnerAhead
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Probe
from support import entry, lost, starting_with

PROBES = {key: Probe(key, "question", key.encode() * 10) for key in "abcdex"}


class Worker:
    """Notes what it ran for each message. It stops after `most` probes, and after the `faulty` one."""

    def __init__(self, most=9, faulty=""):
        self.most = most
        self.faulty = faulty
        self.messages = []

    def __call__(self, probe):
        return self.run_several([probe])[0]

    def run_several(self, probes):
        keys = "".join(probe.key for probe in probes[: self.most])
        if self.faulty and self.faulty in keys:
            keys = keys[: keys.index(self.faulty) + 1]
        self.messages.append(keys)
        return [Outcome(key, Fault(Kind.NOT_STARTED) if key == self.faulty else None) for key in keys]


def messages(worker, stretches, asked):
    runner = RunnerAhead(worker, [[PROBES[key] for key in stretch] for stretch in stretches])
    assert "".join(runner(PROBES[key]).value for key in asked) == asked
    return " ".join(worker.messages)


def test_no_probe_overtakes_one_that_a_case_makes_as_it_runs():
    assert messages(Worker(), ["", "abc", "", "de"], "xabcxdex") == "x abc x de x"


def test_what_the_worker_did_not_get_to_is_sent_again():
    assert messages(Worker(most=2), ["abcde"], "abcde") == "ab cd e"


def test_after_a_fault_no_probe_is_run_before_it_is_asked_for():
    assert messages(Worker(faulty="b"), ["abcde"], "abce") == "ab c e"


@pytest.mark.parametrize(("most_bytes", "sent"), [(25, "ab cd e"), (5, "a b c d e")])
def test_a_message_is_small_unless_one_probe_is_large(monkeypatch, most_bytes, sent):
    monkeypatch.setattr(ahead, "MAX_BYTES", most_bytes)
    assert messages(Worker(), ["abcde"], "abcde") == sent


@pytest.mark.parametrize("replies", ["[]", "[b'?']", "[1]", "None"])
def test_unreadable_replies_to_several_probes_cost_no_points(grade, replies):
    spoil = (
        "import sys; worker = sys.modules['autograder.sandbox.worker']; "
        f"worker._replies = lambda *_: worker.encode(({replies}, None))"
    )
    assert grade(starting_with("add_bias", spoil))["score"] == 100


def test_a_crash_among_several_probes_is_laid_to_its_own_case(grade):
    results = grade(starting_with("polynomial_features", "import os; degree == 0 and os._exit(3)"))
    assert lost(results) == {"polynomial_features"}
    assert "degree=0" in entry(results, "polynomial_features")["output"]
