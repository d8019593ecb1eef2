"""The checks that need only an assignment's files: its stubs, what students get, and its equivalent mutants."""

from __future__ import annotations

from collections.abc import Iterator

from autograder.build import leaks, student
from autograder.course.config import Settings, Text, read_toml
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.verify.findings import Audit, Finding

EQUIVALENTS_FILE = "equivalents.toml"


class Equivalent(Settings):
    """Mutants of one function that change nothing which its contract promises."""

    function: Text
    mutants: list[Text]
    reason: Text


class Equivalents(Settings):
    equivalent: list[Equivalent] = []


def drift(assignment: Assignment) -> Iterator[str]:
    path = assignment.public / assignment.manifest.filename
    if not path.exists() or path.read_text(encoding="utf-8-sig") != assignment.solution.stubs():
        yield f"{path} is not the stubs of the solution. Run `gradework sync`."


def student_zip_problems(assignment: Assignment) -> Iterator[str]:
    """What would stop a build from making the student zip."""
    try:
        student.check_sources(assignment)
        tree = student.wrapper(assignment.course, [assignment]) | student.assignment_files(assignment)
        yield from leaks.leaks(assignment, tree)
        leaks.require_no_copies([assignment], {f"{assignment.name}-student.zip": tree}, assignment.course.config.seed)
    except GradeworkError as error:
        yield str(error)


def mutant_findings(assignment: Assignment, audits: list[Audit]) -> Iterator[Finding]:
    """Unexplained survivors and stale entries. A helper's mutant is dead once any question kills it."""
    path = assignment.private / EQUIVALENTS_FILE
    listed = set[tuple[str, str]]()
    if path.exists():
        for entry in read_toml(path, Equivalents).equivalent:
            listed |= {(entry.function, line) for line in entry.mutants}
    alive = survivors(audits)
    undecided = _undecided(assignment, audits)
    for function, line in sorted(alive - listed):
        if function not in undecided:
            yield Finding(f"{function}: a mutant survives the hidden tests: {line}")
    for function, line in sorted(listed - alive):
        if function not in undecided:
            yield Finding(f"{path}: stale entry, no surviving mutant of {function} reads: {line}", is_advice=True)


def survivors(audits: list[Audit]) -> set[tuple[str, str]]:
    """The function and the changed line of each mutant that no question killed."""
    alive = set[tuple[str, str]]()
    dead = set[tuple[str, str]]()
    for audit in audits:
        survived = {(function, line) for function, line in audit.survivors}
        killed = {(function, line) for function, line in audit.killed}
        alive |= survived
        dead |= killed - survived  # Two mutants of one function can read alike.
    return alive - dead


def _undecided(assignment: Assignment, audits: list[Audit]) -> set[str]:
    """The functions whose mutants a question that was not audited might kill."""
    audited = {audit.question for audit in audits}
    found = set[str]()
    for question in assignment.config.questions:
        if question.name not in audited:
            found |= assignment.solution.uses(question.name)
    return found - audited
