"""An assignment as a notebook, made from its handout and its stubs."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator

import nbformat
from nbformat import v4

from autograder.build.page import WRITTEN, data_uri
from autograder.course.course import Assignment
from autograder.templating import render
from hwkit.core.loading.written import PROMPT

Cell = tuple[str, str]  # Its kind, and its text.
# A section starts at a heading or a question. A line inside a code block starts nothing.
BREAK = re.compile(r"^```.*?^```|^(?=## |<!-- question )", re.MULTILINE | re.DOTALL)
QUESTION = re.compile(r"<!-- question ([\w.]+) -->")
GIVEN = "## Given code\n\nRun this cell before your answers. It holds the imports, and what is written for you."
IN_THE_CLASS = "Write this method in the cell of the class `{}` above, and run that cell again."
LAST = """\
## Hand in

Save the notebook, and run the cell below. It reads the saved notebook as the grader will: from top to bottom, with \
nothing left over from earlier runs. Then upload the `.ipynb` file."""


def notebook(assignment: Assignment, markdown: str) -> str:
    """`markdown` is the handout, as `handout.render` words it for a notebook."""
    cells = [
        (v4.new_code_cell if kind == "code" else v4.new_markdown_cell)(text.strip("\n"), id=f"cell-{number}")
        for number, (kind, text) in enumerate((cell for cell in _cells(assignment, markdown) if cell[1].strip()), 1)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    made = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    nbformat.validate(made)
    return f"{nbformat.writes(made)}\n"


def _cells(assignment: Assignment, markdown: str) -> Iterator[Cell]:
    given, answers = _code(assignment)
    edges = [0, *(match.start() for match in BREAK.finditer(markdown) if not match[0]), len(markdown)]
    first, *sections = (markdown[start:stop] for start, stop in itertools.pairwise(edges) if stop > start)
    yield "markdown", _text(assignment, first)
    yield "code", render("first_cell.py.txt", name=assignment.name)
    yield "markdown", GIVEN
    yield "code", given
    experiment = re.compile(rf"`python {re.escape(assignment.name)}/experiment\.py ?([^`]*)`")
    for section in sections:
        if WRITTEN.search(section):
            yield from _written(assignment, section)
            continue
        text = experiment.sub(lambda match: f"`hwkit.experiment({repr(match[1]) if match[1] else ''})`", section)
        yield "markdown", _text(assignment, text)
        if asked := QUESTION.match(section):
            holder = asked[1].partition(".")[0]
            yield ("code", answers.pop(holder)) if holder in answers else ("markdown", IN_THE_CLASS.format(holder))
            if asked[1] in assignment.manifest.names:
                yield "code", f'hwkit.check("{asked[1]}")'
        if "" in experiment.findall(section):
            yield "code", "hwkit.experiment()"
    yield "markdown", LAST
    yield "code", "hwkit.submit()"


def _code(assignment: Assignment) -> tuple[str, dict[str, str]]:
    """The given code, and each question's stub. Given code that needs a question to load follows that question."""
    stubs, names = (
        assignment.solution.stubs(assignment.given),
        list(dict.fromkeys(q.name.partition(".")[0] for q in assignment.config.questions)),
    )
    lines, parts = stubs.split("\n"), dict.fromkeys(["", *names], "")
    home, start = dict(zip(names, names, strict=True)), 0
    for node in ast.parse(stubs).body:
        name = getattr(node, "name", "")
        loaded = _evaluated(node)
        used = {x.id for part in loaded for x in ast.walk(part) if isinstance(x, ast.Name)}
        place = name if name in names else max((home.get(x, "") for x in used), key=list(parts).index, default="")
        stored = [x.id for x in ast.walk(node) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]
        home |= dict.fromkeys([name] if name else stored, place)
        parts[place] += "\n".join(lines[start : node.end_lineno]) + "\n"
        start = node.end_lineno or start
    return parts.pop(""), parts


def _evaluated(node: ast.stmt) -> list[ast.AST]:
    """The parts of a statement that run as it loads."""
    if isinstance(node, ast.FunctionDef):
        # The arguments hold their defaults and their annotations.
        signature = [node.args, node.returns] if node.returns else [node.args]
        return [*node.decorator_list, *signature]
    if isinstance(node, ast.ClassDef):
        inside = [part for inner in node.body for part in _evaluated(inner)]
        return [*node.decorator_list, *node.bases, *node.keywords, *inside]
    return [node]


def _written(assignment: Assignment, section: str) -> Iterator[Cell]:
    intro = WRITTEN.sub("", section).replace("in `answers.md`", "here: double-click a question, and write below it")
    yield "markdown", _text(assignment, re.sub(r"\n{3,}", "\n\n", intro))
    for question in WRITTEN.findall(section):
        yield "markdown", f"{_text(assignment, question).strip()}\n\n{PROMPT}"


def _text(assignment: Assignment, markdown: str) -> str:
    """With its figures inside, since on Colab no file lies beside the notebook."""

    def figure(match: re.Match[str]) -> str:
        path = assignment.public / match[1]
        return (
            f"]({data_uri(path)})" if path.suffix in (".png", ".jpg", ".svg", ".gif") and path.is_file() else match[0]
        )

    return re.sub(r"\]\(([^()\s]+)\)", figure, re.sub(r"^<!--.*-->\n?", "", markdown, flags=re.MULTILINE))
