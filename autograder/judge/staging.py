"""One submission in the sandbox: its files staged, its statements tried, and workers that have loaded it."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from types import CodeType

from autograder.judge.faults import MachineFault
from autograder.judge.workers import UNREADABLE, Sandbox, Worker
from autograder.sandbox.messages import NO_STAND_INS, Execute, ListBorrowed, Message, RunProbe, RunProbes
from hwkit.core.loading.loader import SPARE_SECONDS, Loaded, load
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.values.plain import decode

LOAD_FACTOR = 4  # Loading the whole file may take this many times the limit of one test.
TRIES = 3
LIKE_A_FULL_DISK = (Kind.RAISED, Kind.UNUSABLE, Kind.CRASHED)


class LoadedWorker:
    """A worker that has run these top-level statements. Whenever it has ended, a new one takes its place."""

    def __init__(
        self, sandbox: Sandbox, manifest: Manifest, codes: list[CodeType | None], stand_ins: bytes = NO_STAND_INS
    ) -> None:
        self._sandbox = sandbox
        self._manifest = manifest
        self._codes = codes
        self._stand_ins = stand_ins
        self._deadline = 0.0
        self._worker: Worker | None = None

    @property
    def alive(self) -> bool:
        return self._worker is not None and self._worker.alive

    def allow(self, seconds: float) -> None:
        """From now on it may compute or sleep for this long."""
        self._deadline = self._sandbox.clock() + seconds
        if self._worker:
            self._worker.deadline = self._deadline

    def reload(self) -> None:
        """Load the file anew in the same process, so that it forgets what earlier tests left in its modules."""
        if self._worker and self.alive:
            self._worker.ask(self._loading(afresh=True))

    def ask(self, message: Message) -> Outcome:
        """What the student's code makes of a message. Whatever the machine may have caused is tried again."""
        sandbox = self._sandbox
        started = sandbox.clock()
        wasted = 0.0
        for _ in range(TRIES):
            worker = self._living()
            outcome = worker.ask(message)
            if not self._may_be_the_machine(worker, outcome.fault):
                return outcome
            worker.close()
            lost = sandbox.clock() - started
            sandbox.charge(-lost)
            wasted += lost
        if worker.is_blameless:
            raise MachineFault(f"A worker was ended or stopped from outside, {TRIES} times in a row.")
        sandbox.charge(wasted)
        return outcome

    def take_over(self, other: LoadedWorker) -> None:
        """Go on in the other's process, if it has one."""
        self._worker = other._worker
        other._worker = None

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _may_be_the_machine(self, worker: Worker, fault: Fault | None) -> bool:
        """Raises where it certainly is, and another try would go no better."""
        sandbox = self._sandbox
        if fault is None:
            return False
        if worker.was_signalled:
            return True
        if fault.name == ModuleNotFoundError.__name__ and sandbox.missing:
            raise KitError(f"The assignment offers packages that this Python lacks: {', '.join(sandbox.missing)}.")
        if fault.kind in LIKE_A_FULL_DISK and not sandbox.has_room():
            worker.close()  # That empties the scratch folder, which the answer itself may have filled.
            sandbox.require_room()
            return True
        return False

    def _living(self) -> Worker:
        if self._worker is None or not self._worker.alive:
            self._worker = self._sandbox.spawn()
            self._worker.deadline = self._deadline
            self._worker.ask(self._loading(afresh=False))
        return self._worker

    def _loading(self, afresh: bool) -> Execute:
        seconds = LOAD_FACTOR * self._manifest.cpu_seconds
        return Execute(marshal.dumps(self._codes), seconds, stand_ins=self._stand_ins, afresh=afresh)


