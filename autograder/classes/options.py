"""What `grade-class` was asked."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """The command's arguments, as they were typed."""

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

    @property
    def tables(self) -> list[Path]:
        """The instructor's CSV files."""
        return [path for path in (self.gradebook, self.groups, *self.adjustments) if path]

    @property
    def secrets(self) -> list[Path]:
        """All that a submission must not read."""
        return [self.export, self.out, *self.earlier, *self.tables]
