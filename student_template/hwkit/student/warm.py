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

from hwkit.core.loading import needs
from hwkit.core.loading.statements import Definition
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
    requests, done = os.fdopen(os.dup(0)), os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(1, 2)
    os.environ.setdefault("MPLBACKEND", "Agg")
    last: Workspace | None = None
    with suppress(KeyboardInterrupt):
        for count, line in enumerate(requests):
            folder, changed = json.loads(line)
            is_usable = last and last.folder == Path(folder) and all(Path(path) == last.path for path in changed)
            last = rerun(Path(folder), last if is_usable else None)
            sys.stdout.flush()
            os.write(done, DONE)
            if count == 0:
                gc.freeze()  # pytest ends each run by collecting garbage, which would walk through all of torch.
    os._exit(0)


def rerun(folder: Path, last: Workspace | None) -> Workspace | None:
    importlib.invalidate_caches()
    linecache.checkcache()
    session = Session()
    with suppress(KitError), redirect_stdout(io.StringIO()):  # pytest meets the error again, and reports it.
        session.workspaces[folder] = workspace = Workspace.of_folder(folder)
        if last and last.path == workspace.path:
            session.settled = {(folder, name) for name in _carry_over(last, workspace)}
    pytest.main([str(folder / PUBLIC_SUITE), *OPTIONS], [session])
    if folder in session.workspaces:
        session.workspaces[folder].homework.forgotten()
    return session.workspaces.get(folder)


def _carry_over(last: Workspace, now: Workspace) -> list[str]:
    """Give `now` the trials that passed in `last`, if all the code that they can reach is the same."""
    before, after = _Code(last), _Code(now)
    passed = [verdict.question for verdict in last.report.verdicts if verdict.state is State.PASSED]
    same = [name for name in passed if before.behind(name, last) == after.behind(name, last)]
    for name in same:
        now.adopt(name, last)
    return same


class _Code:
    """The statements that were loaded, apart from where they stand in the file."""

    def __init__(self, workspace: Workspace) -> None:
        self._loaded = loaded = workspace.loaded
        self._texts = {statement: statement.source for statement in loaded.kept}
        self._inert = {s for s in loaded.kept if isinstance(s.node, Definition) and not s.node.decorator_list}
        self._roots = {name for s in loaded.kept if s not in self._inert for name in s.uses}
        self._uses = needs.Uses(loaded.kept)
        # A helper module may import any of the answers.
        self._has_helpers = any({s.package, *s.uses} & loaded.work.helper_names for s in loaded.kept)

    def behind(self, question: str, tested: Workspace) -> list[str]:
        """All but the definitions that neither the question nor its tests can reach."""
        names = [name.partition(".")[0] for name in (question, *tested.reached_by[question])]
        live = self._uses.beyond([*names, *self._roots])
        is_open = self._has_helpers or live & needs.REFLECTION
        texts = [text for s, text in self._texts.items() if is_open or s not in self._inert or s.binds & live]
        return texts + [skip.statement.source for skip in self._loaded.skipped if skip.statement.binds & live]
