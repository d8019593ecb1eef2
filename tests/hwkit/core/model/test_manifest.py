"""Reading `_kit/manifest.json`, as today's build and the earlier releases wrote it."""

import json
from dataclasses import asdict, replace

import pytest

from hwkit.core.model.manifest import FORMAT, MANIFEST_FILE, Manifest, Question
from hwkit.core.model.measure import Measure
from hwkit.core.model.outcome import KitError
from support import write

FIRST = {"name": "f", "signature": "f(x)", "parameters": ["x"], "returns": [], "hints": []}
FIRST |= {"public_points": 3, "hidden_points": 7}


def read(folder, stored):
    return Manifest.read(write(folder, {MANIFEST_FILE: json.dumps(stored)}))


def format_1(*questions):
    stored = asdict(Manifest.bare("hw")) | {"questions": questions}
    del stored["format"]
    return stored


def test_todays_manifest_is_read_as_it_was_written(tmp_path):
    question = Question(**FIRST, measure=Measure("loss", [[0.1, 1.0]], lower_is_better=True))
    manifest = replace(Manifest.bare("hw"), questions=[question])
    assert read(tmp_path, asdict(manifest)) == manifest


@pytest.mark.parametrize(
    ("other", "mutates_objects"),
    [({}, True), ({"partial_credit": True}, False), ({"mutates": ["x"]}, False), ({"name": "Layer.step"}, False)],
)
def test_format_1_lets_objects_change_unless_some_question_uses_a_later_feature(tmp_path, other, mutates_objects):
    manifest = read(tmp_path, format_1(FIRST, FIRST | {"name": "g"} | other))
    assert [question.mutates_objects for question in manifest.questions] == [mutates_objects] * 2
    assert manifest.format == FORMAT


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": FORMAT + 1}, "Update the kit"), ({"novelty": 1}, "Update the kit"), ({"questions": [{}]}, "damaged")],
)
def test_what_cannot_be_read_says_why(tmp_path, change, words):
    with pytest.raises(KitError, match=words):
        read(tmp_path, format_1(FIRST) | change)
