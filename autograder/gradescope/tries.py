"""The limit on submissions, counted from Gradescope's `submission_metadata.json`.

Time is the submission's own and never the clock's, so a regrade gives the same answer.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Status

UNCOUNTED = "uncounted"  # Only the latest submission comes with its results, so each hands this list to the next.
OVER = "over_the_limit"
MAX_LISTED = 500


@dataclass(frozen=True)
class Tries:
    """What one student has submitted before."""

    manifest: Manifest
    counted: list[datetime] = field(default_factory=list)  # The graded submissions within the limit's hours.
    uncounted: list[str] = field(default_factory=list)  # The times of those that were not graded.
    latest: dict[str, Any] = field(default_factory=dict)  # The last one on which the autograder ran to its end.

    @classmethod
    def read(cls, path: Path, manifest: Manifest) -> Tries:
        if not manifest.submissions or not path.exists():
            return cls(manifest)
        metadata = json.loads(path.read_bytes())
        now = datetime.fromisoformat(metadata["created_at"])
        listed = metadata.get("previous_submissions") or []
        earlier = [submission for submission in listed if _time(submission) < now]
        earlier.sort(key=_time)
        uncounted = _uncounted(earlier)

        window = timedelta(hours=manifest.submissions["hours"])
        counted = []
        latest = {}
        for submission in earlier:
            if submission.get("autograder_error"):
                continue
            latest = submission
            if submission["submission_time"] not in uncounted and now - _time(submission) < window:
                counted.append(_time(submission))
        return cls(manifest, counted=counted, uncounted=uncounted[-MAX_LISTED:], latest=latest)

    @property
    def are_used_up(self) -> bool:
        return bool(self.manifest.submissions) and len(self.counted) >= self._limit

    def noted(self, results: dict[str, Any]) -> dict[str, Any]:
        """The results of this submission, with how many tries it leaves."""
        if not self.manifest.submissions:
            return results
        if results["extra_data"]["status"] == Status.GRADED:
            note = f"This is graded submission {len(self.counted) + 1} of {self._limit} in {self._hours:g} hours."
        else:
            note = "This submission does not count against your limit."
        facts = results["extra_data"] | {UNCOUNTED: self.uncounted}
        return results | {"output": f"{results['output']}\n{note}", "extra_data": facts}

    def previous(self) -> dict[str, Any]:
        """The last results again, so that the score is kept."""
        again = self.counted[-self._limit] + timedelta(hours=self._hours, seconds=59)
        results = dict(self.latest.get("results") or {})
        results.setdefault("score", float(self.latest.get("score") or 0))
        results["output"] = (
            f"This submission was not graded: the limit is {self._limit} in {self._hours:g} hours. These are the "
            f"results of your last graded one. You can submit again at {again:%Y-%m-%d %H:%M} (UTC{again:%z})."
        )
        facts = results.get("extra_data") or {}
        results["extra_data"] = facts | {UNCOUNTED: self.uncounted, OVER: True}
        return results

    @property
    def _limit(self) -> int:
        return int(self.manifest.submissions["limit"])

    @property
    def _hours(self) -> float:
        return self.manifest.submissions["hours"]


def _uncounted(earlier: list[dict[str, Any]]) -> list[str]:
    """The list that the latest results hand on, with their own submission if it was not graded."""
    for submission in reversed(earlier):
        if submission.get("results"):
            facts = submission["results"].get("extra_data") or {}
            times = list(facts.get(UNCOUNTED, []))
            if facts.get(OVER) or facts.get("status", Status.GRADED) != Status.GRADED:
                times.append(submission["submission_time"])
            return times
    return []


def _time(submission: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(submission["submission_time"])
