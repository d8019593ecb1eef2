"""The two suites of an assignment in a judge, which runs them on many pieces of work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from autograder.judge.collection import Cases
from autograder.judge.job import Job
from autograder.judge.reference import Reference
from hwkit.core.mending.steps import Steps
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import KitError
from hwkit.core.model.probe import Expected, Probe, Runner
from hwkit.core.running.case import Case
from hwkit.core.running.checker import Checker
from hwkit.core.running.run import rehearse, require_passing, right_answer, run_question
from hwkit.core.running.timer import TimeUp, time_limit
from hwkit.core.running.trial import Trial


class Suite:
    """An assignment's cases, with the reference that says what they expect.

    A case that only calls `check` learns nothing of the student. So its body runs once, to gather its probes, and
    every submission then gets those. That saves two fifths of a class's time.
    """

    def __init__(self, job: Job, reference: Reference, cases: Cases) -> None:
        self.job = job
        self.reference = reference
        self.cases = cases
        self.gathered: dict[tuple[str, str], list[Probe]] = {}  # By the case's id and the salt.
        self.steps: dict[str, dict[str, Steps]] = {}  # Of right answers, by question and probe.
        self._ready_cases: dict[tuple[Case, str], Case] = {}
        self._stretches: dict[tuple[str, bool, int], list[list[Probe]]] = {}
        self._called: dict[str, set[str]] = {}

    def run(
        self,
        question: Question,
        hidden: bool,
        runner: Runner,
        seed: int,
        enough: Callable[[Trial], bool] | None = None,
    ) -> Trial:
        """Run a question's public or hidden cases. After a failure, stop if the trial so far is `enough`."""

        def should_stop(checker: Checker) -> bool:
            if checker.was_run and not checker.results:
                raise KitError(f"{checker.case.id} calls neither check nor observe, so it cannot fail.")
            if not any(result.has_failed for result in checker.results):
                return False
            return checker.trial.is_over or (enough is not None and enough(checker.trial))

        salt = self._salt(hidden, seed)
        cases = self._ready(question, hidden, salt)
        return run_question(question, cases, runner, self.reference, salt, should_stop)

    def stretches(self, question: Question, hidden: bool, seed: int) -> list[list[Probe]]:
        """The gathered probes as a runner gets them, cut wherever a case makes its own as it runs."""
        if (question.name, hidden, seed) not in self._stretches:
            stretches: list[list[Probe]] = [[]]
            for case in self._ready(question, hidden, self._salt(hidden, seed)):
                if case.probes is None:
                    stretches.append([])
                else:
                    stretches[-1] += case.probes
            self._stretches[question.name, hidden, seed] = stretches
        return self._stretches[question.name, hidden, seed]

    def expectations(self, question: Question, hidden: bool) -> dict[Probe, Expected]:
        """Every probe that a right answer meets, and what the reference makes of it."""
        salt = self._salt(hidden, self.job.seed)
        return rehearse(question, self._ready(question, hidden, salt), self.reference, salt)

    def called(self, question: Question) -> set[str]:
        """The functions that a question's tests call, however far one submission gets through them."""
        if question.name not in self._called:
            met = self.expectations(question, hidden=False) | self.expectations(question, hidden=True)
            functions: set[str] = set()
            for expected in met.values():
                functions.update(call.function for call in expected.calls)
            self._called[question.name] = functions
        return self._called[question.name]

    def _salt(self, hidden: bool, seed: int) -> str:
        name = self.job.manifest.name
        return f"{name}/hidden/{seed}" if hidden else name

    def _ready(self, question: Question, hidden: bool, salt: str) -> Iterator[Case]:
        """The cases, each with its probes if they can be gathered."""
        for case in self.cases[question.name, hidden]:
            if (case, salt) not in self._ready_cases:
                self._ready_cases[case, salt] = self._with_probes(question, case, salt)
            yield self._ready_cases[case, salt]

    def _with_probes(self, question: Question, case: Case, salt: str) -> Case:
        if case.observes:
            return case
        if (case.id, salt) not in self.gathered:
            self.gathered[case.id, salt] = self._gather(question, case, salt)
        probes = [probe.with_room_for(self.reference.expected(probe)) for probe in self.gathered[case.id, salt]]
        return replace(case, probes=probes)

    def _gather(self, question: Question, case: Case, salt: str) -> list[Probe]:
        gatherer = _Gatherer(case, Trial(question, self.reference), right_answer(self.reference), salt)
        try:
            with time_limit(self.job.manifest.deadline_seconds + 30):
                require_passing(gatherer)
        except TimeUp:
            raise KitError(f"{case.id} takes too long to make its inputs.") from None
        return gatherer.probes


class _Gatherer(Checker):
    """Lets a case make its probes, and runs none of them."""

    def check(self, probe: Probe) -> None:
        pass
