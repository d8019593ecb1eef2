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

from autograder.build.grader import grader_files
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.files import write_tree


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
        say("\n".join(_run(source / "setup.sh", root).splitlines()[-3 - len(manifest.packages) :]))
        files = {stat.st_ino: stat.st_size for stat in map(Path.lstat, (root / "opt").rglob("*"))}
        say(
            f"The environment takes {sum(files.values()) / 1e6:.0f} MB. Set-up took {time.monotonic() - started:.0f} s."
        )
        cases = {
            "reference": (assignment.solution.text, manifest.most),
            "stubs": (assignment.solution.stubs(assignment.given), 0),
        }
        for label, (text, wanted) in cases.items():
            write_tree(source.with_name("submission"), {manifest.filename: text.encode()})
            shutil.rmtree(source.with_name("results"), ignore_errors=True)
            source.with_name("results").mkdir()
            _run(source / "run_autograder", root)
            graded = json.loads((source.with_name("results") / "results.json").read_bytes())
            say(f"{label}: {graded['score']:g} of {manifest.total:g}")
            if graded["score"] != wanted or graded["extra_data"]["status"] != "graded":
                raise GradeworkError(f"The {label} should earn {wanted:g}:\n{json.dumps(graded, indent=1)}")
    say("The rehearsal passed.")


def _run(script: Path, root: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment |= {"PYTHONNOUSERSITE": "1", "GRADEWORK_ROOT": str(root)}
    done = subprocess.run(
        ["bash", script], cwd=root, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        raise GradeworkError(f"{script.name} failed:\n{done.stdout[-4000:]}")
    return done.stdout
