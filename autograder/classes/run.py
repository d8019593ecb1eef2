"""What one run of `grade-class` was asked, and what it came to."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from autograder.classes.adjustments import Adjustments
from autograder.classes.copies import Copies
from autograder.classes.gradebooks.book import Change, Gradebook
from autograder.classes.late import Deadline
from autograder.classes.review import Suspect
from autograder.classes.roster import Download, File, Lateness, Person, Row
from autograder.course.course import Assignment, Seed


@dataclass(frozen=True)
class Options:
    export: Path
    out: Path
    gradebook: Path | None = None
    column: str | None = None
    keep_higher: bool = False
    due: str | None = None
    jobs: int | None = None
    seed: int | None = None
    source: str | None = None
    groups: Path | None = None
    unscaled: bool = False
    adjustments: tuple[Path, ...] = ()
    earlier: tuple[Path, ...] = ()
    lines: bool = False
    forget: bool = False
    unconfined: bool = False


@dataclass
class Run:
    """`files` is the account of the download, with whose each file is. The keys of `copies` are indices of `rows`.

    `lateness` is by each student's `id()`, and `codes` by each hand-in's.
    """

    assignment: Assignment
    options: Options
    seed: Seed
    download: Download
    gradebook: Gradebook | None
    copies: Copies
    notes: list[str]
    deadline: Deadline
    lateness: dict[int, Lateness]
    adjustments: Adjustments
    codes: dict[int, str]
    written_points: float
    has_slip_days: bool
    rows: list[Row] = field(default_factory=list)
    files: list[tuple[File, list[Person]]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)

    @property
    def out_of(self) -> float:
        """Full marks. Extra credit comes on top."""
        return self.assignment.manifest.total + self.written_points

    @property
    def facts(self) -> dict[str, str]:
        """All that was chosen for the instructor, for the console and the report."""
        manifest, book = self.assignment.manifest, self.gradebook
        facts = {
            "Course": self.assignment.course.label,
            "Assignment": f"{manifest.name}, version {manifest.version}",
            "Seed": str(self.seed),
            "Download": f"{self.options.export}, read as from {self.download.source}",
        }
        if self.deadline.due:
            facts["Due"] = str(self.deadline)
        if self.options.adjustments:
            facts["Adjustments"] = ", ".join(map(str, self.options.adjustments))
        if self.options.earlier:
            facts["Compared with"] = ", ".join(map(str, self.options.earlier))
        if book:
            facts["Gradebook"] = f"{self.options.gradebook}, from {book.system}"
            facts["Column"] = book.title
        return facts

    @property
    def overwritten(self) -> list[Change]:
        """Those of cells that held a grade, the ones that fall first."""
        return sorted((c for c in self.changes if c.old), key=lambda c: (not c.falls, c.row.name.casefold()))
