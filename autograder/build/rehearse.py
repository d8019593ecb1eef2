"""`gradework rehearse`: does with an autograder zip what Gradescope will do, as far as a computer can."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.build.grader import grader_files
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.files import write_tree

LAST_LINES = 3  # Of set-up's output, besides one for each package: they say how the image is confined, and works.


def rehearse(assignment: Assignment, seed: int, say: Callable[[str], None]) -> None:
    if not (shutil.which("micromamba") or shutil.which("mamba")):
        raise GradeworkError("A rehearsal needs micromamba or mamba on the PATH.")
    manifest = assignment.manifest
    with tempfile.TemporaryDirectory(prefix="gradework-rehearsal-") as folder:
        root = Path(folder)
        root.chmod(0o711)  # As with an image's root folder, an unprivileged worker can pass through.
        source = root / "autograder" / "source"
        write_tree(source, grader_files(assignment, seed))

        say("Running the zip's setup.sh. This takes a few minutes.")
        started = time.monotonic()
        output = _run(source / "setup.sh", root).splitlines()
        seconds = time.monotonic() - started
        shown = LAST_LINES + len(manifest.packages)
        say("\n".join(output[-shown:]))
        say(f"The environment takes {_megabytes(root / 'opt'):.0f} MB. Set-up took {seconds:.0f} s.")

        submissions = [("reference", assignment.solution.text, manifest.most), ("stubs", assignment.stubs, 0)]
        for label, text, wanted in submissions:
            results = _grade(source, root, {manifest.filename: text.encode()})
            say(f"{label}: {results['score']:g} of {manifest.total:g}")
            if results["score"] != wanted or results["extra_data"]["status"] != "graded":
                raise GradeworkError(f"The {label} should earn {wanted:g}:\n{json.dumps(results, indent=1)}")
    say("The rehearsal passed.")


def _grade(source: Path, root: Path, submission: dict[str, bytes]) -> Any:
    """The results.json that the zip in `source` writes for these files."""
    write_tree(source.with_name("submission"), submission)
    results = source.with_name("results")
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    _run(source / "run_autograder", root)
    return json.loads((results / "results.json").read_bytes())


def _megabytes(folder: Path) -> float:
    """A file with several hard links counts once."""
    sizes = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        sizes[status.st_ino] = status.st_size
    return sum(sizes.values()) / 1e6


def _run(script: Path, root: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment |= {"PYTHONNOUSERSITE": "1", "GRADEWORK_ROOT": str(root)}
    done = subprocess.run(
        ["bash", script], cwd=root, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        raise GradeworkError(f"{script.name} failed:\n{done.stdout[-4000:]}")
    return done.stdout
