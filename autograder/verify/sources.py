"""The checks that need only an assignment's files: drift, leaks, and the list of equivalent mutants."""

from __future__ import annotations

import re
from collections.abc import Iterator

from autograder.course.config import Table, Text, read_toml
from autograder.course.course import Assignment
from autograder.files import Tree
from autograder.verify.findings import Audit

EQUIVALENTS_FILE = "equivalents.toml"
TELLING_LENGTH = 20  # A shorter line, not counting spaces, could stand in any program.


class Equivalent(Table):
    function: Text
    mutants: list[Text]
    reason: Text


class Equivalents(Table):
    equivalent: list[Equivalent] = []


def drift(assignment: Assignment) -> Iterator[str]:
    path = assignment.public / assignment.manifest.filename
    if not path.exists() or path.read_text(encoding="utf-8-sig") != assignment.solution.stubs():
        yield f"{path} is not the stubs of the solution. Run `gradework sync`."


def leaks(assignment: Assignment, tree: Tree) -> Iterator[str]:
    """Where the files in `tree` hold a line of this assignment's answers."""
    solution = assignment.solution
    lines = {
        _squeezed(code): code.strip()
        for region in solution.secret_regions(assignment.given)
        for line in solution.lines[region.begin : region.end - 1]
        if len(_squeezed(code := line.partition("#")[0])) >= TELLING_LENGTH and re.search(r"[=(\[@]", code)
    }
    given = _squeezed(solution.stubs(assignment.given)) if assignment.given else ""
    for name, content in tree.items():
        text = _squeezed(content.decode(errors="ignore"))
        for squeezed, line in lines.items():
            if squeezed in text and squeezed not in given:
                yield f"{name} holds a line of the answers of {assignment.name}: {line}"


def mutant_problems(assignment: Assignment, audits: list[Audit]) -> Iterator[str]:
    """Unexplained survivors and stale entries. A helper's mutant is dead once any question kills it."""
    path = assignment.private / EQUIVALENTS_FILE
    entries = read_toml(path, Equivalents).equivalent if path.exists() else []
    listed = {(entry.function, line) for entry in entries for line in entry.mutants}
    alive = survivors(audits)
    solution, audited = assignment.solution, {audit.question for audit in audits}
    unaudited = [question.name for question in assignment.config.questions if question.name not in audited]
    undecided = {used for name in unaudited for used in solution.uses(name)} - audited
    for function, line in sorted(alive - listed):
        if function not in undecided:
            yield f"{function}: a mutant survives the hidden tests: {line}"
    for function, line in sorted(listed - alive):
        if function not in undecided:
            yield f"{path}: stale entry, no surviving mutant of {function} reads: {line}"


def survivors(audits: list[Audit]) -> set[tuple[str, str]]:
    alive = {(function, line) for audit in audits for function, line in audit.survivors}
    for audit in audits:
        alive -= {(function, line) for function, line in audit.killed if [function, line] not in audit.survivors}
    return alive


def _squeezed(text: str) -> str:
    return "".join(text.split())
