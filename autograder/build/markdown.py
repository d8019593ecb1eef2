"""Finds the parts of a Markdown document: its sections, comments, figures and written questions.

All of them come from markdown-it's tokens, so a line inside a code block or a formula starts nothing.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.dollarmath import dollarmath_plugin

LABEL = re.compile(r"\*\*(W\d+)\.\*\*")


@dataclass(frozen=True)
class Block:
    """A top-level piece of a document, on the lines `start:stop`, counted from 0.

    `kind` is "h1", "h2" and so on, "comment", or markdown-it's name, such as "paragraph" or "fence".
    `words` is what a heading or a comment says.
    """

    kind: str
    start: int
    stop: int
    words: str = ""


@dataclass(frozen=True)
class Section:
    """A `##` heading's words, and the Markdown below it as far as the next such heading."""

    title: str
    body: str


def parser(formula: Callable[[str, dict[str, Any]], str] | None = None) -> MarkdownIt:
    """The course's Markdown: CommonMark with tables, formulas and one-line comments, and without HTML."""
    made = MarkdownIt("commonmark", {"html": False})
    made.enable("table")
    made.use(dollarmath_plugin, renderer=formula, double_inline=True, allow_labels=False)
    made.block.ruler.before("table", "comment", _read_comment, {"alt": ["paragraph", "reference", "blockquote"]})
    made.add_render_rule("comment", lambda *_: "")
    return made


def blocks(text: str) -> list[Block]:
    """The document's top-level blocks, in order. None ends in a blank line."""
    lines = text.split("\n")
    tokens = parser().disable("inline").parse(text)  # What stands within a block takes half the time.
    found = []
    for index, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        start, stop = token.map
        while not lines[stop - 1].strip() and stop > start + 1:
            stop -= 1
        if token.type == "heading_open":
            found.append(Block(token.tag, start, stop, words=tokens[index + 1].content))
        elif token.type == "comment":
            found.append(Block("comment", start, stop, words=token.content))
        else:
            found.append(Block(token.type.removesuffix("_open"), start, stop))
    return found


def sections(text: str) -> list[Section]:
    """The document's `##` sections. The first has no title: it is what stands above them, but for a `#` heading."""
    lines = text.split("\n")
    every = blocks(text)
    start = every[0].stop if every and every[0].kind == "h1" else 0
    title = ""
    found = []
    for block in every:
        if block.kind == "h2":
            found.append(Section(title, "\n".join(lines[start : block.start])))
            title = block.words
            start = block.stop
    found.append(Section(title, "\n".join(lines[start:])))
    return found


def written_questions(text: str) -> dict[str, str]:
    """The Markdown of each written question, by its label: "W1" for the one that starts with `**W1.**`."""
    lines = text.split("\n")
    return {label: "\n".join(lines[place.start : place.stop]) for label, place in written_places(text)}


def written_places(text: str) -> list[tuple[str, range]]:
    """Each written question's label and lines. It goes on as far as a blank line or the next question."""
    lines = text.split("\n")
    every = blocks(text)
    labels = {}
    for block in every:
        if block.kind == "paragraph":
            for number in range(block.start, block.stop):
                match = LABEL.match(lines[number])
                if match:
                    labels[number] = match[1]
    found = []
    for start, following in itertools.pairwise([*labels, len(lines)]):
        stop = min(_end_of_run(every, start), following)
        found.append((labels[start], range(start, stop)))
    return found


def figures(text: str) -> list[str]:
    """The path of each figure that the document shows."""
    found = []
    for token in parser().parse(text):
        for child in token.children or []:
            if child.type == "image":
                found.append(unquote(str(child.attrs["src"])))
    return found


def without_comments(text: str) -> str:
    comments = {block.start for block in blocks(text) if block.kind == "comment"}
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in comments)


def _end_of_run(every: list[Block], line: int) -> int:
    """Where the block with this line ends, with any list, formula or code that touches it."""
    stop = line
    for block in every:
        if block.start <= stop < block.stop and not block.words:
            stop = block.stop
    return stop


def _read_comment(state: StateBlock, line: int, last_line: int, only_looking: bool) -> bool:
    """A rule for markdown-it, which reads a line that is one `<!-- comment -->`."""
    text = state.src[state.bMarks[line] : state.eMarks[line]].rstrip()
    if not (text.startswith("<!--") and text.endswith("-->")):
        return False
    if not only_looking:
        token = state.push("comment", "", 0)
        token.content = text.removeprefix("<!--").removesuffix("-->").strip()
        token.map = [line, line + 1]
        state.line = line + 1
    return True
