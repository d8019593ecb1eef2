"""Grades one submission: each question in its own workers, within one shared deadline."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from autograder import results, upload
from autograder.judge.suite import Run, Suite
from autograder.judge.workers import NO_STAND_INS, Sandbox, Worker
from autograder.results import Verdict
from hwkit import source
from hwkit.diagnose import diagnose
from hwkit.manifest import Question
from hwkit.messages import Writer, listing
from hwkit.outcome import Fault, Kind, Outcome
from hwkit.toplevel import SPARE_SECONDS, Plan, vet

T = TypeVar("T")
LOADING_SHARE = 0.2  # Of the deadline, for trying the top-level statements.
FIRST_PASS_SHARE = 0.85  # The rest is kept for follow-through.
LOAD_FACTOR = 4  # Loading the whole file may take this many times the limit of one test.
# An earlier answer may return a list or float32 and be right, though a later one then cannot use it.
OTHER_TYPE = re.compile(r"dtype|scalar type|same type|'list'|list indices|multiply sequence")
STATES = {Kind.NOT_STARTED: "not started", Kind.TIMEOUT: "timed out", Kind.DEADLINE: "timed out"}


def grade(suite: Suite, sandbox: Sandbox, path: Path, seed: int) -> dict[str, Any]:
    try:
        found = upload.find(path, suite.job.manifest)
    except upload.Refused as reason:
        return results.refused(suite.job.manifest, str(reason))
    return Grading(suite, sandbox, found, seed).results()


def shares(tasks: list[T], end: float) -> Iterator[tuple[T, float]]:
    """Each task with its deadline: all the time that is left, less half an equal share for each later one."""
    reserve = (end - time.monotonic()) / (2 * max(len(tasks), 1))
    for index, task in enumerate(tasks, 1):
        yield task, end - reserve * (len(tasks) - index)


class Grading:
    def __init__(self, suite: Suite, sandbox: Sandbox, found: upload.Upload, seed: int) -> None:
        self.suite, self.sandbox, self.found, self.seed = suite, sandbox, found, seed
        self.manifest = manifest = suite.job.manifest
        self.started = time.monotonic()
        self._met_other_type = set[tuple[str, bool]]()
        self._unused: Worker | None = None
        files = {**found.helpers, manifest.filename: found.text.encode()}
        sandbox.stage(files)
        self.statements = source.split(found.text, str(sandbox.folder / manifest.filename))
        sources = {name: content.decode(errors="replace") for name, content in files.items()}
        self.writer = Writer(manifest, sources)
        self.plan = self.writer.plan = self._vet()

    def results(self) -> dict[str, Any]:
        groups = [(question, hidden) for hidden in (False, True) for question in self.manifest.questions]
        verdicts = {
            (question.name, hidden): self._verdict(self.run(question, hidden, deadline), hidden)
            for (question, hidden), deadline in shares(groups, self._moment(FIRST_PASS_SHARE))
        }
        # Last, and in the order of the questions: an answer is lent only once its own grade is final.
        retries = [
            (question, hidden, lent)
            for question in self.manifest.questions
            for hidden in (False, True)
            if (lent := self._to_lend(question, hidden, verdicts))
        ]
        for (question, hidden, lent), deadline in shares(retries, self._moment(1)):
            if not self.run(question, hidden, deadline, lent).failures:
                text = f"Passed with the reference's {listing(lent)} in place of yours: one mistake costs points once."
                verdicts[question.name, hidden] = Verdict(question.name, hidden, True, text, "followed through")
        notes = [f"Graded {self.found.name}.", *self.plan.notes()]
        notes += [f"Confinement: {', '.join(self.sandbox.layers) or 'none'}. {self.sandbox.warning}".strip()]
        facts = {
            "file": results.bounded(self.found.name),
            "layers": self.sandbox.layers,
            "warning": self.sandbox.warning,
        }
        return results.graded(self.manifest, notes, list(verdicts.values()), **facts)

    def run(self, question: Question, hidden: bool, deadline: float, lent: list[str] | None = None) -> Run:
        if self.plan.is_broken(question.name):
            return self.suite.run(
                question, hidden, lambda _: Outcome(fault=Fault(Kind.MISSING, question.name)), self.seed
            )
        seconds = self.manifest.cpu_seconds
        with self._loaded(deadline, lent) as worker:
            return self.suite.run(
                question,
                hidden,
                lambda probe: worker.run(probe, seconds),
                self.seed,
                lambda _: bool(lent),
                worker.expect,
            )

    def _loaded(self, deadline: float, lent: list[str] | None) -> Worker:
        """A worker that has loaded the file, and has run no test."""
        if self._unused:
            worker, self._unused = self._unused, None
            worker.deadline = deadline
            return worker
        worker = Worker(self.sandbox, deadline)
        stand_ins = self.suite.reference.lend(lent) if lent else NO_STAND_INS
        worker.execute(self.plan.kept, LOAD_FACTOR * self.manifest.cpu_seconds, stand_ins)
        return worker

    def _moment(self, share: float) -> float:
        return self.started + share * self.manifest.deadline_seconds

    def _vet(self) -> Plan:
        """Try the top-level statements, before any test. If all run, that worker serves for the first tests."""
        deadline, kept = self._moment(LOADING_SHARE), list[source.Statement]()
        worker = Worker(self.sandbox, deadline)

        def attempt(statement: source.Statement, seconds: float) -> str | None:
            nonlocal worker
            if time.monotonic() > deadline:
                # No time to try it. An import or a definition is harmless; anything else may not be.
                harmless = statement.package or statement.is_definition
                return None if harmless else self.writer.top_level(Fault(Kind.DEADLINE))
            if not worker.alive:
                worker = Worker(self.sandbox, deadline)
                worker.execute(kept, LOAD_FACTOR * self.manifest.cpu_seconds)
            fault = worker.execute([statement], seconds, imports=seconds > SPARE_SECONDS)
            if fault is None:
                kept.append(statement)
                return None
            if fault.kind is Kind.MEMORY:
                worker.close()
            return self.writer.top_level(fault)

        plan = vet(self.statements, self.manifest, self.found.helper_names, attempt)
        if plan.skipped or len(kept) < len(plan.kept):
            worker.close()
        else:
            self._unused = worker
        return plan

    def _to_lend(self, question: Question, hidden: bool, verdicts: dict[tuple[str, bool], Verdict]) -> list[str]:
        """The failed or dropped answers that a failed one may depend on. Public credit looks at public verdicts."""
        if verdicts[question.name, hidden].passed or self.plan.is_broken(question.name):
            return []
        names, index = self.manifest.names, self.manifest.names.index(question.name)
        earlier, uses = names[:index], self.suite.reference.solution.uses
        # A file from before a question was dropped still holds the student's own answer to it.
        given = [name for name in self.suite.job.given if uses(name).isdisjoint(names[index:])]
        if any(question.name in s.binds and not s.package for s in self.statements) or not self.found.helpers:
            used = source.reachable(self.statements, [question.name]) | self.suite.called(question)
            earlier = [name for name in earlier if name in used]
        if (question.name, hidden) in self._met_other_type:
            return earlier + given
        return [x for x in earlier if not (verdicts[x, False].passed and verdicts[x, hidden].passed)] + given

    def _verdict(self, run: Run, hidden: bool) -> Verdict:
        name, kind = run.trial.question.name, "hidden" if hidden else "public"
        if not run.failures:
            return Verdict(name, hidden, True, f"Passed the {kind} tests ({run.tests}).", "passed")
        diagnosis = diagnose(run.trial)
        findings = [finding for _, finding in run.failures]
        if any(finding.fault and OTHER_TYPE.search(finding.fault.text) for finding in findings):
            self._met_other_type.add((name, hidden))
        last = findings[-1].fault
        state = STATES.get(last.kind, "wrong") if last else "wrong"
        telling = (f for f in findings if diagnosis and diagnosis.explains(f))
        text = self.writer.write(next(telling, findings[-1] if state != "wrong" else findings[0]), diagnosis, hidden)
        if not hidden:
            text += f"\n\nOn your computer: pytest {self.manifest.name} --question {name}"
        cause, known = (diagnosis.sentence, diagnosis.known) if diagnosis else ("", False)
        return Verdict(name, hidden, False, text, state, cause, known)
