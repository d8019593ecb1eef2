"""What a system's reader is given, and what it provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classes.roster import Handin, Person
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class Context:
    """`enrolled` are the gradebook's people, whose ids settle a name that can be read in two ways."""

    manifest: Manifest
    enrolled: Sequence[Person] = ()

    def known(self, kind: str) -> dict[str, Person]:
        return {value: person for person in self.enrolled for own, value in person.keys if own == kind}


@dataclass(frozen=True)
class Reader:
    """`claims` tells whether an entry is named as this system names them, and `read` gets those that are.

    `doubt` says why the hand-ins that were read may not be this system's after all.
    `own_files` are those that the system adds, which are nobody's.
    """

    title: str
    claims: Callable[[Path], bool]
    read: Callable[[list[Path], Context], list[Handin]]
    doubt: Callable[[list[Handin], Context], str] = lambda handins, context: ""
    own_files: tuple[str, ...] = ()
