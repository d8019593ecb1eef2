"""The one account of a graded submission. Gradescope's JSON, the terminal, the CSV and the pages are views of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from hwkit.core.model.manifest import Manifest


class State(StrEnum):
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
class Verdict:
    """One question at one visibility."""

    question: str
    hidden: bool
    state: State
    text: str = ""
    cause: str = ""  # The diagnosis.
    known: bool = False  # Whether that is a catalogued mistake.
    banned: str = ""  # What it called that is banned, as the assignment names it.
    waits_for: str = ""
    when: dict[str, float] = field(default_factory=dict)  # The conditions under which it is wrong, and their costs.
    exception: str = ""  # Those in one sentence.
    line: int | None = None  # Of the answer file: the one that a small edit mends, or that raised.
    metric: float | None = None  # Of a measured question.
    pointer: str = ""  # A sentence that points at the line or the step.
    calls_wrong: str = ""  # On the student's computer: an earlier answer that it calls, and that fails too.

    @property
    def has_failed(self) -> bool:
        return self.state in (State.WRONG, State.TIMED_OUT)


@dataclass(frozen=True)
class Report:
    """`verdicts` are in the order of the questions, public before hidden. `scoring` turns them into points."""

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
    written: dict[str, str] = field(default_factory=dict)  # The written answers, by their question's label.

    @classmethod
    def ungraded(cls, manifest: Manifest, status: Status, note: str, for_staff: str = "") -> Report:
        verdicts = [
            Verdict(name, hidden, State.NOT_RUN, "Not run.") for name in manifest.names for hidden in (False, True)
        ]
        return cls(manifest, status, verdicts, [note], for_staff=for_staff)