class ConfinedRunner(LoadedWorker):
    """Runs probes on a staged submission."""

    def __init__(self, submission: Staged, stand_ins: bytes) -> None:
        codes = [statement.code for statement in submission.loaded.kept]
        super().__init__(submission.sandbox, submission.manifest, codes, stand_ins)
        self.submission = submission
        self._loaded = submission.loaded

    def __call__(self, probe: Probe) -> Outcome:
        if self._loaded.is_broken(probe.question):
            return Outcome(fault=Fault(Kind.MISSING, probe.question))
        return self.run(probe, self._manifest.seconds(probe.question))

    def run(self, probe: Probe, seconds: float) -> Outcome:
        return self.ask(RunProbe(probe.code, probe.question, seconds, room=probe.room))

    def run_several(self, probes: list[Probe]) -> list[Outcome]:
        """The outcomes of the first few of one question's probes, and at least one.

        A fault of the process itself is given as the first one's, whichever was running.
        """
        question = probes[0].question
        if self._loaded.is_broken(question):
            return [self(probes[0])]
        seconds = self._manifest.seconds(question)
        outcome = self.ask(RunProbes([RunProbe(probe.code, question, seconds, probe.room) for probe in probes]))
        if outcome.fault:
            return [Outcome(fault=outcome.fault)]
        try:
            return _outcomes(outcome.value, most=len(probes))
        except ValueError:
            return [Outcome(fault=UNREADABLE)]

    def borrowed(self, lent: list[str]) -> list[str]:
        """Those of the lent functions that were called, or all of them if the worker does not say."""
        said = self._worker.ask(ListBorrowed()).value if self._worker else None
        if not isinstance(said, list):
            return lent
        names = [name for name in said if isinstance(name, str)]
        return [name for name in lent if name in names] or lent


def _outcomes(replies: object, most: int) -> list[Outcome]:
    """Read what a worker sent, which cannot be trusted. Raises ValueError."""
    if not isinstance(replies, list) or not 0 < len(replies) <= most:
        raise ValueError("not a list of replies")
    if not all(isinstance(reply, bytes) for reply in replies):
        raise ValueError("not a reply")
    return [Outcome.from_plain(decode(reply)) for reply in replies]


@dataclass(frozen=True)
class Staged:
    """A submission whose files are in the sandbox, and whose top-level statements have been tried."""

    work: Submission
    manifest: Manifest
    sandbox: Sandbox
    loaded: Loaded

    @contextmanager
    def running(self, seconds: float, stand_ins: bytes = NO_STAND_INS) -> Iterator[ConfinedRunner]:
        """A runner with a fresh worker, which may compute or sleep for `seconds` in all."""
        with closing(ConfinedRunner(self, stand_ins)) as runner:
            runner.allow(seconds)
            yield runner


def admit(work: Submission, manifest: Manifest, sandbox: Sandbox, seconds: float) -> Staged:
    """Stage the files, and try the top-level statements in a worker, for at most `seconds` in all."""
    with admitted(work, manifest, sandbox, seconds) as runner:
        return runner.submission


@contextmanager
def admitted(work: Submission, manifest: Manifest, sandbox: Sandbox, seconds: float) -> Iterator[ConfinedRunner]:
    """Like `admit`, but with a runner. That goes on in the same worker, unless a statement failed there."""
    sandbox.stage(work.files(manifest))
    deadline = sandbox.clock() + seconds
    kept: list[CodeType | None] = []
    faults: list[Fault] = []
    worker = LoadedWorker(sandbox, manifest, kept)
    worker.allow(seconds)

    def attempt(statement: Statement, limit: float) -> Fault | None:
        if sandbox.clock() > deadline:
            # There is no time to try it. An import or a definition is harmless; anything else may not be.
            is_harmless = statement.package or statement.is_definition
            return None if is_harmless else Fault(Kind.DEADLINE)
        message = Execute(marshal.dumps([statement.code]), limit, imports=limit > SPARE_SECONDS)
        fault = worker.ask(message).fault
        if fault is None:
            kept.append(statement.code)
            return None
        faults.append(fault)
        if fault.kind is Kind.MEMORY:
            worker.close()
        return fault

    with closing(worker):
        loaded = load(work, manifest, sandbox.folder / manifest.filename, attempt, sandbox.clock)
        runner = ConfinedRunner(Staged(work, manifest, sandbox, loaded), NO_STAND_INS)
        if not faults:
            runner.take_over(worker)
    with closing(runner):
        yield runner
