"""The one loader: the grader, `pytest`, `submit`, replay and the experiments all load an answer file here.

Its rule: a file that plain Python runs quickly gets what plain Python gives, and a statement that fails or is
slow costs only itself. The one exception is scratch work that takes an answer's name: the answer keeps it.
"""

from __future__ import annotations

import importlib.util
import io
import linecache
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from hwkit.core.loading import needs, parts, scratch
from hwkit.core.loading.source import split
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.running import bans
from hwkit.core.running.homework import Homework
from hwkit.core.running.timer import Stopwatch

# Seconds here are CPU time plus time asleep, so that a busy machine loads what an idle one does.
SPARE_SECONDS = 0.25  # The limit for a statement that no answer can need.
SPARE_TOTAL = 5.0  # Past this, those are no longer tried, and one that an answer only may need gets their limit.
TOTAL_SECONDS = 60.0  # Past this, every statement gets the short limit.
SLOWER = 4  # The student's computer may be slow, so the limits in this process are this many times the grader's.
MAX_NOTES = 20

Attempt = Callable[[Statement, float], Fault | None]
"""Runs a statement within a time limit."""


class Untried(Enum):
    """Why a statement was not even run."""

    BROKEN = auto()
    NOT_INSTALLED = auto()
    NOT_NEEDED = auto()
    NO_TIME_LEFT = auto()


@dataclass(frozen=True)
class Skip:
    """A statement that was left out. It `matters` if an answer may need it."""

    statement: Statement
    reason: Fault | Untried
    matters: bool = True


@dataclass(frozen=True)
class Loaded:
    """What loading came to."""

    work: Submission = field(default_factory=lambda: Submission(name="", text="", helpers={}))
    filename: str = ""  # The one of `sources` that holds `work`.
    sources: Mapping[str, str] = field(default_factory=dict)  # The student's files, by their path from the answers.
    statements: list[Statement] = field(default_factory=list)
    kept: list[Statement] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # On scratch work, methods outside their class, and magics.

    def skip_of(self, name: str) -> Skip | None:
        """The skipped statement that would have been the last to set `name`."""
        skips = [skip for skip in self.skipped if name in skip.statement.binds]
        if not skips:
            return None
        holder = name.partition(".")[0]
        for statement in self.kept:
            if statement.binds & {name, holder} and statement.line > skips[-1].statement.line:
                return None
        return skips[-1]

    def is_broken(self, name: str) -> bool:
        """Whether the last definition of `name` has a syntax error. An earlier one must not stand in."""
        holder = name.partition(".")[0]
        skips = [self.skip_of(name), self.skip_of(holder)]
        return any(skip and skip.reason is Untried.BROKEN for skip in skips)

    def definitions(self, name: str) -> list[Statement]:
        """The `def`s and classes of that name, broken ones included. A part's methods are in its class."""
        setters = [statement for statement in self.statements if name in statement.binds and not statement.is_part]
        return [statement for statement in setters if statement.is_definition or statement.error]


def load(work: Submission, manifest: Manifest, path: Path, attempt: Attempt, clock: Callable[[], float]) -> Loaded:
    """Try the statements in order, as those of the file at `path`.

    `clock` gives the seconds that the attempts have been charged so far.
    """
    sources = {name: content.decode(errors="replace") for name, content in work.helpers.items()}
    sources[path.name] = work.text
    statements = split(work.text, str(path), work.cells)
    loaded = Loaded(work=work, filename=path.name, sources=sources, statements=statements, notes=list(work.notes))
    loaded.notes.extend(parts.bare_methods(statements, manifest, work.cells))
    loaded.notes.extend(parts.unmarked_parts(statements, manifest, work.cells))
    at_risk = _set_scratch_aside(loaded, manifest)
    loader = _Loader(loaded, manifest, attempt, clock)
    for statement in list(statements):
        if statement in at_risk:
            loader.take_guarded(statement, at_risk[statement])
        else:
            loader.take(statement)
    del loaded.notes[MAX_NOTES:]
    return loaded


def _set_scratch_aside(loaded: Loaded, manifest: Manifest) -> dict[Statement, set[str]]:
    """Remove the statements that plainly just take an answer's name. Returns the names that others may take."""
    own = _own_packages(loaded.work, manifest)
    answers = set[str]()  # The started answers so far, and the given functions and classes.
    at_risk = {}
    for statement in list(loaded.statements):
        names = scratch.threatened(statement, answers)
        if names and scratch.is_plainly_scratch(statement, answers, own):
            loaded.statements.remove(statement)
            _note_scratch(loaded, statement, names)
            continue
        if names and statement.package not in own:
            at_risk[statement] = names
        if statement.is_definition:
            answers -= statement.binds
            if statement.started:
                answers |= statement.binds & {*manifest.holders, *manifest.given}
        elif statement.code and (not statement.package or statement.package in own):
            answers |= statement.binds.intersection(manifest.holders)
    return at_risk


def _note_scratch(loaded: Loaded, statement: Statement, names: set[str]) -> None:
    place = loaded.work.cells.where(statement.line)
    loaded.notes.extend(scratch.note(place, statement.text, name) for name in sorted(names))


def _own_packages(work: Submission, manifest: Manifest) -> set[str]:
    return work.helper_names | {name.removesuffix(".py") for name in manifest.files}


