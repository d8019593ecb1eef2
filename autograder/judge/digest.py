"""Digests that tell whether something kept from an earlier run still holds."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path

import hwkit
from autograder.files import Tree, read_tree
from autograder.judge.job import Job
from hwkit.core.model.manifest import PUBLIC_SUITE
from hwkit.core.running.offered import offered


def of_files(files: Mapping[str, bytes]) -> str:
    listing = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    text = json.dumps(listing, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def of_job(job: Job) -> str:
    """One key for all that decides a result, other than the submission."""
    packages = offered(job.manifest.framework, job.manifest.packages)
    files = {
        "job": job.as_json(),
        "python": sys.version.encode(),
        "suite": (job.public / PUBLIC_SUITE).read_bytes(),
    }
    for name, distribution in packages.installed.items():
        files[f"package/{name}"] = distribution.version.encode()
    for name, content in job.given_files().items():
        files[f"given/{name}"] = content
    for name, content in read_tree(job.private, "private/").items():
        if not name.endswith(".md"):
            files[name] = content
    return of_files(files | _deciding_code())


def _deciding_code() -> Tree:
    """The code that runs in a judge or a worker."""
    engine = Path(__file__).parents[1]
    code = {"catalog.py": (engine / "catalog.py").read_bytes()}
    for part in ("judge/", "sandbox/"):
        code |= read_tree(engine / part, part)
    for name, content in read_tree(Path(hwkit.__file__).parent, "hwkit/").items():
        if not name.startswith("hwkit/student/"):
            code[name] = content
    return code
