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

# Only the latest submission comes with its results, so each hands these facts to the next in its `extra_data`.
UNCOUNTED = "uncounted"  # The times of the submissions that were not graded.
PENDING = "pending"  # The times of those that had no score yet, so that it is not known whether they were.
KEPT_VERSION = "kept_version"  # The version of the assignment that gave the last real score.

# What the results of a submission over the limit say of it.
OVER = "over_the_limit"
KEPT_FROM = "kept_from"  # The time of the submission whose score they repeat.
MAX_LISTED = 500


@dataclass(frozen=True)
class Upload:
    """An earlier submission, as the metadata lists it."""

    stamp: str  # Its time, as Gradescope writes it.
    score: float | None  # None while it is being graded.
    results: dict[str, Any]
    has_failed: bool  # By no fault of the student's.

    @classmethod
    def of(cls, entry: dict[str, Any]) -> Upload:
        results = entry.get("results") or {}
        score = results.get("score", entry.get("score"))
        return cls(
            stamp=entry["submission_time"],
            score=None if score in (None, "") else float(score),
            results=results,
            has_failed=bool(entry.get("autograder_error")),
        )

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.stamp)

    @property
    def facts(self) -> dict[str, Any]:
        return self.results.get("extra_data") or {}

    @property
    def shows_a_grade(self) -> bool:
        """Whether its results are those of graded work, be it its own or an earlier submission's."""
        return bool(self.results) and self.facts.get("status", Status.GRADED) == Status.GRADED

    @property
    def was_graded(self) -> bool:
        return self.shows_a_grade and not self.facts.get(OVER)


@dataclass(frozen=True)
class Tries:
    """What one student has submitted before."""

    manifest: Manifest
    counted: list[datetime] = field(default_factory=list)  # The real tries within the limit's hours.
    uncounted: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    kept: Upload | None = None  # The last real try that has a score.
    witness: Upload | None = None  # The last submission that comes with results of ours.

    @classmethod
    def read(cls, path: Path, manifest: Manifest) -> Tries:
        if not manifest.submissions or not path.exists():
            return cls(manifest)
        metadata = json.loads(path.read_bytes())
        now = datetime.fromisoformat(metadata["created_at"])
        listed = [Upload.of(entry) for entry in metadata.get("previous_submissions") or []]
        earlier = [upload for upload in listed if upload.time < now and not upload.has_failed]
        earlier.sort(key=lambda upload: upload.time)
        with_results = [upload for upload in earlier if upload.results]
        witness = with_results[-1] if with_results else None

        real: list[Upload] = []
        uncounted = []
        for upload in earlier:
            if _is_real(upload, witness, real, manifest):
                real.append(upload)
            else:
                uncounted.append(upload.stamp)
        scored = [upload for upload in real if upload.score is not None]
        return cls(
            manifest,
            counted=_recent(real, now, manifest),
            uncounted=uncounted[-MAX_LISTED:],
            pending=[upload.stamp for upload in earlier if upload.score is None][-MAX_LISTED:],
            kept=scored[-1] if scored else None,
            witness=witness,
        )

    @property
    def are_used_up(self) -> bool:
        """Whether the last real score stands in for this submission's.

        It cannot if there is none yet, or if it came from tests that have since been mended.
        """
        if not self.kept or self._kept_version not in (None, self.manifest.version):
            return False
        return len(self.counted) >= self._limit

    def noted(self, results: dict[str, Any]) -> dict[str, Any]:
        """The results of this submission, with how many tries it leaves."""
        if not self.manifest.submissions:
            return results
        facts = results["extra_data"] | self._handed_on
        limit = f"{self._limit} in {self._hours:g} hours"
        if facts["status"] != Status.GRADED:
            note = "This submission does not count against your limit."
            facts[KEPT_VERSION] = self._kept_version
        elif len(self.counted) < self._limit:
            note = f"This is graded submission {len(self.counted) + 1} of {limit}."
        elif self.kept:
            note = f"This submission is over the limit of {limit}. It was graded because the tests have changed."
        else:
            note = f"This submission is over the limit of {limit}. It was graded because you had no score yet."
        return results | {"output": f"{results['output']}\n{note}", "extra_data": facts}

    def previous(self) -> dict[str, Any]:
        """The last real score again, with its results if they are at hand."""
        assert self.kept
        results: dict[str, Any] = {"score": self.kept.score, "extra_data": {}}
        if self.witness and self._witness_shows_kept:
            results = dict(self.witness.results)
        again = self.counted[-self._limit] + timedelta(hours=self._hours, seconds=59)
        results["output"] = (
            f"This submission was not graded: the limit is {self._limit} in {self._hours:g} hours. You keep the "
            f"score of your submission of {self.kept.time:%Y-%m-%d %H:%M}. "
            f"You can submit again at {again:%Y-%m-%d %H:%M} (UTC{again:%z})."
        )
        if self.counted[-1] > self.kept.time:
            results["output"] += (
                " A later one was still being graded. To have its score instead, activate it in Submission History."
            )
        facts = results.get("extra_data") or {}
        own = {OVER: True, KEPT_FROM: self.kept.stamp, KEPT_VERSION: self._kept_version}
        results["extra_data"] = facts | self._handed_on | own
        return results

    @property
    def _witness_shows_kept(self) -> bool:
        if not self.witness or not self.kept or not self.witness.shows_a_grade:
            return False
        return self.witness.time >= self.kept.time and self.witness.score == self.kept.score

    @property
    def _kept_version(self) -> str | None:
        """None if no results tell."""
        if not self.witness:
            return None
        return self.witness.facts.get(KEPT_VERSION, self.witness.facts.get("version"))

    @property
    def _handed_on(self) -> dict[str, Any]:
        return {UNCOUNTED: self.uncounted, PENDING: self.pending}

    @property
    def _limit(self) -> int:
        return int(self.manifest.submissions["limit"])

    @property
    def _hours(self) -> float:
        return self.manifest.submissions["hours"]


def _is_real(upload: Upload, witness: Upload | None, real_before: list[Upload], manifest: Manifest) -> bool:
    """Whether a submission was graded, or is being graded."""
    if upload.results:
        return upload.was_graded
    if witness and upload.time < witness.time and upload.stamp not in witness.facts.get(PENDING, []):
        return upload.stamp not in witness.facts.get(UNCOUNTED, [])

    # No results tell, as after a failure of the platform. A 0 may have been a refusal, so it costs no try.
    if upload.score == 0:
        return False
    if len(_recent(real_before, upload.time, manifest)) < manifest.submissions["limit"]:
        return True
    # Over the limit, it repeated an earlier score. So one that is new was its own.
    return upload.score is not None and all(upload.score != before.score for before in real_before)


def _recent(uploads: list[Upload], now: datetime, manifest: Manifest) -> list[datetime]:
    window = timedelta(hours=manifest.submissions["hours"])
    return [upload.time for upload in uploads if now - upload.time < window]
