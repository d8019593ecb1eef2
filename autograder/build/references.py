"""Makes a handout follow its course: which text is shown, and the numbers and paths in it."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.build import clauses, markdown, stretches
from autograder.build.clauses import ELSEWHERE, WHOLE, Words
from autograder.build.stretches import NEEDS, PRIMER, Section, Stretch
from autograder.course import numbers
from autograder.course.config import Config, read_toml
from autograder.course.course import CONFIG_FILE, Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import write_whole

EXPERIMENT_FILE = "experiment.py"
COMMAND = re.compile(r"(?<=`python )(\w+)(?=/experiment\.py)")


class Neighbours:
    """What the other assignments of a course teach, as seen from the one called `name`."""

    def __init__(self, course: Course, name: str) -> None:
        self._course = course
        self._name = name

    def teacher(self, term: str) -> str:
        """The nearest assignment that makes `earlier(x)` or `later(x)` true. Nothing if none does, or for a name."""
        match = ELSEWHERE.fullmatch(term)
        if not match:
            return ""
        in_order = sorted([*self._taught, self._name], key=numbers.place)
        here = in_order.index(self._name)
        others = reversed(in_order[:here]) if match[1] == "earlier" else in_order[here + 1 :]
        return next((other for other in others if match[2] in self._taught[other]), "")

    @functools.cached_property
    def _taught(self) -> dict[str, set[str]]:
        """The graded questions and the primers of each. One that cannot be read yet cannot be handed out either."""
        taught = {}
        for name in self._course.names:
            folder = self._course.root / "assignments" / name
            if name != self._name:
                with suppress(GradeworkError, OSError, UnicodeDecodeError):
                    graded = [question.name for question in read_toml(folder / CONFIG_FILE, Config).graded]
                    taught[name] = {*graded, *PRIMER.findall(read(folder / "README.md"))}
        return taught


class Facts:
    """Decides the clauses of one assignment's handout."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.neighbours = Neighbours(assignment.course, assignment.name)
        self._true = {*assignment.manifest.names, *functions_of(assignment.public / EXPERIMENT_FILE)}

    def decide(self, term: str) -> bool:
        if term == WHOLE:
            return not (self.assignment.given or self.unknown)
        return term in self._true or bool(self.neighbours.teacher(term))

    @functools.cached_property
    def unknown(self) -> list[tuple[int, str]]:
        """The handout's terms that name nothing, as that of a question which was cut, each with its line."""
        stated = []
        for section in stretches.divide(read(self.assignment.public / "README.md")):
            for stretch in section.stretches:
                if not stretch.region:
                    stated.append((stretch.line - 1, stretch.clause))
                    stated += [(choice.line, choice.clause) for choice in clauses.choices(stretch.parts)]
        known = {*self._true, *self.assignment.given, WHOLE}
        terms = [(line, term) for line, clause in stated for term in clauses.terms(clause)]
        return [(line, term) for line, term in terms if term not in known and not ELSEWHERE.fullmatch(term)]

    def is_shown(self, stretch: Stretch) -> bool:
        """A written question always is: it has points, and a class may have answered it already."""
        return bool(clauses.value(stretch.clause, self.decide) or markdown.written_questions(stretch.text))

    def words(self, stretch: Stretch) -> Iterator[tuple[Words, str]]:
        """What a stretch shows, each part with the assignment that its "homework N" means, if a clause says."""
        for words, under in clauses.chosen(stretch.parts, self.decide, [stretch.clause]):
            teachers = [self.neighbours.teacher(term) for clause in under for term in clauses.terms(clause)]
            yield words, next(filter(None, teachers), "")

    def text(self, stretch: Stretch) -> str:
        text = ""
        for words, teacher in self.words(stretch):
            text += numbers.pointing_at(teacher, words.text) if teacher else words.text
        return NEEDS.sub("", PRIMER.sub("", text))


def for_students(assignment: Assignment, text: str) -> str:
    """A handout with what applies in this course, and none of the markers that say so."""
    if not assignment.config.divided:
        return text
    facts = Facts(assignment)
    return "".join(_section(section, facts) for section in stretches.divide(text)).rstrip("\n") + "\n"


def rubric(assignment: Assignment, text: str) -> str:
    """The same for a rubric, which has only `if` markers."""
    if not assignment.config.divided:
        return text
    with stretches.reading(assignment.private / "rubric.md"):
        return Facts(assignment).text(Stretch(0, clauses.ALWAYS, text=text))


def prerequisites(assignment: Assignment) -> str:
    """The same for the prerequisites."""
    text = assignment.config.prerequisites
    if not assignment.config.divided:
        return text
    return Facts(assignment).text(Stretch(0, clauses.ALWAYS, text=text)).strip()


def check_markers(assignment: Assignment, text: str) -> None:
    """Stop at a marker of the handout, or of the prerequisites, that cannot be read."""
    if not assignment.config.divided:
        return
    try:
        clauses.parse(assignment.config.prerequisites)
    except clauses.BadMarker as error:
        raise GradeworkError(f"{assignment.config_file}: prerequisites: {error}.") from None
    with stretches.reading(assignment.public / "README.md"):
        for section in stretches.divide(text):
            for stretch in section.stretches:
                if not stretch.region:
                    clauses.parse(stretch.text, stretch.line)


def renamed(assignment: Assignment, text: str) -> str:
    """A handout with the assignment's own number in its title, and its own folder in the experiment's command."""
    others = assignment.course.names

    def folder(match: re.Match[str]) -> str:
        is_there = match[0] in others or (assignment.public / match[0]).is_dir()
        is_own = not is_there and (assignment.public / EXPERIMENT_FILE).is_file()
        return assignment.name if is_own else match[0]

    return COMMAND.sub(folder, numbers.retitled(assignment.name, text))


def retitle(assignment: Assignment) -> Iterator[Path]:
    """Put the assignment's number on the first line of its code and its rubric, and yield the files that changed."""
    for path in [*assignment.public.glob("*.py"), *assignment.private.glob("*.py"), *assignment.private.glob("*.md")]:
        before = path.read_bytes().decode(errors="surrogateescape")
        after = numbers.retitled(assignment.name, before)
        if after != before:
            write_whole(path, after.encode(errors="surrogateescape"))
            yield path


def functions_of(script: Path) -> list[str]:
    if not script.is_file():
        return []
    try:
        body = ast.parse(script.read_bytes()).body
    except SyntaxError as error:
        raise GradeworkError(f"{script} does not load: {error}") from None
    return [node.name for node in body if isinstance(node, ast.FunctionDef)]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _section(section: Section, facts: Facts) -> str:
    body = ""
    for stretch in section.stretches:
        if facts.is_shown(stretch):
            body = joined(body, facts.text(stretch))
    if not body.strip():
        return ""
    return joined(section.heading, body).rstrip("\n") + "\n\n"


def joined(before: str, after: str) -> str:
    """Two stretches, with no more than one blank line where they meet."""
    if before.endswith("\n\n") or after.startswith("\n\n"):
        return before.rstrip("\n") + "\n\n" + after.lstrip("\n")
    return before + after
