"""Seeded property tests of the data format, the comparison, the splitting of files and the patterns."""

import ast
import contextlib
import random

import numpy as np
import pytest

from autograder.course.resolve import apportion
from hwkit.core.feedback.differences import difference
from hwkit.core.feedback.patterns import recognise
from hwkit.core.loading import source
from hwkit.core.model.outcome import Outcome
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Evidence
from hwkit.core.values.compare import Tolerance, compare, matches
from hwkit.core.values.plain import decode, encode, identical, plain
from hwkit.student.recording import Recorded
from support import HW01, REFERENCE

seeds = pytest.mark.parametrize("seed", range(5))


def random_value(rng, depth=0):
    kind = rng.randint(9 if depth < 3 else 6)
    if kind < 2:
        dtype = rng.choice(["float64", "float32", "int64", "uint8", "bool"])
        return np.asarray(100 * rng.rand(*rng.randint(0, 4, rng.randint(1, 4)))).astype(dtype)
    if kind < 6:
        return [None, "é\n" * rng.randint(3), int(rng.randint(-9, 9)), float(rng.choice([0.1, np.nan, -np.inf]))][
            kind - 2
        ]
    items = [random_value(rng, depth + 1) for _ in range(rng.randint(4))]
    return [items, tuple(items), {(f"k{i}", i): item for i, item in enumerate(items)}][kind - 6]


@seeds
def test_plain_data_survives_the_format_and_equals_itself(seed):
    rng = np.random.RandomState(seed)
    for _ in range(200):
        value = plain(random_value(rng))
        assert identical(decode(encode(value)), value)
        assert matches(value, value, Tolerance())


@seeds
def test_damaged_messages_raise_only_value_error_and_any_pair_compares(seed):
    rng, decoded = np.random.RandomState(seed), 0
    for _ in range(400):
        data = bytearray(encode(Outcome(plain(random_value(rng))).to_plain()))
        data[rng.randint(len(data))] = rng.choice(list(b'0159-[]",e\n\xff'))
        with contextlib.suppress(ValueError):
            value = Outcome.from_plain(decode(bytes(data))).value
            decoded += 1
        for part in compare(value if decoded else None, plain(random_value(rng)), Tolerance()):
            assert not part.wrong or (difference(part, True) and difference(part, False))
    assert 0 < decoded < 400


@seeds
def test_rounding_passes_and_any_real_change_fails(seed):
    rng = np.random.RandomState(seed)
    for _ in range(100):
        expected = rng.randn(*rng.randint(1, 5, 2)) * 10.0 ** rng.randint(-3, 8)
        assert matches(expected.astype(np.float32), expected, Tolerance())
        assert matches(expected.tolist(), expected, Tolerance())
        assert not matches(expected[..., None], expected, Tolerance())
        index = tuple(int(rng.randint(size)) for size in expected.shape)
        for wrong in (expected[index] + 0.01 * np.abs(expected).max() + 1e-6, np.nan, np.inf):
            changed = expected.copy()
            changed[index] = wrong
            (part,) = compare(changed, expected, Tolerance())
            assert part.wrong and str(list(index)) in difference(part, True)


def test_kinds_of_number():
    assert not matches(np.ones(2), np.ones(2, bool), Tolerance())
    assert not matches(3.0, 3, Tolerance()) and matches(3, 3.0, Tolerance()) and matches(np.int32(3), 3, Tolerance())
    assert not matches(np.ones(2, "float32"), np.ones(2), Tolerance(exact_dtype=True))
    assert not matches(-1e9, -np.inf, Tolerance())


@seeds
def test_damage_to_one_function_spares_the_others(seed):
    rng, definitions = random.Random(seed), HW01.solution.definitions
    for _ in range(12):
        name, lines = rng.choice(list(definitions)), REFERENCE.split("\n")
        index = rng.choice([i for i in range(definitions[name].lineno, definitions[name].end_lineno) if lines[i]])
        column = rng.randint(4, len(lines[index]))
        lines[index] = (
            lines[index][:column] + rng.choice(["(", ")", '"', '"""', "[", ":", "$", "\t"]) + lines[index][column:]
        )
        text = "\n".join(lines)
        statements = source.split(text, "regression.py")
        assert set(definitions) - {name} <= {bound for s in statements if s.code for bound in s.binds}
        try:
            ast.parse(text)
        except SyntaxError:
            assert any(s.error and name in s.binds for s in statements)


@seeds
def test_points_always_add_up(seed):
    rng = random.Random(seed)
    for _ in range(100):
        total, weights = rng.randint(1, 300), [rng.uniform(0.1, 20) for _ in range(rng.randint(1, 12))]
        points = apportion(total, weights)
        assert sum(points) == pytest.approx(total)
        assert points == pytest.approx([total * weight / sum(weights) for weight in weights], abs=0.0101)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda a: a.T, "transposed"),
        (lambda a: -a, "sign"),
        (lambda a: 3 * a, "constant factor"),
        (lambda a: a + 1, "off by one"),
        (lambda a: np.roll(a, 1, axis=1), "shifted"),
        (lambda a: np.pad(a[1:-1, 1:-1], 1), "border"),
        (lambda a: np.where(a > 0, a, np.nan), "NaN"),
        (lambda a: a**3, ""),
        (lambda a: 0 * a, ""),
    ],
)
@seeds
def test_general_patterns(change, word, seed):
    right = np.random.RandomState(seed).randn(5, 7)
    parts = compare(change(right), right, Tolerance())
    evidence = Evidence(Probe("", "", b""), Recorded(right, "", "", []), Outcome(change(right)), parts)
    pattern = recognise([evidence])
    assert word in pattern.sentence if word else pattern is None


def test_one_shifted_list_of_tokens_may_be_chance():
    right, wrong = np.array([4, 7, 2, 9, 1]), np.array([0, 4, 7, 2, 9])
    parts = compare(wrong, right, Tolerance())
    evidence = Evidence(Probe("", "", b""), Recorded(right, "", "", []), Outcome(wrong), parts)
    assert recognise([evidence]) is None and "shifted" in recognise([evidence] * 2).sentence
