"""Digests that tell whether something kept from an earlier run still holds."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import hwkit
from autograder.files import read_tree
from autograder.judge.job import Job
from hwkit.core.model.manifest import distribution_of


def of_files(files: Mapping[str, bytes]) -> str:
    listing = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return hashlib.sha256(json.dumps(listing, sort_keys=True).encode()).hexdigest()


def of_job(job: Job) -> str:
    """Covers all that decides a result, other than the submission."""
    folders = [job.public, job.private, Path(__file__).parents[1], Path(hwkit.__file__).parent]
    files = {
        name: data for index, folder in enumerate(folders) for name, data in read_tree(folder, f"{index}/").items()
    }
    packages = {"numpy", "cloudpickle", job.manifest.framework, *map(distribution_of, job.manifest.packages)}
    versions = {name: [found.version for found in metadata.distributions(name=name)] for name in packages}
    return of_files({"job": json.dumps([job.to_dict(), sys.version, versions], sort_keys=True).encode(), **files})


def of_engine() -> str:
    """Covers what decides a result in any assignment: the grader's code, Python and the installed packages."""
    trees = read_tree(Path(__file__).parents[1], "autograder/") | read_tree(Path(hwkit.__file__).parent, "hwkit/")
    return of_files(trees | {"python": sys.version.encode(), "installed": of_installed().encode()})


def of_installed() -> str:
    """Covers every installed package, since an answer may import one that the assignment does not name."""
    return of_files({f"{found.name} {found.version}": b"" for found in metadata.distributions()})
