"""The one rule for which of a student's files is the work, on their own computer and on the grader."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from hwkit.core.loading import notebook, source
from hwkit.core.loading.entries import Entry, Refused
from hwkit.core.loading.names import Definition
from hwkit.core.loading.needs import reachable
from hwkit.core.loading.splitter import DEFINITION
from hwkit.core.loading.starter import untouched
from hwkit.core.loading.statements import Statement
from hwkit.core.model.manifest import STAND_INS, Manifest

MAX_SOURCE_BYTES = 2**20
MAX_NOTEBOOK_BYTES = 100 * 2**20
MAX_CANDIDATES = 30
MAX_LISTED = 8
# What browsers, file managers and Canvas add to a name: " (1)", "-2", " copy", " - Copy", "-Copy1", a UUID.
COPY_SUFFIX = r"(?:[ _-]*(?:\(\d+\)|\d+|copy|[0-9a-f]{8}-[0-9a-f-]{27}))*"
CODE_SUFFIX = r"(?:\.py|\.ipynb)+(?:\.txt|\.json)?"


class Tie(Refused):
    """Several files could each be the work."""

    def __init__(self, rivals: list[Candidate]) -> None:
        paths = listed([rival.entry for rival in rivals])
        super().__init__(f"Found different files that could each be your answers: {paths}.")
        self.rivals = rivals


@dataclass(frozen=True, eq=False)
class Candidate:
    """A file that may be the work."""

    entry: Entry
    document: notebook.Document
    manifest: Manifest

    @property
    def rank(self) -> tuple[bool, int]:
        return rank(self.entry, self.manifest)

    @cached_property
    def statements(self) -> list[Statement]:
        return source.split(self.document.text, self.manifest.filename, self.document.cells)

    @cached_property
    def answers(self) -> set[str]:
        """The questions that it has started."""
        started = set[str]()
        for statement in self.statements:
            if not statement.package:
                started |= statement.started - untouched(statement.node, self.manifest)
        answers = set[str]()
        for question in self.manifest.questions:
            if question.name in started or (question.is_class and self._fills(question.name, started)):
                answers.add(question.name)
        return answers

    @cached_property
    def code(self) -> set[str]:
        """What its answers are made of, without comments, docstrings and layout."""
        holders = [name.partition(".")[0] for name in self.answers]
        needed = reachable(self.statements, holders)
        last_definitions = dict[frozenset[str], str]()
        others = set[str]()
        for statement in self.statements:
            if not statement.binds & needed or not statement.started:
                continue
            if statement.is_definition:
                last_definitions[statement.binds] = _essence(statement)
            else:
                others.add(_essence(statement))
        return others.union(last_definitions.values())

    def _fills(self, name: str, started: set[str]) -> bool:
        """Whether a class that is one question has a method that was not handed out."""
        written = started.difference(self.manifest.given)
        return any(method.startswith(f"{name}.") for method in written)

    def imports(self, other: Candidate) -> bool:
        """Whether it imports the other file as a helper."""
        path = other.entry.path
        if other is self or path.suffix != ".py" or path.name == self.manifest.filename:
            return False
        if not path.is_relative_to(self.entry.path.parent):
            return False
        import_line = rf"^\s*(from|import)\s.*\b{re.escape(path.stem)}\b"
        return bool(re.search(import_line, self.document.text, re.MULTILINE))


@dataclass(frozen=True)
class Choice:
    """The candidate that is the work, and why each other one is not."""

    work: Candidate
    reasons: dict[Candidate, str]
    redundant: set[Candidate]  # Those that hold no answer which another file lacks.


def is_named(name: str, manifest: Manifest) -> bool:
    """Whether `name` is the answer file's, give or take what is added to a copy."""
    if len(name) >= len(manifest.module) + 60:
        return False
    a_copy = f"(?:copy[ _]of[ _])*{manifest.module}(?>{COPY_SUFFIX}){CODE_SUFFIX}"
    with_uuid = rf"{manifest.module}-[0-9a-f-]{{36}}\.(py|ipynb)"
    return bool(re.fullmatch(f"{a_copy}|{with_uuid}", name, re.IGNORECASE))


def rank(entry: Entry, manifest: Manifest) -> tuple[bool, int]:
    """A key to sort by: the assignment's own name comes first, and then a file that lies in fewer archives."""
    return not is_named(entry.path.name, manifest), entry.depth


