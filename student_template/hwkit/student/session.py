"""One run of pytest on the student's computer: which questions run in what order, and the workspaces they fill."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import pytest
from pytest_timeout import is_debugging

from hwkit.core.model.manifest import MANIFEST_FILE, PUBLIC_SUITE, Manifest, Question
from hwkit.core.model.outcome import KitError
from hwkit.core.running.case import Case, cases_of, question_of
from hwkit.student.progress import run_reporting
from hwkit.student.workspace import Workspace

PLUGIN_NAME = "hwkit-session"
NO_TESTS = "None of an assignment's tests is there. Run pytest in the assignment's folder, and name no file."
Place = tuple[Path, str]  # An assignment's folder, and the name of one of its questions.


def _from_files(folder: Path) -> Workspace:
    return Workspace.of_folder(folder, is_debugging)


@dataclass(eq=False)
class Session:
    """The kit's state in one run of pytest. Pass one as a plugin, to open the work another way or read the results."""

    open: Callable[[Path], Workspace] = _from_files
    workspaces: dict[Path, Workspace] = field(default_factory=dict)
    manifests: dict[Path, Manifest] = field(default_factory=dict)
    cases: dict[Place, list[Case]] = field(default_factory=dict)  # All that were collected, selected or not.
    left_out: set[Place] = field(default_factory=set)  # By --question.
    settled: set[Place] = field(default_factory=set)  # Questions whose trials a workspace has already.
    error: KitError | None = None  # Why nothing could be run.
    screen: TextIO | None = None  # Where the student is looking, if pytest's own output is not shown.

    @classmethod
    def of(cls, config: pytest.Config) -> Session:
        """The session that was passed to this run of pytest, or else one that is made for it."""
        for plugin in config.pluginmanager.get_plugins():
            if isinstance(plugin, cls):
                return plugin
        session = cls()
        config.pluginmanager.register(session, PLUGIN_NAME)
        return session

    def run(self, folder: Path, *options: str) -> Workspace:
        """Run an assignment's public tests in this process, printing only to `screen`. Raises KitError."""
        output = io.StringIO()
        quiet = ["-qq", "--tb=line", "--capture=sys", "-pno:cacheprovider", "-pno:faulthandler"]
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            pytest.main([str(folder / PUBLIC_SUITE), *quiet, *options], [self])
        if not self.workspaces:
            raise self.error or KitError(output.getvalue().strip())
        return next(iter(self.workspaces.values()))

    def arrange(self, items: list[pytest.Item], wanted: list[str]) -> list[pytest.Item]:
        """The tests to run: question by question, and then any that are the student's own. Raises KitError."""
        marked: dict[Place, list[pytest.Item]] = {}
        own = []
        for item in items:
            name = question_of(item)
            if name and self._is_assignment(item.path.parent):
                marked.setdefault((item.path.parent, name), []).append(item)
            else:
                own.append(item)
        chosen: set[Place] = set()
        for word in wanted:
            chosen.update(resolve(word, self.manifests))

        arranged = []
        for folder, manifest in self.manifests.items():
            for name in manifest.names:
                place = folder, name
                if place in self.settled or place not in marked:
                    continue
                for item in marked[place]:
                    item.add_marker(pytest.mark.timeout(manifest.deadline_seconds, func_only=True))
                self.cases[place] = cases_of(marked[place])
                if wanted and place not in chosen:
                    self.left_out.add(place)
                else:
                    arranged += [case.item for case in self.cases[place]]
        return arranged if wanted else arranged + own

    def run_selected(self, run: pytest.Session) -> None:
        """Run the tests that are left after pytest's own selection, such as -k, until it is told to stop."""
        waiting = set(run.items)
        first_unfinished = run.config.getoption("first_unfinished")
        is_unfinished = False
        for place, cases in self.cases.items():
            selected = [case for case in cases if case.item in waiting]
            if not selected:
                continue
            if first_unfinished and is_unfinished:
                break
            waiting.difference_update(case.item for case in selected)
            failed_before = run.testsfailed
            say = functools.partial(self._say, run.config)
            run_reporting(self._workspace(selected[0].item), self._question(place), selected, say)
            is_unfinished = run.testsfailed > failed_before
            if run.shouldfail or run.shouldstop:
                return
        if first_unfinished and is_unfinished and waiting:
            run.shouldfail = "stopping at the first unfinished question"
            return
        _run_own_tests(run, [item for item in run.items if item in waiting])

    def explain_failures(self, config: pytest.Config, lines: bool) -> None:
        """Run, without reporting them, the further cases that decide a failed answer's points or find its line."""
        for folder, workspace in self.workspaces.items():
            if not lines and not workspace.manifest.pays_for_slips:
                continue
            failed = [name for name, trial in workspace.trials.items() if trial.has_failed]
            called: set[str] = set()
            for name in failed:
                called.update(workspace.calls(name))
            for question in workspace.manifest.questions:
                place = folder, question.name
                if question.name in called and place in self.left_out:
                    workspace.unasked.add(question.name)
                    workspace.run(question, self.cases[place])
                is_shown = lines and question.name not in workspace.unasked
                workspace.mend(question, self.cases.get(place, []), is_shown, functools.partial(self._say, config))

    def _say(self, config: pytest.Config, text: str) -> None:
        """Tell the student something while the run goes on."""
        if self.screen:
            print(text, file=self.screen, flush=True)
        elif config.pluginmanager.has_plugin("terminalreporter"):
            terminal = config.get_terminal_writer()
            terminal.line(f"\n{text}" if terminal.width_of_current_line else text)
            terminal.flush()

    def _is_assignment(self, folder: Path) -> bool:
        if folder not in self.manifests and (folder / MANIFEST_FILE).exists():
            self.manifests[folder] = Manifest.read(folder)
        return folder in self.manifests

    def _question(self, place: Place) -> Question:
        folder, name = place
        question = self.manifests[folder].question(name)
        assert question
        return question

    def _workspace(self, item: pytest.Item) -> Workspace:
        """The workspace of a test's assignment. What the work prints as it loads is captured as in a test's setup."""
        folder = item.path.parent
        if folder not in self.workspaces:
            capture = item.config.pluginmanager.get_plugin("capturemanager")
            with capture.item_capture("setup", item) if capture else contextlib.nullcontext():
                self.workspaces[folder] = self.open(folder)
        return self.workspaces[folder]


def _run_own_tests(run: pytest.Session, items: list[pytest.Item]) -> None:
    """Run tests that belong to no question, as pytest itself would."""
    for index, item in enumerate(items):
        following = items[index + 1] if index + 1 < len(items) else None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if run.shouldfail or run.shouldstop:
            return


def resolve(word: str, manifests: dict[Path, Manifest]) -> list[Place]:
    """The questions that a name, a method's own name or a number from the handout stands for. Raises KitError."""
    if not manifests:
        raise KitError(NO_TESTS)
    known = []
    found = []
    for folder, manifest in manifests.items():
        known += manifest.names
        for number, name in enumerate(manifest.names, 1):
            if word.lower() in (name.lower(), str(number), f"q{number}"):
                found.append((folder, name))
    if not found:
        methods = {name for name in known if name.endswith(f".{word}")}
        if len(methods) == 1:
            return resolve(methods.pop(), manifests)
        raise KitError(f"No question is called {word}. The questions are: {', '.join(known)}")
    if len({name for _, name in found}) > 1 and len(manifests) > 1:
        folder, _ = found[0]
        raise KitError(f"Several assignments have a question {word}. Add the name of one, such as {folder.name}.")
    exact = [(folder, name) for folder, name in found if name == word]
    return exact or found
