"""What a run remembers of the written answers for the next one, in `written/marked.json`."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path

import pydantic

from autograder.classes.written.sheet import SheetRow
from autograder.errors import GradeworkError

FILE = "written/marked.json"


class Memory(pydantic.BaseModel):
    """It ties a mark to its answer where the row does not: one that was typed, or is from an older release."""

    format: int = 1
    class_id: str = ""  # Under which a browser keeps its marks, apart from any other class's.
    shown: dict[str, str] = {}  # The digest of each answer on the last run's page, by its code and label.
    ties: dict[str, str] = {}  # The digest that each such row was given for.

    @classmethod
    def read(cls, out: Path) -> Memory:
        path = out / FILE
        if not path.exists():
            return cls()
        try:
            return cls.model_validate_json(path.read_bytes())
        except pydantic.ValidationError:
            raise GradeworkError(
                f"{path} is damaged. Restore it, or delete it to let typed marks count for the answers as they are now."
            ) from None

    def given_for(self, rows: list[SheetRow], place: str, today: str) -> list[str]:
        """The digest of the answer that each row's mark was given for. `today` is that of the present answer."""
        digests = []
        repeats = Counter[tuple[Path, float | None, str]]()
        for row in rows:
            if row.digest or row.is_from_page:
                digests.append(row.digest)
                continue
            # The same mark in a further row of one sheet was given anew.
            repeats[row.path, row.points, row.comment] += 1
            facts = ascii([place, row.points, row.comment, repeats[row.path, row.points, row.comment]])
            key = hashlib.sha256(facts.encode()).hexdigest()[:16]
            if key not in self.ties:
                self.ties[key] = self._seen_by_marker(row, place, today)
            digests.append(self.ties[key])
        return digests

    def _seen_by_marker(self, row: SheetRow, place: str, today: str) -> str:
        seen = "" if row.is_unanswered else self.shown.get(place, today)
        if not seen and row.points:  # The marker found an answer that the last run did not.
            return today
        return seen
