"""One run of pytest on the student's computer: which tests run in what order, and the workspaces that they fill."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from pytest_timeout import is_debugging

from hwkit.core.model.conditions import Label
from hwkit.core.model.manifest import MANIFEST_FILE, PUBLIC_SUITE, Manifest
from hwkit.core.model.outcome import Kind, KitError
from hwkit.core.running.trial import Trial
from hwkit.fixtures import labelled, question_of
from hwkit.student.workspace import Workspace


def _from_files(folder: Path) -> Workspace:
    return Workspace.of_folder(folder, is_debugging)


@dataclass(eq=False)
class Session:
    """Pass one to pytest as a plugin, to open the work in another way or to read the results afterwards."""

    open: Callable[[Path], Workspace] = _from_files
    workspaces: dict[Path, Workspace] = field(default_factory=dict)
    manifests: dict[Path, Manifest] = field(default_factory=dict)
    labels: dict[pytest.Item, Label] = field(default_factory=dict)
    left_out: dict[tuple[Path, str], list[pytest.Item]] = field(default_factory=dict)  # By --question.
    settled: set[tuple[Path, str]] = field(default_factory=set)  # Questions whose trials a workspace has already.
    asking_around: bool = False  # Whether tests are being run only to explain a failure.
    rehearsal: Trial | None = None  # If they are run on the recorded values, their trial.

    @classmethod
    def of(cls, config: pytest.Config) -> Session:
        plugins = config.pluginmanager
        if not plugins.has_plugin("hwkit-session"):
            given = next((plugin for plugin in plugins.get_plugins() if isinstance(plugin, cls)), None)
            if given:
                plugins.unregister(given)
            plugins.register(given or cls(), "hwkit-session")
        return plugins.get_plugin("hwkit-session")  # type: ignore[return-value]

    def arrange(self, items: list[pytest.Item], wanted: list[str]) -> list[pytest.Item]:
        """The tests to run: question by question, and then any that are the student's own."""
        groups, others = dict[tuple[Path, str], list[pytest.Item]](), list[pytest.Item]()
        for item in items:
            folder, name = item.path.parent, question_of(item)
            if name and folder not in self.manifests and (folder / MANIFEST_FILE).exists():
                self.manifests[folder] = Manifest.read(folder)
            (groups.setdefault((folder, name), []) if name and folder in self.manifests else others).append(item)
        chosen = {found for word in wanted for found in resolve(word, self.manifests)}
        arranged = list[pytest.Item]()
        for folder, manifest in self.manifests.items():
            for name in [name for name in manifest.names if (folder, name) not in self.settled]:
                labels = labelled(groups.get((folder, name), []))
                self.labels |= labels
                for item in labels:
                    item.add_marker(pytest.mark.timeout(2 * manifest.seconds(name), func_only=True))
                if not wanted or (folder, name) in chosen:
                    arranged += labels
                else:
                    self.left_out[folder, name] = list(labels)
        return arranged if wanted else arranged + others

    def suspects(self) -> Iterator[pytest.Item]:
        """The tests, left out so far, of the earlier answers that a failed one calls."""
        for folder, workspace in self.workspaces.items():
            failed = [name for name, trial in workspace.trials.items() if trial.findings]
            for name in [name for question in failed for name in workspace.calls(question)]:
                if items := self.left_out.pop((folder, name), []):
                    workspace.unasked.add(name)
                    yield from items

    def rehearsals(self) -> Iterator[pytest.Item]:
        """The tests of each wrong answer once more, to learn all that an edit of it would have to pass."""
        for folder, workspace in self.workspaces.items():
            for name, trial in workspace.trials.items():
                if all(finding.fault and finding.fault.kind is Kind.NOT_STARTED for finding in trial.findings):
                    continue
                items = [item for item in self.labels if (item.path.parent, question_of(item)) == (folder, name)]
                if len(items) == workspace.recording.tests[name] and name not in workspace.kit_faults:
                    self.rehearsal = workspace.as_if_right(name)
                    yield from items

    def run(self, folder: Path, *options: str) -> Workspace:
        """Run an assignment's public tests in this process, printing nothing. Raises KitError."""
        output = io.StringIO()
        quiet = ["-qq", "--tb=line", "--capture=sys", "-pno:cacheprovider", "-pno:faulthandler"]
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            pytest.main([str(folder / PUBLIC_SUITE), *quiet, *options], [self])
        if not self.workspaces:
            raise KitError(output.getvalue().strip(" !\n").removeprefix("ERROR: ").rpartition("Exit: ")[2])
        return next(iter(self.workspaces.values()))


def resolve(word: str, manifests: dict[Path, Manifest]) -> list[tuple[Path, str]]:
    """The questions that a name, or a number from the handout, stands for. Raises KitError."""
    found = [
        (folder, name)
        for folder, manifest in manifests.items()
        for number, name in enumerate(manifest.names, 1)
        if word.lower() in (name.lower(), str(number), f"q{number}")
    ]
    if not found:
        known = ", ".join(name for manifest in manifests.values() for name in manifest.names)
        raise KitError(f"No question is called {word}. The questions are: {known}")
    if len({name for _, name in found}) > 1 and len(manifests) > 1:
        raise KitError(f"Several assignments have a question {word}. Add the name of one, such as {found[0][0].name}.")
    return [pair for pair in found if pair[1] == word] or found
