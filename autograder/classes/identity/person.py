"""A person, as a download or a class list names them."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from autograder.classes.identity import names

Key = tuple[str, str]
"""The kind of an id, and the id. The kind is "email", or one that `Person.id_kind` can be."""


@dataclass(frozen=True, slots=True)
class Person:
    """A name with its ids.

    A feedback page is named after a digest of this repr, so a change to it breaks links that were handed out.
    """

    name: str
    id: str = ""
    email: str = ""
    id_kind: str = ""  # Who issued `id`: canvas, moodle, brightspace, anonymous, sis, login, or "" if unknown.
    other_ids: tuple[Key, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, name: str, ids: dict[str, str], email: str = "") -> Person:
        """A person from a row of a table. The first of `ids` that is not empty is the one shown."""
        name = " ".join(unicodedata.normalize("NFC", name).split())
        known = [(kind, value) for kind, value in ids.items() if value]
        if not known:
            return cls(name or email, email=email)
        kind, shown = known[0]
        return cls(name or shown, id=shown, email=email, id_kind=kind, other_ids=tuple(known[1:]))

    @property
    def keys(self) -> list[Key]:
        """All that is known of them but the name."""
        keys = [(self.id_kind, self.id), *self.other_ids, ("email", self.email)]
        return [(kind, value) for kind, value in dict.fromkeys(keys) if value]

    @property
    def is_named(self) -> bool:
        """False where a key stands in for the name."""
        return all(self.name != value for _, value in self.keys)

    @property
    def label(self) -> str:
        """How a message calls them."""
        if self.id and self.id not in self.name:
            return f"{self.name} ({self.id})"
        return self.name


def display_names(people: Sequence[Person]) -> list[str]:
    """Each one's name, with their id or email where another of them has the same name."""
    counts = Counter(names.unordered(person.name) for person in people)
    shown = []
    for person in people:
        key = person.id or person.email
        is_shared = counts[names.unordered(person.name)] > 1
        if is_shared and key and key != person.name:
            shown.append(f"{person.name} ({key})")
        else:
            shown.append(person.name)
    return shown
