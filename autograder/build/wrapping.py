"""Breaks the lines of docstrings and signatures that are too long for a notebook's cell, which does not wrap them."""

from __future__ import annotations

import ast
import re
import textwrap

from hwkit.core.loading.names import Definition, Function

WIDTH = 88  # What JupyterLab shows of a line in a window of 1280 px, beside its list of files.
FULL = 100  # A line that would have passed this with the next word was broken for its length alone.
ITEM = re.compile(r"[-*] |\d+\. |\*{0,2}\w+(, \w+)*: ")  # Opens a list's item, or an argument's description.
CODE = re.compile(r"``.{1,50}?``|\([^()]{1,24}\)")  # Such as a shape, which is kept on one line.
GLUE = "\0"


def narrowed(source: str) -> str:
    """The same code, and the same words in its docstrings."""
    lines = source.split("\n")
    changes: dict[int, tuple[int, list[str]]] = {}  # By the first line that is replaced: where to stop, and with what.
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Module | Definition) and ast.get_docstring(node) is not None:
            text = node.body[0]
            start = text.lineno - 1
            stop = text.end_lineno or text.lineno
            if not lines[start][: text.col_offset].strip():
                changes[start] = (stop, _docstring(lines[start:stop]))
        if isinstance(node, Function) and node.body[0].lineno > node.lineno:
            start = node.lineno - 1
            stop = node.body[0].lineno - 1
            changes[start] = (stop, _signature(lines[start:stop]))
    for start, (stop, new) in sorted(changes.items(), reverse=True):
        lines[start:stop] = new
    return "\n".join(lines)


def _docstring(lines: list[str]) -> list[str]:
    paragraphs: list[list[str]] = []
    for line in lines:
        if paragraphs and _goes_on(paragraphs[-1], line):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    wrapped = []
    for paragraph in paragraphs:
        is_too_long = any(len(line) > WIDTH for line in paragraph)
        wrapped += _refilled(paragraph, margin=_indent(lines[0])) if is_too_long else paragraph
    return wrapped


def _goes_on(paragraph: list[str], line: str) -> bool:
    """Whether a line continues the sentence or the paragraph above it."""
    words = line.split()
    last = paragraph[-1]
    if not words or words == ['"""'] or _is_laid_out(line) or _is_laid_out(last):
        return False
    if len(last) + 1 + len(words[0]) <= FULL or _indent(line) < _indent(last):
        return False
    return _indent(line) > _indent(paragraph[0]) or not ITEM.match(line.strip())


def _is_laid_out(line: str) -> bool:
    """Whether it is a row of a table or of aligned formulas, or an example."""
    return "  " in line.strip() or line.strip().startswith(">>>")


def _refilled(paragraph: list[str], margin: int) -> list[str]:
    first = _indent(paragraph[0])
    rest = first
    if len(paragraph) > 1:
        rest = _indent(paragraph[1])
    elif first > margin or paragraph[0].strip().startswith(("- ", "* ")):
        rest = first + 4
    text = " ".join(line.strip() for line in paragraph)
    text = CODE.sub(lambda code: code[0].replace(" ", GLUE), text)
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=" " * first,
        subsequent_indent=" " * rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(GLUE, " ") for line in lines]


def _signature(lines: list[str]) -> list[str]:
    """A `def`'s heading, with its parameters on lines of their own if it is too long."""
    text = "\n".join(lines)
    if all(len(line) <= WIDTH for line in lines) or "#" in text:
        return lines
    node = ast.parse(f"{text.strip()} pass").body[0]
    assert isinstance(node, Function)
    arguments = node.args
    if arguments.vararg or arguments.kwarg or arguments.posonlyargs:
        return lines
    heading = text.strip()
    defaults: list[ast.expr | None] = [None for _ in arguments.args[len(arguments.defaults) :]]
    defaults += [*arguments.defaults, *arguments.kw_defaults]
    parameters = []
    for argument, default in zip([*arguments.args, *arguments.kwonlyargs], defaults, strict=True):
        if arguments.kwonlyargs[:1] == [argument]:
            parameters.append("*")
        parameter = ast.get_source_segment(heading, argument) or ""
        if default:
            parameter += f" = {ast.get_source_segment(heading, default)}"
        parameters.append(parameter)
    margin = " " * _indent(lines[0])
    inside = [f"{margin}    {', '.join(parameters)}"]
    if len(inside[0]) > WIDTH:
        inside = [f"{margin}    {parameter}," for parameter in parameters]
    returns = f" -> {ast.get_source_segment(heading, node.returns)}" if node.returns else ""
    return [f"{margin}{heading.partition('(')[0]}(", *inside, f"{margin}){returns}:"]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
