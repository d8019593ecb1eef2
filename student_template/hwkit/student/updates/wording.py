"""What an assignment says, as sentences under headings, and a readable account of how two wordings differ."""

from __future__ import annotations

import ast
import difflib
import json
import re
import textwrap
from collections.abc import Iterable
from typing import Any

Wording = dict[str, list[str]]  # The sentences under each heading.

CONTRACT = "The docstring of "
WRITTEN = "Written question "
HANDOUT = "The handout"
ANSWER_PROMPT = "*Your answer:*"
VERSION = re.compile(r"^Version (\S+)\. ", re.MULTILINE)
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
FIGURE = re.compile(r"!\[([^\]]*)\]\([^)]*\)")
QUESTION = re.compile(r"\*\*(W\d+)\.\*\*")
BLOCK_START = re.compile(r"\n\s*\n|\n(?=\s*(?:[-|] |\d+\. |#+ |\*\*W\d))")
BULLET = re.compile(r"^(-|\d+\.) ")
SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z`*$])")
WIDTH = 100


def of_markdown(text: str) -> Wording:
    """The wording of a handout."""
    text = FIGURE.sub(r"(Figure: \1)", COMMENT.sub("", text))
    wording: Wording = {}
    section = HANDOUT
    for block in BLOCK_START.split(VERSION.sub("", text)):
        block = BULLET.sub("", block.strip())
        if block.startswith("##"):
            title, _, block = block.partition("\n")
            section = f'{HANDOUT}, under "{title.lstrip("# ")}"'
        heading = section
        question = QUESTION.match(block)
        if question:
            heading = WRITTEN + question[1]
            block = block[question.end() :]
        wording.setdefault(heading, []).extend(_sentences(block))
    return wording


def of_code(sources: Iterable[str]) -> Wording:
    """The signatures and docstrings in some pieces of Python. The first definition that has a docstring counts."""
    wording: Wording = {}
    for source in sources:
        try:
            _add_contracts(ast.parse(source).body, "", wording)
        except (SyntaxError, ValueError):
            continue  # The student is in the middle of this one.
    return wording


def of_notebook(text: str) -> tuple[str, Wording]:
    """A notebook's version and wording, without its written answers. Raises ValueError if it is no notebook."""
    markdown = []
    code = []
    for cell in _cells(text):
        source = "".join(cell.get("source", ""))
        if cell.get("cell_type") == "markdown":
            markdown.append(source.partition(ANSWER_PROMPT)[0])
        else:
            code.append(source)
    handout = "\n\n".join(markdown)
    return version_in(handout), of_markdown(handout) | of_code(code)


def version_in(handout: str) -> str:
    """The version that a handout states, or nothing."""
    stated = VERSION.search(handout)
    return stated[1] if stated else ""


def differences(before: Wording, now: Wording, is_students: bool = False) -> list[str]:
    """Lines that tell what changed, the contracts first.

    If `before` is the student's own copy, a sentence that only stands there may be a note of theirs, and is left out.
    """
    lines = []
    for heading in sorted(now | before, key=_rank):
        added = _only_in(now, before, heading)
        gone = _only_in(before, now, heading)
        changes = []
        for sentence in added:
            earlier = difflib.get_close_matches(sentence, gone, n=1, cutoff=0.5)
            if earlier:
                gone.remove(earlier[0])
                changes += [_line("Was", earlier[0]), _line("Now", sentence)]
            else:
                changes.append(_line("New", sentence))
        if not is_students:
            changes += [_line("Cut", sentence) for sentence in gone]
        if changes:
            lines += ["", f"{heading}:", *changes]
    return lines


def _cells(text: str) -> list[Any]:
    notebook = json.loads(text)
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise ValueError("not a notebook")
    return cells


def _add_contracts(statements: list[ast.stmt], owner: str, wording: Wording) -> None:
    for node in statements:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef):
            continue
        name = owner + node.name
        docstring = ast.get_docstring(node)
        if docstring:
            sentences = []
            if isinstance(node, ast.FunctionDef):
                sentences.append(f"def {node.name}({ast.unparse(node.args)})")
            # A notebook breaks the lines elsewhere, so only a sentence's end parts two.
            wording.setdefault(CONTRACT + name, sentences + _sentences(docstring, re.compile(r"(?<=[.?!])\s+")))
        if isinstance(node, ast.ClassDef):
            _add_contracts(node.body, f"{name}.", wording)


def _sentences(text: str, end: re.Pattern[str] = SENTENCE_END) -> list[str]:
    flat = " ".join(text.split())
    return [sentence for sentence in end.split(flat) if sentence]


def _only_in(one: Wording, other: Wording, heading: str) -> list[str]:
    """The sentences under a heading that the other wording lacks. In the handout, one that has moved is no news."""
    known = set(other.get(heading, []))
    if heading.startswith(HANDOUT):
        for sentences in other.values():
            known.update(sentences)
    return [sentence for sentence in one.get(heading, []) if sentence not in known]


def _rank(heading: str) -> int:
    if heading.startswith(CONTRACT):
        return 0
    if heading.startswith(WRITTEN):
        return 1
    return 2


def _line(label: str, sentence: str) -> str:
    return textwrap.fill(sentence, WIDTH, initial_indent=f"  {label}: ", subsequent_indent=" " * 7)
