"""The one loader: the grader, `pytest`, `submit`, replay and the experiments all load an answer file here.

Its rule: a file that plain Python runs quickly gets what plain Python gives, and a statement that fails or is
slow costs only itself.
"""

from __future__ import annotations

import importlib.util
import io
import linecache
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from hwkit.core.loading.needs import entangled, reachable
from hwkit.core.loading.source import split
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.running.homework import Homework
from hwkit.core.running.timer import time_limit

SPARE_SECONDS = 0.25  # The limit for a statement that no answer can need.
SPARE_TOTAL = 5.0  # Past this, those are no longer tried, and one that an answer only may need gets their limit.
TOTAL_SECONDS = 60.0  # Past this, every statement gets the short limit.
SLOWER = 4  # In this process limits are wall time on an unknown machine, so they are this many times the grader's.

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
    """It `matters` if an answer may need the statement."""

    statement: Statement
    reason: Fault | Untried
    matters: bool = True


@dataclass(frozen=True)
class Loaded:
    """What loading came to. `sources` holds the text of the student's files, by their path from the answers.

    `filename` is the one of them that holds `work`.
    """

    work: Submission = field(default_factory=lambda: Submission("", "", {}))
    filename: str = ""
    sources: Mapping[str, str] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    kept: list[Statement] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    def skip_of(self, name: str) -> Skip | None:
        """The skipped statement that would have been the last to set `name`."""
        later = next((skip for skip in reversed(self.skipped) if name in skip.statement.binds), None)
        holder = name.partition(".")[0]
        if later and any(holder in s.binds and s.line > later.statement.line for s in self.kept):
            return None
        return later

    def is_broken(self, name: str) -> bool:
        """Whether the last definition of `name` has a syntax error. An earlier one must not stand in."""
        skips = map(self.skip_of, {name, name.partition(".")[0]})
        return any(skip and skip.reason is Untried.BROKEN for skip in skips)

    def definitions(self, name: str) -> list[Statement]:
        return [s for s in self.statements if name in s.binds and (s.is_definition or s.error)]


def load(work: Submission, manifest: Manifest, path: Path, attempt: Attempt, clock: Callable[[], float]) -> Loaded:
    """Try the statements in order, as those of the file at `path`.

    `clock` gives the seconds that the attempts have been charged so far.
    A manifest without questions stands for an experiment, which may call any function.
    """
    sources = {name: content.decode(errors="replace") for name, content in work.helpers.items()}
    loaded = Loaded(work, path.name, sources | {path.name: work.text}, split(work.text, str(path), work.cells))
    roots = manifest.holders or [name for s in loaded.statements if s.is_definition for name in s.binds]
    needed = reachable(loaded.statements, roots)
    own = work.helper_names | {name.removesuffix(".py") for name in manifest.files}
    cheap = {*sys.stdlib_module_names, "numpy", manifest.framework, *own}
    maybe = entangled(loaded.statements, needed, own, cheap)
    kit = {"hwkit", *(name for s in loaded.statements if s.package == "hwkit" for name in s.binds)}
    unimported = set[str]()
    started, spare = clock(), 0.0
    for statement in loaded.statements:
        before = clock()
        reason: Fault | Untried | None
        if statement.error:
            reason = Untried.BROKEN
        elif statement.binds & needed:
            seconds = manifest.cpu_seconds if before - started < TOTAL_SECONDS else SPARE_SECONDS
            statement, reason = _try(statement, seconds, attempt)
        elif statement.package == "hwkit" or (statement.uses & kit and not statement.is_idle):
            continue  # A notebook's own checks.
        elif statement in maybe:
            statement, reason = _try(statement, manifest.cpu_seconds if spare < SPARE_TOTAL else SPARE_SECONDS, attempt)
            spare += 0 if statement.package else clock() - before
        elif statement.package and statement.package not in cheap:
            # A plotting library would otherwise be imported again for every question.
            unimported |= statement.binds
            if statement.package in sys.modules or importlib.util.find_spec(statement.package):
                continue
            reason = Untried.NOT_INSTALLED
        elif statement.uses & unimported and not statement.is_idle:
            unimported |= statement.binds
            reason = Untried.NOT_NEEDED
        elif spare > SPARE_TOTAL and not statement.is_definition:
            reason = Untried.NO_TIME_LEFT
        else:
            statement, reason = _try(statement, SPARE_SECONDS, attempt)
            spare += clock() - before
        if reason is None:
            loaded.kept.append(statement)
        else:
            loaded.skipped.append(Skip(statement, reason, statement in maybe or bool(statement.binds & needed)))
    return loaded


def _try(statement: Statement, seconds: float, attempt: Attempt) -> tuple[Statement, Fault | None]:
    fault = attempt(statement, seconds)
    if fault and fault.kind in (Kind.RAISED, Kind.UNUSABLE) and statement.lenient:
        statement = replace(statement, code=statement.lenient)
        fault = attempt(statement, seconds)
    return statement, fault


def load_here(
    work: Submission, manifest: Manifest, path: Path, paused: Callable[[], bool] = bool, home: Path | None = None
) -> tuple[Homework, Loaded]:
    """Load into this process, without confinement. The helpers must lie beside `path`."""
    importlib.import_module(manifest.framework)  # Its import is slow, and is not the student's work.
    homework = Homework(manifest, path, home=home)
    # A debugger should show the code, also where the file on disk is a notebook.
    linecache.cache[str(path)] = len(work.text), None, [f"{line}\n" for line in work.text.split("\n")], str(path)

    def attempt(statement: Statement, seconds: float) -> Fault | None:
        assert statement.code
        keyboard, sys.stdin = sys.stdin, sys.stdin if "breakpoint" in statement.uses else io.StringIO()
        try:
            with time_limit(seconds * SLOWER, paused=paused):
                return homework.execute([statement.code])
        finally:
            sys.stdin = keyboard

    return homework, load(work, manifest, path, attempt, time.monotonic)