def read(entry: Entry, manifest: Manifest) -> notebook.Document:
    """The code in a file. Raises Refused or source.Unreadable."""
    name = entry.path.name
    if entry.size > MAX_NOTEBOOK_BYTES:
        raise Refused(f"{name} is too large: the limit is 1 MB of code, and 100 MB for a notebook with its outputs.")
    data = entry.read()

    def is_answer_file(target: str) -> bool:
        return is_named(target, manifest)

    claims_to_be_notebook = name.lower().endswith(".ipynb") and data.lstrip()[:1] in (b"{", b"")
    if claims_to_be_notebook or notebook.looks_like_one(data):
        document = notebook.read(data, name, is_answer_file)
        if len(document.text) <= MAX_SOURCE_BYTES:
            return document
    elif len(data) <= MAX_SOURCE_BYTES:
        return notebook.read_script(source.decode(data, name), is_answer_file)
    raise Refused(f"{name} is too large: the limit is 1 MB of code.")


def gather(entries: list[Entry], manifest: Manifest) -> tuple[list[Candidate], dict[Entry, str]]:
    """The files with the assignment's name or over a third of its functions; and why others could not be read."""
    found = list[Candidate]()
    unread = dict[Entry, str]()
    for entry in entries:
        name = entry.path.name
        if STAND_INS.fullmatch(name) or not re.search(f"{CODE_SUFFIX}$", name, re.IGNORECASE):
            continue
        named = is_named(name, manifest)
        try:
            document = read(entry, manifest)
        except (Refused, source.Unreadable) as reason:
            if named or entry.path.suffix.lower() == ".ipynb" or len(entries) == 1:
                unread[entry] = str(reason)
            continue
        if named or _defines_enough(document, manifest):
            found.append(Candidate(entry, document, manifest))
        if len(found) > MAX_CANDIDATES:
            raise Refused(f"Found more than {MAX_CANDIDATES} files that could each be your answers.")
    return found, unread


def has_far_fewer(count: int, most: int) -> bool:
    """Whether work with `count` answers is only a fragment beside work with `most`."""
    return 2 * count <= most


def choose(candidates: list[Candidate]) -> Choice:
    """Raises Tie if no rule tells two of them apart."""
    candidates = sorted(candidates, key=_preference)
    if len(candidates) == 1:
        return Choice(candidates[0], reasons={}, redundant=set())
    rivals = [candidate for candidate in candidates if not _is_helper(candidate, candidates)] or candidates
    answers = {rival: _answers_with_helpers(rival, candidates) for rival in rivals}
    most = max(map(len, answers.values()))

    stubs = [rival for rival in rivals if not answers[rival]]
    if not most:
        del stubs[0]  # One of them has to be graded.
    reasons = dict.fromkeys(stubs, "it holds no answers")
    redundant = set(stubs)
    for rival in rivals:
        if answers[rival] and has_far_fewer(len(answers[rival]), most):
            reasons[rival] = "it holds far fewer answers"

    left = [rival for rival in rivals if rival not in reasons]
    for index, rival in enumerate(left):
        for other in left:
            is_copy = rival.code == other.code and other in left[:index]
            is_part = rival.code < other.code and answers[rival] < answers[other]
            if is_copy or is_part:
                reasons[rival] = f"all its answers are also in {other.entry.path.name[:100]}"
                redundant.add(rival)

    work, *others = [rival for rival in left if rival not in reasons]
    tied = [other for other in others if other.rank == work.rank]
    if tied:
        raise Tie([work, *tied])
    reasons |= dict.fromkeys(others, "its answers differ, and are not graded")
    return Choice(work, reasons, redundant)


def listed(entries: list[Entry]) -> str:
    """Their paths, for a message."""
    paths = ", ".join(str(entry.path)[-120:] for entry in entries[:MAX_LISTED])
    if len(entries) > MAX_LISTED:
        return f"{paths} and {len(entries) - MAX_LISTED} more"
    return paths


def _defines_enough(document: notebook.Document, manifest: Manifest) -> bool:
    defined = set(DEFINITION.findall(document.text)).intersection(manifest.holders)
    if document.cells:
        return bool(defined)
    return 3 * len(defined) > len(manifest.holders)


def _is_helper(candidate: Candidate, candidates: list[Candidate]) -> bool:
    return any(other.imports(candidate) and not candidate.imports(other) for other in candidates)


def _answers_with_helpers(candidate: Candidate, candidates: list[Candidate]) -> set[str]:
    answers = set(candidate.answers)
    for other in candidates:
        if candidate.imports(other):
            answers |= other.answers
    return answers


def _preference(candidate: Candidate) -> tuple[tuple[bool, int], bool, int]:
    path = candidate.entry.path
    return candidate.rank, path.name != candidate.manifest.filename, len(path.parts)


def _essence(statement: Statement) -> str:
    if statement.node is None:
        return statement.text
    if isinstance(statement.node, Definition) and ast.get_docstring(statement.node):
        del statement.node.body[0]
    return ast.dump(statement.node)
