"""What an edit may draw on, beside the code that it changes."""

from __future__ import annotations

from dataclasses import dataclass, field

from hwkit.core.mending.kinds import LAST_RANK


@dataclass(frozen=True)
class Scope:
    """What an expression could have used instead, and what is known of how the answer fails."""

    names: list[str] = field(default_factory=list)  # The local ones.
    unread: list[str] = field(default_factory=list)  # The local names that nothing reads.
    unread_items: list[str] = field(default_factory=list)  # Of dictionaries, as expressions.
    functions: dict[str, list[str]] = field(default_factory=dict)  # Of the file, with their parameters.
    modules: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # Of dictionaries, and the attributes of self.
    framework: str = "numpy"
    last_rank: int = LAST_RANK  # Edits of a higher rank need not be made.

    # From the docstring.
    numbers: list[float] = field(default_factory=list)
    mentioned: frozenset[str] = frozenset()  # Its words, in lower case.

    # From the exception, if the answer raises one.
    exception: str = ""
    unknown: str = ""  # The name or the attribute that Python did not find.
    near: list[str] = field(default_factory=list)  # Attributes that are spelled like it.
