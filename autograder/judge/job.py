"""All that a judge needs to know, in a form that needs nothing but the standard library to read."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from hwkit.core.model.manifest import Manifest

PACKAGED = "gradework_course"
JOB_FILE = "job.json"


def packaged_course() -> Path:
    """Where the wheel puts the course. In a checkout, the course lies beside the engine."""
    beside = Path(__file__).resolve().parents[2]
    return beside / PACKAGED if (beside / PACKAGED).is_dir() else beside


@dataclass(frozen=True)
class Job:
    """One assignment, with the seed of its hidden inputs.

    `root` holds assignments/ and solutions/. `given` names the questions that were dropped.
    """

    manifest: Manifest
    root: Path
    seed: int
    given: list[str]
    archive: Path | None = None  # The autograder zip that was unpacked into `root`, for this command alone.

    @property
    def public(self) -> Path:
        return self.root / "assignments" / self.manifest.name

    @property
    def private(self) -> Path:
        return self.root / "solutions" / self.manifest.name

    @property
    def reference(self) -> Path:
        return self.private / self.manifest.filename

    def given_files(self) -> dict[str, bytes]:
        return {name: (self.public / name).read_bytes() for name in self.manifest.files}

    def as_json(self) -> bytes:
        """The contents of a zip's job.json."""
        stored = {"manifest": asdict(self.manifest), "seed": self.seed, "given": self.given}
        return json.dumps(stored, indent=1).encode()

    @classmethod
    def read(cls, root: Path) -> Job:
        """The job whose job.json lies in `root`."""
        stored = json.loads((root / JOB_FILE).read_bytes())
        manifest = Manifest.from_dict(stored["manifest"])
        return cls(manifest=manifest, root=root, seed=stored["seed"], given=stored["given"])
