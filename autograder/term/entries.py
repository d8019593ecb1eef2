"""What only the term's gradebook knew: grades and excuses that were entered after an assignment's last run.

They are kept in the term's folder, so that a later run without that gradebook does not lose them unsaid.
"""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from autograder.classes.concerns import some_of
from autograder.errors import GradeworkError
from autograder.term.standings import Standing, TermScore

FILE = ".entered.json"
MAX_NAMED = 10  # Entries in one message.


class Entry(BaseModel, frozen=True):
    """A cell that a person filled in, and that counts for a student."""

    assignment: str
    score: float | None  # None for an excuse or an N/A.
    student: str  # Their id, email or name.
    label: str  # How a message calls them.


ENTRIES = TypeAdapter(list[Entry])


def dumped(standings: list[Standing]) -> bytes:
    entries = []
    for standing in standings:
        entries += [_entry(standing, score) for score in standing.scores if score.is_from_export]
    return ENTRIES.dump_json(entries, indent=1)


def require_kept(out: Path, standings: list[Standing], exported: Collection[str]) -> None:
    """Stop if an entry of the last run would no longer count. `exported` are the assignments of this run's export."""
    now = {}
    for standing in standings:
        for score in standing.scores:
            now[score.name, _entry(standing, score).student] = score
    lost = []
    for entry in _read(out / FILE):
        current = now.get((entry.assignment, entry.student))
        if entry.assignment in exported or current is None:
            continue
        is_settled = current.is_left_out or current.is_entered_by_hand or current.score == entry.score
        has_work_instead = entry.score is not None and not current.lacks_work
        if not is_settled and not has_work_instead:
            lost.append(entry)
    if lost:
        named = some_of([f"{entry.label} in {entry.assignment}" for entry in lost], MAX_NAMED, "; ")
        raise GradeworkError(
            f"Nothing was changed. The last run in {out} counted grades or excuses that only its --gradebook had: "
            f"{named}. Give that again, or run grade-class with it so that the assignment's folder keeps them. "
            "To go on without them, choose another --out."
        )


def _entry(standing: Standing, score: TermScore) -> Entry:
    person = standing.person
    # A name may have bytes that are not UTF-8, which JSON cannot hold.
    label = person.label.encode(errors="replace").decode()
    student = ascii(person.id or person.email or person.name)
    return Entry(assignment=score.name, score=score.score, student=student, label=label)


def _read(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    try:
        return ENTRIES.validate_json(path.read_bytes())
    except ValueError:
        raise GradeworkError(f"{path} is damaged. Move it away, and run term again with --gradebook.") from None
