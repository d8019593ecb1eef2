"""Runs the tests again and again in one process, but not those of a right answer that no edit has reached."""

from __future__ import annotations

import gc
import importlib
import io
import json
import linecache
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest

from hwkit.core.loading import names, needs
from hwkit.core.loading.statements import Statement
from hwkit.core.model.manifest import PUBLIC_SUITE
from hwkit.core.model.outcome import KitError
from hwkit.core.model.report import State
from hwkit.student.session import Session
from hwkit.student.watching import DONE
from hwkit.student.workspace import Workspace

PLUGINS = ("--disable-plugin-autoload", "-ppytest_timeout", "-orequired_plugins=", "-pno:cacheprovider")
OPTIONS = ("-qq", "--first-unfinished", *PLUGINS)


def serve() -> None:
    """Take a folder and its changed files from each line of the input, and write DONE to stderr after its run."""
    requests = os.fdopen(os.dup(0))
    done = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(1, 2)
    os.environ.setdefault("MPLBACKEND", "Agg")
    last: Workspace | None = None
    with suppress(KeyboardInterrupt):
        for count, line in enumerate(requests):
            folder, changed = json.loads(line)
            if last and (last.folder != Path(folder) or any(Path(path) != last.path for path in changed)):
                last = None  # Its trials hold only while nothing but the answer file changes.
            last = rerun(Path(folder), last)
            sys.stdout.flush()
            os.write(done, DONE)
            if count == 0:
                gc.freeze()  # pytest ends each run by collecting garbage, which would walk through all of torch.
    os._exit(0)


def rerun(folder: Path, last: Workspace | None) -> Workspace | None:
    """Run the tests up to the first unfinished question, but not those that the `last` run has settled."""
    importlib.invalidate_caches()
    linecache.checkcache()
    session = Session()
    with suppress(KitError), redirect_stdout(io.StringIO()):  # pytest meets the error again, and reports it.
        workspace = Workspace.of_folder(folder)
        session.workspaces[folder] = workspace
        if last and last.path == workspace.path:
            session.settled = {(folder, name) for name in _carry_over(last, workspace)}
    pytest.main([str(folder / PUBLIC_SUITE), *OPTIONS], [session])
    if folder in session.workspaces:
        session.workspaces[folder].homework.forget_helpers()
    return session.workspaces.get(folder)


def _carry_over(last: Workspace, now: Workspace) -> list[str]:
    """Give `now` the trials that passed in `last`, if all the code that they can reach is the same."""
    before = _Code(last)
    after = _Code(now)
    carried = []
    for verdict in last.report.verdicts:
        name = verdict.question
        called = {name, *last.reached_by[name]}
        if verdict.state is State.PASSED and before.behind(called) == after.behind(called):
            now.adopt(name, last)
            carried.append(name)
    return carried


class _Code:
    """The statements that were loaded, apart from where they stand in the file."""

    def __init__(self, workspace: Workspace) -> None:
        loaded = workspace.loaded
        self._kept = [(statement, statement.source) for statement in loaded.kept]
        self._skipped = [skip.statement for skip in loaded.skipped]
        self._made_from = needs.made_from(loaded.kept)
        self._used_on_load: set[str] = set()
        for statement in loaded.kept:
            if not _is_inert(statement):
                self._used_on_load.update(statement.uses)
        # A helper module may import any of the answers.
        helpers = loaded.work.helper_names
        self._has_helpers = any({statement.package, *statement.uses} & helpers for statement in loaded.kept)

    def behind(self, called: set[str]) -> list[str]:
        """The text of all statements, but for the definitions that these functions and methods cannot reach."""
        holders = {name.partition(".")[0] for name in called}
        live = names.reachable(holders | self._used_on_load, self._made_from)
        may_reach_all = self._has_helpers or live & needs.REFLECTION
        texts = []
        for statement, text in self._kept:
            if may_reach_all or not _is_inert(statement) or statement.binds & live:
                texts.append(text)
        return texts + [statement.source for statement in self._skipped if statement.binds & live]


def _is_inert(statement: Statement) -> bool:
    """Whether loading it does nothing but define a name."""
    return isinstance(statement.node, names.Definition) and not statement.node.decorator_list
