"""An assignment as a notebook, made from its handout and its stubs."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import nbformat
from nbformat import v4

from autograder.build import markdown
from autograder.build.page import data_uri
from autograder.build.wrapping import narrowed
from autograder.course.course import Assignment
from autograder.templating import render
from hwkit.core.loading import names
from hwkit.core.loading.statements import CONTINUED
from hwkit.core.loading.written import PROMPT
from hwkit.core.written.handed_out import GIVEN, IN_PARTS, IN_THE_CLASS, IN_THE_NOTEBOOK, LAST, RESTART

GIVEN_CELL = ""  # Its key among the code cells, which otherwise go by the name that they define.


def notebook(assignment: Assignment, handout: str) -> str:
    """The text of the notebook. `handout` is the Markdown that `handout.render` words for one."""
    cells = [cell for cell in _cells(assignment, handout) if cell.source.strip()]
    for number, cell in enumerate(cells, 1):
        cell.id = f"cell-{number}"
        cell.source = cell.source.strip("\n")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    made = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    nbformat.validate(made)
    return f"{nbformat.writes(made)}\n"


def _cells(assignment: Assignment, handout: str) -> Iterator[Any]:
    code = _code(assignment)
    opening, *stretches = _stretches(handout)
    yield _text_cell(assignment, opening)
    first = render("first_cell.py.txt", name=assignment.name, module=assignment.manifest.module)
    yield v4.new_code_cell(first, metadata={"jupyter": {"source_hidden": True}})
    yield v4.new_markdown_cell(f"{GIVEN}\n\n{RESTART}")
    yield v4.new_code_cell(code.pop(GIVEN_CELL))
    experiment = re.compile(rf"`python {re.escape(assignment.name)}/experiment\.py ?([^`]*)`")
    for stretch in stretches:
        if markdown.written_questions(stretch):
            yield from _written_cells(assignment, stretch)
            continue
        yield _text_cell(assignment, experiment.sub(_experiment_call, stretch))
        question = _question_of(markdown.blocks(stretch)[0])
        if question:
            yield from _answer_cells(question, code)
        if question in assignment.manifest.names:
            yield v4.new_code_cell(f'hwkit.check("{question}")')
        if "" in experiment.findall(stretch):
            yield v4.new_code_cell("hwkit.experiment()")
    yield v4.new_markdown_cell(LAST)
    yield v4.new_code_cell("hwkit.submit()")


def _answer_cells(question: str, code: dict[str, str]) -> Iterator[Any]:
    """The cells in which a question is answered. They are taken out of `code`."""
    holder = question.partition(".")[0]
    if holder in code:
        yield v4.new_code_cell(code.pop(holder))
        if question in code:
            yield v4.new_markdown_cell(IN_PARTS.format(holder))
    elif question not in code:
        yield v4.new_markdown_cell(IN_THE_CLASS.format(holder))
    if question in code:
        yield v4.new_code_cell(code.pop(question))


def _stretches(handout: str) -> list[str]:
    """The handout, cut before each `##` heading and each question. The first stretch is what stands above them."""
    lines = handout.split("\n")
    cuts = [block.start for block in markdown.blocks(handout) if block.kind == "h2" or _question_of(block)]
    return ["\n".join(lines[start:stop]) for start, stop in itertools.pairwise([0, *cuts, len(lines)])]


def _question_of(block: markdown.Block) -> str:
    """The question whose region this block opens, if it opens one."""
    if block.kind == "comment" and block.words.startswith("question "):
        name = block.words.removeprefix("question ")
        if all(part.isidentifier() for part in name.split(".")):
            return name
    return ""


def _experiment_call(command: re.Match[str]) -> str:
    options = command[1]
    return f"`hwkit.experiment({options!r})`" if options else "`hwkit.experiment()`"


def _code(assignment: Assignment) -> dict[str, str]:
    """The stubs, shared out among the code cells. Given code that needs an answer to load follows that answer."""
    holders = [question.name.partition(".")[0] for question in assignment.config.questions]
    cells = dict.fromkeys([GIVEN_CELL, *holders], "")
    order = list(cells)
    cell_of = {holder: holder for holder in holders}
    stubs = narrowed(assignment.stubs)
    lines = stubs.split("\n")
    start = 0
    for statement in ast.parse(stubs).body:
        if isinstance(statement, names.Definition) and statement.name in holders:
            cell = statement.name
        else:
            needed = [cell_of[name] for name in _needed_to_load(assignment, statement) if name in cell_of]
            cell = max(needed, key=order.index, default=GIVEN_CELL)
        for name in names.bound(statement):
            cell_of[name] = cell
        stop = statement.end_lineno or start
        kept = list(range(start, stop))
        for question, method in _methods_apart(assignment, statement).items():
            first = min([method.lineno, *(node.lineno for node in method.decorator_list)]) - 1
            own = range(first, method.end_lineno or first)
            heading = [f"@{CONTINUED}", f"class {question.partition('.')[0]}:"]
            cells[question] = "\n".join([*heading, *lines[own.start : own.stop]])
            blank_above = [] if lines[first - 1].strip() else [first - 1]
            kept = [index for index in kept if index not in [*blank_above, *own]]
        cells[cell] += "".join(f"{lines[index]}\n" for index in kept)
        start = stop
    return cells


def _methods_apart(assignment: Assignment, statement: ast.stmt) -> dict[str, ast.FunctionDef]:
    """The methods of a class that get a cell of their own, by their question.

    A method stays if the class needs it as it is made, as a decorator may, or the line `__radd__ = __add__`.
    """
    if not isinstance(statement, ast.ClassDef) or statement.decorator_list:
        return {}
    needed = names.used_on_load(statement)
    methods = {}
    for node in statement.body:
        if isinstance(node, ast.FunctionDef) and node.name not in needed:
            question = f"{statement.name}.{node.name}"
            if question in assignment.manifest.names:
                methods[question] = node
    return methods if len(methods) < len(statement.body) else {}


def _needed_to_load(assignment: Assignment, statement: ast.stmt) -> set[str]:
    """The names that a statement evaluates and, as it may call them, what the given functions among them use."""
    needed = names.used_on_load(statement)
    for name in needed.intersection(assignment.manifest.given):
        if isinstance(assignment.solution.nodes[name], ast.FunctionDef):
            needed |= assignment.solution.uses(name)
    return needed


def _written_cells(assignment: Assignment, stretch: str) -> Iterator[Any]:
    lines = stretch.split("\n")
    for _, place in reversed(markdown.written_places(stretch)):
        del lines[place.start : place.stop]
    introduction = re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
    introduction = introduction.replace("in `answers.md`", IN_THE_NOTEBOOK)
    yield _text_cell(assignment, introduction)
    for question in markdown.written_questions(stretch).values():
        yield _text_cell(assignment, f"{question.strip()}\n\n{PROMPT}")


def _text_cell(assignment: Assignment, text: str) -> Any:
    """A Markdown cell with its figures inside, since on Colab no file lies beside the notebook."""
    text = markdown.without_comments(text)
    for figure in markdown.figures(text):
        path = assignment.public / figure
        if not path.is_file():
            continue  # The page reports it.
        # A token does not know its column, so the path is found in each form that Markdown allows.
        for written in (figure, quote(figure), f"<{figure}>"):
            text = text.replace(f"]({written}", f"]({data_uri(path)}")
    return v4.new_markdown_cell(text)
