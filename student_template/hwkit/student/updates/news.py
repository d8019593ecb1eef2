"""What has changed in an assignment since the student got it. Their notebook and answer file keep the first text."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hwkit.core.model.manifest import MANIFEST_FILE
from hwkit.student.updates import wording
from hwkit.student.updates.wording import Wording

CURRENT = "_kit/text.json"  # Every zip holds it.
FIRST = "_kit/first_text.json"  # No zip holds it, and it is written once.
ACCOUNT = "what-changed.txt"
MAX_SHOWN = 60  # Sentences and headings.


@dataclass(frozen=True)
class Text:
    """What one version of an assignment says, with its docstrings: in the handout's words and in the notebook's."""

    version: str
    in_handout: Wording
    in_notebook: Wording

    @classmethod
    def of(cls, version: str, handout: str, stubs: str, notebook: str) -> Text:
        in_handout = wording.of_markdown(handout) | wording.of_code([stubs])
        _, in_notebook = wording.of_notebook(notebook)
        return cls(version, in_handout, in_notebook)

    @classmethod
    def read(cls, path: Path) -> Text | None:
        """None if the file is missing or damaged."""
        try:
            return cls(**json.loads(path.read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError):
            return None

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)


def remember_first(folder: Path) -> None:
    """Keep what the assignment says now, unless an earlier text is kept. Raises OSError."""
    if not (folder / FIRST).exists():
        text = Text.read(folder / CURRENT) or _gathered(folder)
        write_whole(folder / FIRST, text.to_json().encode())


def tell(folder: Path, notebook: str | None = None) -> None:
    """Print what has changed, and write it to a file. `notebook` is the text of the student's, if they work in one."""
    now = Text.read(folder / CURRENT)
    if now is None:
        return
    version, lines = _changes(Text.read(folder / FIRST), now, notebook)
    if not lines:
        return
    since = "since you got it" if version == now.version else f"from version {version} to version {now.version}"
    opening = (
        f"{folder.name} has changed {since}.\n"
        "Your notebook, your answer file and answers.md still show the earlier text. What follows replaces it."
    )
    with suppress(OSError):  # The account is printed all the same.
        write_whole(folder / ACCOUNT, "\n".join([opening, *lines, ""]).encode())
    print(opening, *lines[:MAX_SHOWN], "", sep="\n")
    if len(lines) > MAX_SHOWN:
        print("More has changed.", end=" ")
    print(f"The whole account is in {folder / ACCOUNT}, and the current handout is handout.html beside it.")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file in one step, so that an interruption leaves the old one or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.new")
    partial.write_bytes(content)
    os.replace(partial, path)


def _changes(first: Text | None, now: Text, notebook: str | None) -> tuple[str, list[str]]:
    """The student's version, and how the current one differs from it."""
    version, theirs = _read_notebook(notebook)
    is_from_elsewhere = bool(version) and (first is None or version != first.version)
    if is_from_elsewhere:  # As on Colab, where the notebook outlives the folder.
        if version == now.version:
            return version, []
        return version, wording.differences(theirs, now.in_notebook, is_students=True)
    if first is None:
        return now.version, []
    if notebook and first.in_notebook:
        return first.version, wording.differences(first.in_notebook, now.in_notebook)
    return first.version, wording.differences(first.in_handout, now.in_handout)


def _read_notebook(text: str | None) -> tuple[str, Wording]:
    try:
        return wording.of_notebook(text or "")
    except ValueError:
        return "", {}


def _gathered(folder: Path) -> Text:
    """The text of a folder without CURRENT, whose docstrings stand only in the files that the student edits."""
    manifest = json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8"))
    module = manifest["module"]
    _, in_notebook = _read_notebook(_text_of(folder / f"{module}.ipynb"))
    contracts = {name: text for name, text in in_notebook.items() if name.startswith(wording.CONTRACT)}
    answers = _text_of(folder / f"{module}.py")
    in_file = wording.of_code([answers])
    # Of the two, the one that was not worked in still has the docstrings as they were handed out.
    is_file_unstarted = answers.count("raise NotImplementedError") >= len(manifest["questions"])
    contracts = contracts | in_file if is_file_unstarted else in_file | contracts
    in_handout = wording.of_markdown(_text_of(folder / "README.md")) | contracts
    return Text(manifest["version"], in_handout, in_notebook={})


def _text_of(path: Path) -> str:
    if not path.exists():
        return ""
    return path.read_text(encoding="utf-8-sig", errors="replace")
