"""The one account of a graded submission. Gradescope's JSON, the terminal, the CSV and the pages are views of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from hwkit.core.model.manifest import Manifest
from hwkit.core.model.measure import Measure


class State(StrEnum):
    """How a question stands."""

    PASSED = "passed"
    FOLLOWED_THROUGH = "followed through"  # Passed with the reference's version of an earlier answer.
    WRONG = "wrong"
    TIMED_OUT = "timed out"
    NOT_STARTED = "not started"
    WAITING = "waiting"  # It calls an answer that is not started.
    NOT_RUN = "not run"
    PARTLY_RUN = "passed, of the tests that ran"  # Only on the student's computer, as is the next.
    KIT_FAULT = "the kit is at fault"

    @property
    def is_right(self) -> bool:
        return self in (State.PASSED, State.FOLLOWED_THROUGH)


class Status(StrEnum):
    """Whether a submission was graded at all."""

    GRADED = "graded"
    REFUSED = "refused"
    GRADER_ERROR = "grader_error"


class Gap(StrEnum):
    """Something that the confinement lets a submission do."""

    READ = "read the reference and the hidden tests"
    WRITE = "change your files"
    NETWORK = "use the network and start programs"
    MEMORY = "use any amount of memory"


@dataclass(frozen=True)
class FailingCase:
    """A failing case, as far as the student may see it. For a hidden case it holds shapes, and no values."""

    call: str | None  # None if the case failed before its first probe.
    problems: list[str]
    shows_cause: bool = False  # Whether the verdict's cause is seen in this case.
    factor: float | None = None  # The result is this many times the expected one.


@dataclass(frozen=True)
class WrongStep:
    """The first call that an answer makes, of another function of the assignment, and that no right answer makes."""

    function: str
    number: int  # Among the answer's calls of that function, from 0.
    calls: int  # How many of those there are.
    parameters: list[str]  # Those that get other values.


@dataclass(frozen=True)
class Mend:
    """Small edits with which a wrong answer earns points, on its public or its hidden cases. It holds no edit."""

    places: list[str]  # Of the edits, such as "line 12". Empty if the assignment points at no lines.
    cost: float  # Of all the edits, as a share of the points.
    when: dict[str, float] = field(default_factory=dict)  # The conditions under which it is wrong even so.
    of_result: list[str] = field(default_factory=list)  # Those of them that describe the result, and not the case.
    edits: int = 1  # Two may lie on one line.
    worded: dict[str, str] = field(default_factory=dict)  # What students read for each of `when`.


@dataclass(frozen=True)
class Verdict:
    """The facts about one question's public or hidden tests. `wording` puts them into words."""

    question: str
    hidden: bool
    state: State

    # What decides the points, beside the state.
    when: dict[str, float] = field(default_factory=dict)  # The conditions under which it is wrong, and their costs.
    of_result: list[str] = field(default_factory=list)  # Those of them that describe the result, and not the case.
    price: float | None = None  # The cost of the catalogued mistake that the answer is. A wrong method costs 1.
    mend: Mend | None = None  # None too if the mended answer earns nothing on these cases.
    lent: list[str] = field(default_factory=list)  # The reference's answers that stood in for the student's.

    # Those of `when` that only cover the failures, and are not shown to cause them: how many cases fail, of how many.
    seen: dict[str, list[int]] = field(default_factory=dict)
    failed_examples: int = 0  # Worked examples that fail beside the cases of `when`.
    worded: dict[str, str] = field(default_factory=dict)  # What students read for each of `when`.

    # What was run, and what failed.
    tests: int = 0
    results: int = 0
    shown: list[FailingCase] = field(default_factory=list)
    more_failures: int = 0  # Beside those shown. It is 0 where the cases were not all run.
    banned: str = ""  # What it called that is banned, as the assignment names it.
    waits_for: str = ""  # The answer that it calls, and that is not started.
    calls_wrong: str = ""  # An earlier answer that it calls, and that fails too.
    kit_fault: str = ""
    behaviour: str = ""  # A digest of how it fails its public cases. Answers that fail alike have the same.

    # Why it failed, and where.
    cause: str = ""
    known: bool = False  # Whether the cause is a catalogued mistake.
    line: int | None = None  # Of the answer file: the one that a small edit mends, or that raised.
    mended: list[tuple[str, str]] = field(default_factory=list)  # The place and code of each line that an edit mends.
    step: WrongStep | None = None

    # Of a measured question, once a value was measured.
    measure: Measure | None = None
    metric: float | None = None
    odd_metric: str = ""  # In place of a metric that JSON cannot hold: "nan", "inf" or "-inf".

    @property
    def has_failed(self) -> bool:
        return self.state in (State.WRONG, State.TIMED_OUT)


@dataclass(frozen=True)
class Report:
    """All that was found about one submission. `scoring` turns it into points.

    `verdicts` are in the order of the questions, public before hidden.
    """

    manifest: Manifest
    status: Status
    verdicts: list[Verdict]
    notes: list[str] = field(default_factory=list)  # For the student. Where nothing was graded, the first says why.
    file: str = ""
    layers: list[str] = field(default_factory=list)  # Of confinement.
    gaps: list[Gap] = field(default_factory=list)  # What those leave open.
    for_staff: str = ""  # Why the grader failed. It may quote the suites.
    passed_over: list[str] = field(default_factory=list)  # Files that may hold answers that were not graded.
    doubts: list[str] = field(default_factory=list)  # Other reasons for a person to look.
    cut_short: bool = False  # Whether a limit on time ended a search for a mend, so that points may be missing.

    @classmethod
    def ungraded(cls, manifest: Manifest, status: Status, note: str, for_staff: str = "") -> Report:
        verdicts = []
        for name in manifest.names:
            verdicts.append(Verdict(name, hidden=False, state=State.NOT_RUN))
            verdicts.append(Verdict(name, hidden=True, state=State.NOT_RUN))
        return cls(manifest, status, verdicts, [note], for_staff=for_staff)
