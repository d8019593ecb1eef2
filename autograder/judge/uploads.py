"""Finds the work in whatever was uploaded."""

from __future__ import annotations

from pathlib import Path

from autograder.judge.archives import Listing
from hwkit.core.loading.entries import Refused
from hwkit.core.loading.submissions import Submission, choose
from hwkit.core.model.manifest import Manifest


def find(path: Path, manifest: Manifest) -> Submission:
    """The work in a file, a folder or an archive.

    Raises Refused if there is none. An OSError is a fault of the machine, and says nothing about the upload.
    """
    listing = Listing(path)
    work = choose(listing.entries, listing.unopened, manifest)
    if "import *" not in work.text and not any(name in work.text for name in manifest.holders):
        raise Refused(f"Found {work.name}, but it holds none of the functions of {manifest.name}.")
    return work
