"""The slow part of a build: running an assignment's suites on its reference. What comes of it is kept for the next."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from autograder.build import recording
from autograder.errors import GradeworkError
from autograder.files import write_whole
from autograder.judge import digest
from autograder.judge.client import Judge
from autograder.judge.headlines import title
from autograder.judge.job import Job
from hwkit.core.feedback import wording
from hwkit.core.model.conditions import Condition
from hwkit.core.model.report import Report
from hwkit.core.model.scoring import score
from hwkit.student.recording import FORMAT

CACHE = ".cache"  # In the output folder.


class Recorded(BaseModel):
    """What a student zip needs from the suites, with the digest of all that it was made from."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    digest: str
    recording: bytes
    conditions: dict[str, list[tuple[str, float, str]]]  # Each question's: text, cost, and what students read.

    def declared(self) -> dict[str, list[Condition]]:
        return {
            name: [Condition(text, cost, worded=worded) for text, cost, worded in listed]
            for name, listed in self.conditions.items()
        }


def kept(job: Job, out: Path) -> Recorded | None:
    """What an earlier build into `out` recorded, if nothing that it was made from has changed."""
    try:
        recorded = Recorded.model_validate_json(_file(job, out).read_bytes())
    except (OSError, ValueError):  # It is absent or damaged, so it is made afresh.
        return None
    if recorded.digest != _digest(job):
        return None
    return recorded


def keep(job: Job, recorded: Recorded, out: Path) -> None:
    write_whole(_file(job, out), recorded.model_dump_json().encode())


def record(judge: Judge) -> Recorded:
    """Run the suites. On the way, the reference must earn full marks."""
    made_from = _digest(judge.job)
    declared = judge.ask(recording.declared)
    public_results = judge.ask(recording.task)
    _require_full_marks(judge.grade(judge.job.reference))
    fields = {name: [(each.text, each.cost, each.worded) for each in listed] for name, listed in declared.items()}
    return Recorded(digest=made_from, recording=public_results, conditions=fields)


def _file(job: Job, out: Path) -> Path:
    return out / CACHE / f"{job.manifest.name}.json"


def _digest(job: Job) -> str:
    code = {recording.__name__: Path(recording.__file__).read_bytes()}
    return digest.of_files(code | {"job": digest.of_job(job).encode(), "format": str(FORMAT).encode()})


def _require_full_marks(report: Report) -> None:
    manifest = report.manifest
    for verdict in report.verdicts:
        if not verdict.state.is_right:
            raise GradeworkError(
                f"{manifest.name}: as a submission, the reference would earn {score(report):g} of "
                f"{manifest.most:g}. {title(verdict)}: {wording.message(verdict)}\n" + "\n".join(report.notes)
            )