class _Loader:
    """Decides whether each statement is run and how long it may take, and enters the result in `loaded`."""

    def __init__(self, loaded: Loaded, manifest: Manifest, attempt: Attempt, clock: Callable[[], float]) -> None:
        self._loaded = loaded
        self._attempt = attempt
        self._clock = clock
        self._test_seconds = manifest.cpu_seconds

        own = _own_packages(loaded.work, manifest)
        self._cheap_packages = {*sys.stdlib_module_names, "numpy", manifest.framework, *own}
        self._needed_names = needs.reachable(loaded.statements, _roots(loaded.statements, manifest))
        self._maybe_needed = needs.entangled(loaded.statements, self._needed_names, own, self._cheap_packages)
        self._kit_names = {"hwkit"}
        for statement in loaded.statements:
            if statement.package == "hwkit":
                self._kit_names |= statement.binds

        self._unimported = set[str]()  # The names from imports that were not run, and what is made from them.
        self._started = clock()
        self._spare_used = 0.0  # Seconds spent on statements that are not certainly needed.

    def take(self, statement: Statement) -> None:
        if statement.error:
            self._skip(statement, Untried.BROKEN)
        elif statement.binds & self._needed_names:
            has_time = self._clock() - self._started < TOTAL_SECONDS
            self._run(statement, self._test_seconds if has_time else SPARE_SECONDS)
        elif statement.package == "hwkit" or _works_with(statement, self._kit_names):
            pass  # A notebook's own checks.
        elif statement in self._maybe_needed:
            has_time = self._spare_used < SPARE_TOTAL
            seconds = self._run(statement, self._test_seconds if has_time else SPARE_SECONDS)
            if not statement.package:
                self._spare_used += seconds
        else:
            self._take_unneeded(statement)

    def take_guarded(self, statement: Statement, answers: set[str]) -> None:
        """Take a statement, and give back to each of the answers its name if scratch work got it."""
        kept = self._loaded.kept
        guards = []
        for name in sorted(answers):
            guard = scratch.Guard(name, statement.line)
            if self._attempt(guard.hold, self._test_seconds) is None:
                kept.append(guard.hold)
                guards.append(guard)
        self.take(statement)
        taken = set[str]()
        for guard in guards:
            if self._attempt(guard.test, self._test_seconds) is None:
                kept.remove(guard.hold)
            else:
                self._attempt(guard.restore, self._test_seconds)
                kept.append(guard.restore)
                taken.add(guard.name)
        _note_scratch(self._loaded, statement, taken)
        # No answer is made from what this statement uses, if it was undone or did not run.
        unbound = taken if statement in kept else answers
        statements = self._loaded.statements
        statements[statements.index(statement)] = replace(statement, binds=statement.binds - unbound)

    def _take_unneeded(self, statement: Statement) -> None:
        if statement.package and statement.package not in self._cheap_packages:
            # A plotting library would otherwise be imported again for every question.
            self._unimported |= statement.binds
            if statement.package not in sys.modules and not importlib.util.find_spec(statement.package):
                self._skip(statement, Untried.NOT_INSTALLED)
        elif _works_with(statement, self._unimported):
            self._unimported |= statement.binds
            self._skip(statement, Untried.NOT_NEEDED)
        elif self._spare_used > SPARE_TOTAL and not statement.is_definition:
            self._skip(statement, Untried.NO_TIME_LEFT)
        else:
            self._spare_used += self._run(statement, SPARE_SECONDS)

    def _run(self, statement: Statement, limit: float) -> float:
        """Keep the statement if it runs, and skip it if not. Returns the seconds that it took."""
        before = self._clock()
        fault = self._attempt(statement, limit)
        if fault and fault.kind in (Kind.RAISED, Kind.UNUSABLE) and statement.lenient:
            statement = replace(statement, code=statement.lenient)
            fault = self._attempt(statement, limit)
        if fault:
            self._skip(statement, fault)
        else:
            self._loaded.kept.append(statement)
        return self._clock() - before

    def _skip(self, statement: Statement, reason: Fault | Untried) -> None:
        matters = statement in self._maybe_needed or bool(statement.binds & self._needed_names)
        self._loaded.skipped.append(Skip(statement, reason, matters))


def _roots(statements: list[Statement], manifest: Manifest) -> list[str]:
    """The names that will be called. A manifest without questions stands for an experiment, which may call any."""
    if manifest.holders:
        return manifest.holders
    defined = list[str]()
    for statement in statements:
        if statement.is_definition:
            defined += statement.binds
    return defined


def _works_with(statement: Statement, names: set[str]) -> bool:
    """Whether it uses one of the names as the file loads."""
    return bool(statement.uses & names) and not statement.is_idle


def load_here(
    work: Submission, manifest: Manifest, path: Path, paused: Callable[[], bool] = bool, home: Path | None = None
) -> tuple[Homework, Loaded]:
    """Load into this process, without confinement. The helpers must lie beside `path`."""
    importlib.import_module(manifest.framework)  # Its import is slow, and is not the student's work.
    bans.prepare(manifest.bans)  # Before the file can import a function that only one question bans.
    homework = Homework(manifest, path, home=home)
    # A debugger should show the code, also where the file on disk is a notebook.
    lines = [f"{line}\n" for line in work.text.split("\n")]
    linecache.cache[str(path)] = (len(work.text), None, lines, str(path))
    stopwatch = Stopwatch()

    def attempt(statement: Statement, seconds: float) -> Fault | None:
        assert statement.code
        keyboard = sys.stdin
        if "breakpoint" not in statement.uses:
            sys.stdin = io.StringIO()
        try:
            with stopwatch.limit(seconds * SLOWER, paused):
                return homework.execute([statement.code])
        finally:
            sys.stdin = keyboard

    return homework, load(work, manifest, path, attempt, clock=lambda: stopwatch.seconds)
