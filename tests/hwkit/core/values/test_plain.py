"""Plain data, and its format."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hwkit.core.feedback.differences import difference
from hwkit.core.values.compare import Tolerance, compare, matches
from hwkit.core.values.plain import DTYPES, Opaque, decode, encode, identical, plain

ARRAYS = arrays.arrays(st.sampled_from(list(DTYPES)), arrays.array_shapes(min_side=0, max_side=3))
INTEGERS = st.integers(-(2**62), 2**62)
LEAVES = ARRAYS | st.none() | st.booleans() | INTEGERS | st.floats() | st.text('aé\n"') | st.binary(max_size=4)
KEYS = st.text("ab ", max_size=3) | st.tuples(st.just("k"), INTEGERS)


def containers(items):
    lists = st.lists(items, max_size=3)
    return lists | lists.map(tuple) | st.dictionaries(KEYS, items, max_size=3)


VALUES = st.recursive(LEAVES, containers, max_leaves=6).map(plain)


@settings(max_examples=150)
@given(VALUES)
def test_plain_data_survives_the_format_and_equals_itself(value):
    assert identical(decode(encode(value)), value)
    assert matches(value, value, Tolerance())


@settings(max_examples=200)
@given(value=VALUES, expected=VALUES, byte=st.sampled_from(b'0159-[]",e\n\xff'), place=st.integers(0, 10**6))
def test_a_damaged_message_raises_only_value_error_and_any_pair_compares(value, expected, byte, place):
    message = bytearray(encode(value))
    message[place % len(message)] = byte
    try:
        actual = decode(bytes(message))
    except ValueError:
        actual = value
    for part in compare(actual, expected, Tolerance()):
        if part.wrong:
            assert difference(part, True)
            assert difference(part, False)


def test_the_format_of_stored_recordings():
    stored = b'["dict", ["w", ["tuple", ["array", "int16", [2]], ["bytes", 1], ["list", 0.5, null]]]]\n\1\0\0\1x'
    value = {"w": (np.array([1, 256], "int16"), b"x", [0.5, None])}
    assert identical(decode(stored), value)
    assert encode(value) == stored


@pytest.mark.parametrize(
    ("value", "description"),
    [
        ([np.zeros((20, 10))], "a huge array of shape (20, 10)"),
        (range(10**12), "a very long sequence"),
        ("x" * 2000, "a very long string"),
        (2**64, "a huge integer"),
        (np.zeros(2, complex), "an array of complex128"),
        (object(), "an object of type object"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_too_large_or_not_plain_is_described(value, description):
    assert plain(value, room=1000) == Opaque(description)
