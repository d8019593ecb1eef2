"""Reads what `--from` asks for, and adds what those questions need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from autograder.compose.needs import Needs
from autograder.course import dropping
from autograder.course.course import Assignment, Course
from autograder.errors import GradeworkError
from autograder.judge.job import packaged_course


@dataclass
class Pick:
    """What is taken from one source. `key` tells its names and files from those of the others."""

    source: Assignment
    needs: Needs
    key: str
    graded: set[str] = field(default_factory=set)
    given: set[str] = field(default_factory=set)

    @property
    def questions(self) -> list[str]:
        """The graded and the given, in the source's order."""
        return [name for name in self.needs.questions if name in self.graded or name in self.given]

    @property
    def absent(self) -> set[str]:
        return set(self.needs.questions) - self.graded - self.given


def source(course: Course, wanted: str) -> Assignment:
    """The course's own assignment of that name, or else the package's."""
    packaged = Course(packaged_course())
    if not course.matching(wanted) and packaged.matching(wanted):
        return packaged.assignment(wanted)
    if not course.matching(wanted):
        known = dict.fromkeys([*course.names, *packaged.names])
        raise GradeworkError(f"No assignment is called {wanted}. Choose from: {', '.join(known)}")
    return course.assignment(wanted)


def listed(course: Course, wanted: tuple[str, ...]) -> list[Assignment]:
    """The named sources. If none is named, the course's assignments, or the package's while it has none."""
    if wanted:
        found = [source(course, name) for name in wanted]
        return list({assignment.name: assignment for assignment in found}.values())
    return course.assignments() or Course(packaged_course()).assignments()


def read(course: Course, wanted: Iterable[str]) -> list[Pick]:
    """One pick for each source that is named, as in `hw01:mse_loss,mse_gradient` or `hw06`."""
    picks = dict[str, Pick]()
    for text in wanted:
        short, colon, listed = text.partition(":")
        assignment = source(course, short.strip())
        if assignment.name not in picks:
            module = assignment.config.module
            is_taken = any(pick.key == module for pick in picks.values())
            picks[assignment.name] = Pick(assignment, Needs(assignment), assignment.name if is_taken else module)
        pick = picks[assignment.name]
        asked = [name.strip() for name in listed.split(",") if name.strip()]
        if colon and not asked:
            raise GradeworkError(f"--from {text} names no question. Leave out the colon to take them all.")
        for name in asked or assignment.manifest.names:
            pick.graded |= _questions_called(name, pick)
    return list(picks.values())


def add_prerequisites(course: Course, picks: list[Pick]) -> Iterator[str]:
    """Give what the picked questions need, or ask it too where that would publish a graded answer. Says which."""
    others = _readable(course)
    for pick in picks:
        _require_unpublished(pick, others)
        users = dict[str, str]()
        for question in pick.questions:
            for needed in pick.needs.of(question):
                users.setdefault(needed, question)
        pick.given = users.keys() - pick.graded
        reasons = dict[str, str]()
        while unsafe := {name: why for name in pick.given if (why := _why_secret(name, pick, others))}:
            reasons |= unsafe
            pick.graded.update(unsafe)
            pick.given -= unsafe.keys()
        for name in pick.questions:
            if name in reasons:
                yield f"{users[name]} needs {name}, which is now a question too: its answer {reasons[name]}."
            elif name in pick.given:
                yield f"{users[name]} needs {name}, which students get with its answer."


def repeats(course: Course, picks: list[Pick]) -> Iterator[str]:
    """A sentence for each other assignment that grades some of the picked questions too. A source plainly does."""
    for other in _readable(course):
        if any(pick.source.public == other.public for pick in picks):
            continue
        twice = [name for pick in picks for name in pick.questions if name in pick.graded & set(other.manifest.names)]
        if twice:
            yield f"{other.name} also grades {', '.join(twice)}."


def _questions_called(name: str, pick: Pick) -> set[str]:
    """A class's name stands for all its methods."""
    found = {question for question in pick.needs.questions if name in (question, question.partition(".")[0])}
    if found:
        return found
    assignment = pick.source
    message = f"{assignment.name} has no question {name}. Choose from: {', '.join(pick.needs.questions)}."
    for namesake in Course(packaged_course()).matching(assignment.name.partition("_")[0]):
        if namesake != assignment.name:
            message += f" For the package's assignment, write {namesake} in full."
    raise GradeworkError(message)


def _why_secret(name: str, pick: Pick, others: list[Assignment]) -> str:
    """Why students may not be given this answer, or nothing if they may."""
    solution = pick.source.solution
    public_lines = pick.source.config.public_lines
    for graded in pick.needs.questions:
        if graded in pick.graded and dropping.overlap(solution, name, graded, public_lines):
            return f"would give away a part of {graded}"
    for other in others:
        if name in other.manifest.names:
            return f"is graded in {other.name}"
        for graded in other.manifest.names:
            if graded in pick.needs.questions and dropping.overlap(solution, name, graded, public_lines):
                return f"would give away a part of {graded}, which is graded in {other.name}"
    return ""


def _require_unpublished(pick: Pick, others: list[Assignment]) -> None:
    """Stop at a question whose answer, or a part of it, another assignment of the course hands out."""
    solution = pick.source.solution
    for other in others:
        for given in other.handed_out:
            if given not in pick.needs.questions:
                continue
            for name in pick.questions:
                if name == given or dropping.overlap(solution, given, name, pick.source.config.public_lines):
                    part = "" if name == given else f", which gives away a part of {name}"
                    raise GradeworkError(
                        f"{other.name} hands out the answer to {given}{part}. Leave {name} out, or take "
                        f"`given = true` off {given} in {other.config_file}."
                    )


def _readable(course: Course) -> list[Assignment]:
    """An assignment that cannot be read could grade anything, so it stops the command."""
    try:
        return course.assignments()
    except GradeworkError as error:
        raise GradeworkError(f"{error}\nMend that first: `new --from` has to know what the course grades.") from None
