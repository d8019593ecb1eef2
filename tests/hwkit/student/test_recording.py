"""Reading `_kit/recorded.bin` in each of its formats."""

import pytest

from hwkit.core.model.outcome import Call, Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.values.plain import encode
from hwkit.student.recording import FORMAT, RECORDING_FILE, Recording
from support import write

PROBE = Probe("test_f#1", "f", b"")
FAULT = ("raised", "KeyError", "'x'", "")
INPUTS = [1.0, 0.0]  # The fingerprint of a call without numbers.
REFERENCE = (2.5, "f(x=None)", "f(x)", INPUTS)


def mistakes(fault):
    return {"passes": None, "differs": (7.0, None), "raises": (None, fault)}


TODAY = {"value": 2.5, "description": "f(x=None)", "fingerprint": INPUTS, "mistakes": encode(mistakes(FAULT))}
STORED = {
    1: {"probes": {PROBE.key: (REFERENCE, mistakes((*FAULT, ())))}},
    2: {"probes": {PROBE.key: (REFERENCE, encode(mistakes((*FAULT, (), ""))))}, "steps": {}},
    3: {"probes": {PROBE.key: TODAY}, "steps": {}, "prices": {"f": {"differs": 0.3}}},
}


def read(folder, number, **stored):
    return Recording(write(folder, {RECORDING_FILE: encode({"format": number, "tests": {"f": 1}, **stored})}))


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_every_format_reads_the_same(tmp_path, number):
    recording = read(tmp_path, number, **STORED[number])
    assert (recording.tests, recording.steps) == ({"f": 1}, {})
    assert recording.expected(PROBE) == Expected(2.5, size=1, description="f(x=None)")
    assert recording.mistakes(PROBE) == {
        "passes": Outcome(2.5),
        "differs": Outcome(7.0),
        "raises": Outcome(fault=Fault(Kind.RAISED, "KeyError", "'x'")),
    }
    recording.require_same_inputs(PROBE, [Call("f", {"x": None})])
    with pytest.raises(KitError, match="not the ones that were recorded"):
        recording.require_same_inputs(PROBE, [Call("f", {"x": 3.0})])


@pytest.mark.parametrize(("number", "prices"), [(1, {}), (2, {}), (3, {"differs": 0.3})])
def test_only_todays_format_has_prices(tmp_path, number, prices):
    assert read(tmp_path, number, **STORED[number]).prices("f") == prices


def test_a_later_format_or_a_damaged_file_says_what_to_do(tmp_path):
    with pytest.raises(KitError, match="hwkit is older"):
        read(tmp_path, FORMAT + 1)
    with pytest.raises(KitError, match="missing or damaged"):
        Recording(write(tmp_path, {RECORDING_FILE: b"nonsense"}))
