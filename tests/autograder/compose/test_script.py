"""Cutting, renaming and merging Python files."""

import pytest

from autograder.compose.script import Script, merged, set_apart

FIRST = '''"""First."""

import math
from os import sep as mark

SIZE = 2
SIZE += 1


def scale(x):
    return SIZE * x


def first(SIZE=SIZE):  # A comment stays.
    """Ünïcode moves no column."""
    return "é", scale(SIZE), [scale for scale in (1, 2)], f"{scale(1)}{mark}", round(math.pi)
'''
SECOND = """
import math
from os import curdir as mark

SIZE = 5


def scale(x):
    return SIZE * x


def round(x):
    return "own"


class Box:
    SIZE = 7

    def scale(self, SIZE=SIZE):
        return scale(SIZE)


def second():
    return Box().scale(), (lambda scale: scale)(scale=1), f"{scale(1)}{mark}", round(math.e)
"""


def loaded(text):
    namespace = {}
    exec(text, namespace)
    return namespace


@pytest.mark.parametrize("texts", [(FIRST, SECOND), (SECOND, FIRST)], ids=["in order", "reversed"])
def test_merged_files_compute_what_each_did_alone(texts):
    scripts = dict(zip("ab", map(Script.parse, texts), strict=True))
    renames = set_apart(scripts)
    text = merged("Both.", [script.renamed(renames[key]) for key, script in scripts.items()]).text
    assert loaded(text)["first"]() == loaded(FIRST)["first"]()
    assert loaded(text)["second"]() == loaded(SECOND)["second"]()
    assert text.count("import math") == 1 and "# A comment stays." in text


def test_what_two_files_set_alike_is_set_once():
    scripts = {"a": Script.parse(FIRST), "b": Script.parse(FIRST)}
    assert set_apart(scripts) == {"a": {}, "b": {}}
    assert merged("First.", scripts.values()).text == FIRST


def test_a_cut_keeps_what_is_reached_and_is_not_misled_by_a_local_name():
    script = Script.parse(f"{FIRST}\n\ndef other(first):\n    return first + scale(1)\n")
    assert script.keeping(lambda _: False, ["other"]).binds == {"other", "scale", "SIZE"}
