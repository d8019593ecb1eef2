"""What a system's reader is given, and what it provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.classes.downloads.drafts import Drafts
from autograder.classes.downloads.handin import Handin, System
from autograder.classes.identity.person import Person
from autograder.classes.identity.roster import Roster
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class Context:
    """What is known before a download is read."""

    manifest: Manifest
    enrolled: Sequence[Person] = ()  # Their ids settle a file's name that can be read in two ways.

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.enrolled)

    @cached_property
    def drafts(self) -> Drafts:
        return Drafts(self.manifest)


@dataclass(frozen=True)
class Reader:
    """How one system's downloads are read."""

    system: System
    claims: Callable[[Path], bool]  # Whether an entry is named as this system names them.
    read: Callable[[list[Path], Context], list[Handin]]  # Gets the entries that are.
    doubt: Callable[[list[Handin], Context], str] | None = None  # Why those may not be this system's after all.
    own_files: tuple[str, ...] = ()  # What the system adds, which is nobody's.
