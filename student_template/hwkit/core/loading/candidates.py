"""The one rule for which of a student's files is the work, on their own computer and on the grader."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from hwkit.core.loading import notebook, source
from hwkit.core.loading.entries import Entry, Refused
from hwkit.core.loading.needs import reachable
from hwkit.core.loading.statements import Definition, Statement
from hwkit.core.model.manifest import STAND_INS, Manifest

MAX_SOURCE_BYTES = 2**20
MAX_NOTEBOOK_BYTES = 100 * 2**20
MAX_CANDIDATES = 30
# What browsers, file managers and Canvas add to a name: " (1)", "-2", " copy", " - Copy", "-Copy1", a UUID.
COPY_SUFFIX = r"(?:[ _-]*(?:\(\d+\)|\d+|copy|[0-9a-f]{8}-[0-9a-f-]{27}))*"
CODE_SUFFIX = r"(?:\.py|\.ipynb)+(?:\.txt|\.json)?"
ONLY_STUBS = "it holds no answers"


class Tie(Refused):
    """Several files could each be the work."""

    def __init__(self, rivals: list[Candidate]) -> None:
        super().__init__(f"Found different files that could each be your answers: {names([r.entry for r in rivals])}.")
        self.rivals = rivals


@dataclass(frozen=True, eq=False)
class Candidate:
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
        started = {name for s in self.statements if not s.package for name in s.started}
        return {
            q.name
            for q in self.manifest.questions
            if q.name in started or (q.is_class and self._fills(q.name, started))
        }

    @cached_property
    def code(self) -> set[str]:
        """What its answers are made of, without comments, docstrings and layout."""
        needed, last = (
            reachable(self.statements, [name.partition(".")[0] for name in self.answers]),
            dict[object, str](),
        )
        for statement in self.statements:
            if statement.binds & needed and statement.started:
                last[statement.binds if statement.is_definition else statement] = _essence(statement)
        return set(last.values())

    def _fills(self, name: str, started: set[str]) -> bool:
        """Whether a class that is one question has a method that was not handed out."""
        return any(x.startswith(f"{name}.") and x not in self.manifest.given for x in started)

    def imports(self, other: Candidate) -> bool:
        path, here = other.entry.path, self.entry.path.parent
        if (
            other is self
            or path.suffix != ".py"
            or not path.is_relative_to(here)
            or path.name == self.manifest.filename
        ):
            return False
        return bool(re.search(rf"^\s*(from|import)\s.*\b{re.escape(path.stem)}\b", self.document.text, re.MULTILINE))


def is_named(name: str, manifest: Manifest) -> bool:
    """Whether `name` is the answer file's, give or take what is added to a copy."""
    return len(name) < len(manifest.module) + 60 and bool(
        re.fullmatch(f"(?:copy[ _]of[ _])*{manifest.module}(?>{COPY_SUFFIX}){CODE_SUFFIX}", name, re.IGNORECASE)
        or re.fullmatch(rf"{manifest.module}-[0-9a-f-]{{36}}\.(py|ipynb)", name, re.IGNORECASE)
    )


def rank(entry: Entry, manifest: Manifest) -> tuple[bool, int]:
    """The assignment's own name comes first, and then a file that lies in fewer archives."""
    return not is_named(entry.path.name, manifest), entry.depth


def read(entry: Entry, manifest: Manifest) -> notebook.Document:
    """Raises Refused or source.Unreadable."""
    name = entry.path.name
    if entry.size > MAX_NOTEBOOK_BYTES:
        raise Refused(f"{name} is too large: the limit is 1 MB of code, and 100 MB for a notebook with its outputs.")
    data = entry.read()

    def is_answer_file(target: str) -> bool:
        return is_named(target, manifest)

    if notebook.looks_like_one(data) or (name.lower().endswith(".ipynb") and data.lstrip()[:1] in (b"{", b"")):
        document = notebook.read(data, name, is_answer_file)
        if len(document.text) <= MAX_SOURCE_BYTES:
            return document
    elif len(data) <= MAX_SOURCE_BYTES:
        return notebook.read_script(source.decode(data, name), is_answer_file)
    raise Refused(f"{name} is too large: the limit is 1 MB of code.")


def gather(entries: list[Entry], manifest: Manifest) -> tuple[list[Candidate], dict[Entry, str]]:
    """The files with the assignment's name or over a third of its functions; and why others could not be read."""
    found, unread = list[Candidate](), dict[Entry, str]()
    for entry in entries:
        named = is_named(entry.path.name, manifest)
        if entry.path.name == STAND_INS or not re.search(f"{CODE_SUFFIX}$", entry.path.name, re.IGNORECASE):
            continue
        try:
            document = read(entry, manifest)
        except (Refused, source.Unreadable) as reason:
            if named or entry.path.suffix.lower() == ".ipynb" or len(entries) == 1:
                unread[entry] = str(reason)
            continue
        defined = set(source.DEFINITION.findall(document.text)).intersection(manifest.holders)
        if named or 3 * len(defined) > len(manifest.holders) or (defined and document.cells):
            found.append(Candidate(entry, document, manifest))
        if len(found) > MAX_CANDIDATES:
            raise Refused(f"Found more than {MAX_CANDIDATES} files that could each be your answers.")
    return found, unread


def choose(candidates: list[Candidate]) -> tuple[Candidate, dict[Candidate, str]]:
    """The work, and why each other file is not. Raises Tie."""
    candidates = sorted(candidates, key=_preference)
    if len(candidates) == 1:
        return candidates[0], {}
    rivals = [c for c in candidates if not any(other.imports(c) and not c.imports(other) for other in candidates)]
    rivals = rivals or candidates
    answers = {c: c.answers.union(*(other.answers for other in candidates if c.imports(other))) for c in rivals}
    most = max(map(len, answers.values()))
    passed = {c: ONLY_STUBS for c in rivals if not answers[c] and (most or c is not rivals[0])}
    passed |= {c: "it holds far fewer answers" for c in rivals if answers[c] and 2 * len(answers[c]) <= most}
    left = [c for c in rivals if c not in passed]
    for index, candidate in enumerate(left):
        for other in left:
            is_same = candidate.code == other.code and other in left[:index]
            if is_same or (candidate.code < other.code and answers[candidate] < answers[other]):
                passed[candidate] = f"all its answers are also in {other.entry.path.name[:100]}"
    chosen, *others = [c for c in left if c not in passed]
    if tied := [other for other in others if other.rank == chosen.rank]:
        raise Tie([chosen, *tied])
    return chosen, passed | dict.fromkeys(others, "its answers differ, and are not graded")


def names(entries: list[Entry]) -> str:
    more = f" and {len(entries) - 8} more" if len(entries) > 8 else ""
    return ", ".join(str(entry.path)[-120:] for entry in entries[:8]) + more


def _preference(candidate: Candidate) -> tuple[tuple[bool, int], bool, int]:
    path = candidate.entry.path
    return candidate.rank, path.name != candidate.manifest.filename, len(path.parts)


def _essence(statement: Statement) -> str:
    if statement.node is None:
        return statement.text
    if isinstance(statement.node, Definition) and ast.get_docstring(statement.node):
        del statement.node.body[0]
    return ast.dump(statement.node)
