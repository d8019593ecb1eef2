"""Reads the written answers in one file: a text, a notebook or a Python file."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, replace
from typing import Any

from hwkit.core.loading import notebook
from hwkit.core.loading.entries import Entry
from hwkit.core.written import placing
from hwkit.core.written.handed_out import MARK, HandedOut
from hwkit.core.written.pictures import Album
from hwkit.core.written.placing import CELL, UNPLACED

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# A run of comments, or a string, at the left margin. Colab's "Download .py" puts the text cells in such strings.
PROSE = re.compile(r"^(?P<comments>(?:#.*\n?)+)|^r?(?P<quotes>\"{3}|'{3})(?P<string>(?s:.*?))(?P=quotes)", re.MULTILINE)
KIT_CALL = re.compile(r"hwkit\.\w+\([^()\n]*\)")
LABEL_IN_NAME = re.compile(r"(?<![a-z0-9])w(\d{1,2})(?!\d)", re.IGNORECASE)


@dataclass(frozen=True)
class Reader:
    """Reads one file. Each of its readings gives the student's text by its label."""

    file: Entry
    handed: HandedOut
    album: Album

    def text(self, text: str) -> dict[str, str]:
        own = self._as_given([text])._own(text, self.handed.is_of_another_version([text]))
        named = [f"W{number}" for number in LABEL_IN_NAME.findall(self.file.path.stem)]
        if len(named) == 1 and named[0] in self.handed.questions:
            return self._placed(own, first=named[0])
        if not self._has_label(own):
            own = placing.with_numbers_as_labels(own, self.handed.questions)
        return self._placed(own)

    def script(self, code: str) -> dict[str, str]:
        return self._placed(self._labelled_prose(_clean(code)))

    def notebook(self, data: bytes) -> dict[str, str]:
        """Raises Unreadable."""
        cells = notebook.cells_of(data, "This file")
        return self._as_given([cell["source"] for cell in cells])._cells(cells)

    def _as_given(self, texts: list[str]) -> Reader:
        return replace(self, handed=self.handed.as_given(texts))

    def _cells(self, cells: list[Any]) -> dict[str, str]:
        of_another_version = self.handed.is_of_another_version(cell["source"] for cell in cells)
        parts = []
        is_among_answers = False  # From the first question on, until the code of the assignment goes on.
        is_under_question = False  # There, even a function of the assignment is quoted for the answer.
        for cell in cells:
            source = _clean(cell["source"])
            if cell["cell_type"] != "code" or source.startswith("**W"):
                own = _under_its_question(self._own(source, of_another_version, self._attached(cell)))
                if self._has_label(own):
                    is_among_answers = True
                    is_under_question = True
                elif MARK in own:
                    is_under_question = False
            elif self._defines_an_answer(source) and not is_under_question:
                own = f"{self._labelled_prose(source)}\n{MARK}"
                is_among_answers = False
            else:
                own = self._code_cell(cell, source, is_among_answers)
            parts.append(own)
        return self._placed(f"\n{CELL}\n".join(parts))

    def _own(self, text: str, of_another_version: bool = False, attached: dict[str, str] | None = None) -> str:
        text = self.handed.without_figures(_clean(text))
        text = self.album.gather(text, self.file, attached or {})
        return self.handed.subtract(text, of_another_version)

    def _placed(self, text: str, first: str = UNPLACED) -> dict[str, str]:
        placed = placing.place(text, self.handed.questions, first)
        return {label: self.album.with_named(own, self.file) for label, own in placed.items()}

    def _has_label(self, text: str) -> bool:
        lines = text.split("\n")
        return f"{MARK}W" in text or any(placing.typed_label(line, self.handed.questions)[0] for line in lines)

    def _defines_an_answer(self, code: str) -> bool:
        defined = re.findall(r"^(?:def|class) +(\w+)", code, re.MULTILINE)
        return not set(defined).isdisjoint(self.handed.manifest.holders)

    def _labelled_prose(self, code: str) -> str:
        """The comments and strings that a label marks as answers. The rest is code, which is shown elsewhere."""
        parts = []
        previous_end = -1  # Of the last comments that were taken.
        for match in PROSE.finditer(code):
            prose = _prose(match)
            goes_on = previous_end >= 0 and not code[previous_end : match.start()].strip()
            if goes_on or self._has_label(prose):
                if not goes_on:
                    parts.append(MARK)
                parts += [CELL, self._own(prose)]
                previous_end = match.end()
        return "\n".join(parts).removeprefix(MARK)

    def _code_cell(self, cell: Any, code: str, is_among_answers: bool) -> str:
        if KIT_CALL.fullmatch(code.strip()):
            return self._outputs(cell, with_text=False) if is_among_answers else ""
        if not PROSE.sub("", code).strip():
            return self._own("\n\n".join(_prose(match) for match in PROSE.finditer(code)))
        # `W1: Tensor = ...` is code, but "W1: because" was typed into the wrong kind of cell.
        first_line = code.strip().partition("\n")[0]
        if self._has_label(first_line) and first_line.startswith("W") and " " in first_line and "=" not in first_line:
            return self._own(code)
        if not is_among_answers and not self._has_label(self._labelled_prose(code)):
            return ""

        parts = []
        position = 0
        for match in PROSE.finditer(code):
            if self._has_label(_prose(match)):
                parts += [_fenced(code[position : match.start()]), CELL, self._own(_prose(match))]
                position = match.end()
        parts += [_fenced(code[position:]), self._outputs(cell, with_text=True)]
        return "\n".join(parts)

    def _outputs(self, cell: Any, with_text: bool) -> str:
        """The plots that a cell shows, and what it printed."""
        parts = []
        for output in _items(cell.get("outputs")):
            data = _fields(output.get("data"))
            address = self._picture(data)
            if address:
                parts.append(f"![]({address})")
            elif with_text and output.get("name") != "stderr":
                printed = _joined(output.get("text") or data.get("text/plain"))
                if not printed.startswith(("<", "[<")):  # An object's address, which changes with every run.
                    parts.append(_fenced(_clean(printed)))
        return "\n\n" + "\n\n".join(parts)

    def _attached(self, cell: Any) -> dict[str, str]:
        addresses = {name: self._picture(_fields(data)) for name, data in _fields(cell.get("attachments")).items()}
        return {name: address for name, address in addresses.items() if address}

    def _picture(self, data: dict[str, Any]) -> str:
        for media_type in sorted(data):
            if media_type == "image/svg+xml":  # The one kind that a notebook does not keep in base64.
                return self.album.keep(_joined(data[media_type]).encode(errors="replace"))
            if media_type.startswith("image/"):
                return self.album.add(_joined(data[media_type]))
        return ""


def _under_its_question(cell: str) -> str:
    """What is typed above the question in its own cell also answers it."""
    marks = re.findall(rf"{MARK}\w*\n", cell)
    if len(marks) == 1 and marks[0] != f"{MARK}\n":
        return marks[0] + cell.replace(marks[0], "")
    return cell


def _prose(match: re.Match[str]) -> str:
    if match["comments"]:
        return re.sub(r"^#+ ?", "", match["comments"], flags=re.MULTILINE)
    return textwrap.dedent(match["string"])


def _fenced(code: str) -> str:
    if not code.strip():
        return ""
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return "\n".join([fence, code.strip("\n"), fence])


def _clean(text: str) -> str:
    return CONTROL.sub("?", re.sub(r"\r\n?", "\n", text))


# A notebook is not validated, so its outputs and attachments can hold anything.
def _fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[dict[str, Any]]:
    return [_fields(item) for item in value] if isinstance(value, list) else []


def _joined(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")
