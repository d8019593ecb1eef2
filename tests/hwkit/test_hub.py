"""Which files of a published model are found. The cache is a temporary one, and nothing is downloaded."""

import huggingface_hub.constants
import pytest

from hwkit import hub
from hwkit.lab import LabError

MAIN, PINNED, ABSENT = "a" * 40, "b" * 40, "c" * 40


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    """Caches two revisions of one file, and lists what is asked of the hub."""
    model, asked = tmp_path / "models--maker--model", []
    for revision in (MAIN, PINNED):
        (model / "snapshots" / revision).mkdir(parents=True)
        (model / "snapshots" / revision / "config.json").write_text("{}")
    (model / "refs").mkdir()
    (model / "refs/main").write_text(MAIN)

    def download(_model, name, revision=None):
        asked.append((name, revision))
        return str(model / "snapshots" / (revision or MAIN) / name)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_the_cache_gives_the_revision_that_is_asked_for(downloads):
    assert hub.fetch("maker/model", ["config.json"], 1).name == MAIN
    assert hub.fetch("maker/model", ["config.json"], 1, revision=PINNED).name == PINNED
    assert not downloads


def test_another_revision_in_the_cache_is_no_substitute(downloads):
    assert hub.fetch("maker/model", ["config.json"], 1, revision=ABSENT).name == ABSENT
    assert downloads == [("config.json", ABSENT)]


def test_a_folder_is_taken_as_it_is(tmp_path):
    with pytest.raises(LabError, match=f"lacks config.json.*maker/model/tree/{PINNED}"):
        hub.fetch("maker/model", ["config.json"], 1, tmp_path, PINNED)
    (tmp_path / "config.json").write_text("{}")
    assert hub.fetch("maker/model", ["config.json"], 1, tmp_path, PINNED) == tmp_path
