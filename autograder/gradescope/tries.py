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
    """`counted` holds the times of the graded submissions within the limit's hours, and `latest` the last of all."""

    manifest: Manifest
    counted: list[datetime] = field(default_factory=list)
    uncounted: list[str] = field(default_factory=list)
    latest: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, manifest: Manifest) -> Tries:
        if not manifest.submissions or not path.exists():
            return cls(manifest)
        metadata = json.loads(path.read_bytes())
        now = datetime.fromisoformat(metadata["created_at"])
        earlier = sorted((x for x in metadata.get("previous_submissions") or [] if _time(x) < now), key=_time)
        latest: Any = next((x for x in reversed(earlier) if x.get("results")), earlier[-1] if earlier else {})
        facts = (latest.get("results") or {}).get("extra_data") or {}
        uncounted = list(facts.get(UNCOUNTED, []))
        if facts.get(OVER) or facts.get("status", Status.GRADED) != Status.GRADED:
            uncounted.append(latest["submission_time"])
        counted = [
            _time(x)
            for x in earlier
            if not x.get("autograder_error") and x["submission_time"] not in uncounted
            if now - _time(x) < timedelta(hours=manifest.submissions["hours"])
        ]
        scored: Any = next((x for x in reversed(earlier) if not x.get("autograder_error")), {})
        return cls(manifest, counted, uncounted[-MAX_LISTED:], scored)

    @property
    def are_used_up(self) -> bool:
        return bool(self.manifest.submissions) and len(self.counted) >= self.manifest.submissions["limit"]

    def noted(self, results: dict[str, Any]) -> dict[str, Any]:
        """The results of this submission, with how many tries it leaves."""
        if not self.manifest.submissions:
            return results
        limit, hours = self.manifest.submissions["limit"], self.manifest.submissions["hours"]
        counts = results["extra_data"]["status"] == Status.GRADED
        note = f"This is graded submission {len(self.counted) + 1} of {limit:g} in {hours:g} hours."
        output = f"{results['output']}\n{note if counts else 'This submission does not count against your limit.'}"
        return results | {"output": output, "extra_data": results["extra_data"] | {UNCOUNTED: self.uncounted}}

    def previous(self) -> dict[str, Any]:
        """The last results again, so that the score is kept."""
        limit, hours = self.manifest.submissions["limit"], self.manifest.submissions["hours"]
        again = self.counted[-int(limit)] + timedelta(hours=hours, seconds=59)
        results = self.latest.get("results") or {}
        output = (
            f"This submission was not graded: the limit is {limit:g} in {hours:g} hours. These are the results of "
            f"your last graded one. You can submit again at {again:%Y-%m-%d %H:%M} (UTC{again:%z})."
        )
        facts = (results.get("extra_data") or {}) | {UNCOUNTED: self.uncounted, OVER: True}
        return {"score": float(self.latest.get("score") or 0)} | results | {"output": output, "extra_data": facts}


def _time(submission: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(submission["submission_time"])
