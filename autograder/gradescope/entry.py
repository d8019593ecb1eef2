"""What an autograder zip does: set up its image, and grade the submission beside it."""

from __future__ import annotations

import argparse
import json
import math
import os
import stat
import sys
import time
import traceback
from pathlib import Path

from autograder.gradescope import results
from autograder.gradescope.tries import Tries
from autograder.judge import headlines, timing
from autograder.judge.client import Judge
from autograder.judge.job import Job
from hwkit.core.model.manifest import distribution_of
from hwkit.core.model.report import Gap, Report
from hwkit.core.model.scoring import score

BUNDLE = "gradework"  # Our folder under files/, so that otter never takes its files for the submission.
METADATA = "submission_metadata.json"
LAST_SECONDS = 20  # Before Gradescope's time-out, for ending a stuck judge and saying so.


def main(source: Path) -> None:
    """`source` is the unpacked zip. Gradescope's other folders lie beside it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--submission", type=Path, default=source.parent / "submission")
    parser.add_argument("--results", type=Path, default=source.parent / "results" / "results.json")
    parser.add_argument("--set-up", type=Path, metavar="ROOT", help="prepare a grading image that lies in ROOT")
    args = parser.parse_args()
    job = Job.read(source / "files" / BUNDLE)
    if args.set_up:
        _set_up(job, source, args.set_up)
    else:
        _grade(job, source, args.submission, args.results)


def _grade(job: Job, source: Path, submission: Path, path: Path) -> None:
    """Whenever this is stopped, the file at `path` says that it is no grade."""
    started = time.monotonic()
    end = started + timing.time_out(job.manifest) - LAST_SECONDS
    unfinished = headlines.grader_error(job.manifest, "The grader was stopped before it finished.")
    results.save(unfinished, path)
    tries = Tries(job.manifest)
    try:
        tries = Tries.read(source.with_name(METADATA), job.manifest)
        if tries.are_used_up:
            results.write(tries.previous(), path)
            return
        results.write(tries.noted(results.gradescope(unfinished)), path)
        report = _judged(job, source, submission, end)
    except Exception:
        traceback.print_exc()
        report = headlines.grader_error(job.manifest, traceback.format_exc()[-headlines.MAX_TEXT :])
    final = tries.noted(results.gradescope(report))
    final["execution_time"] = round(time.monotonic() - started)
    results.write(final, path)
    print(headlines.headline(report))


def _judged(job: Job, source: Path, submission: Path, end: float = math.inf) -> Report:
    with Judge(job, _close(source), end) as judge:
        judge.prepare()
        return judge.grade(submission, lines=True)


def _close(source: Path) -> list[Path]:
    """Keep the grader's own folders from the worker's user. Gradescope makes some anew for each run."""
    beside = [source.with_name(name) for name in ("submission", "results", METADATA)]
    paths = [path for path in [source, *beside] if path.exists()]
    if os.geteuid() == 0:
        for path in paths:
            path.chmod(path.stat().st_mode & stat.S_IRWXU)
    return paths


def _set_up(job: Job, source: Path, root: Path) -> None:
    """Ends with an error unless the reference earns full marks, and a worker cannot read it."""
    from importlib import metadata  # Slow to import, and only the judge needs it for grading.

    for prefix in (sys.prefix, sys.base_prefix):
        _open_the_way(Path(prefix).resolve(), root.resolve())
    for requirement in ("psutil", *job.manifest.packages):
        name = distribution_of(requirement)
        print(name, metadata.version(name))
    report = _judged(job, source, job.reference)
    print(headlines.confinement(report))
    if Gap.READ in report.gaps:
        sys.exit("This image is not safe: it must be built as root, or on a Linux with Landlock.")
    if score(report) != job.manifest.most:
        details = json.dumps(results.gradescope(report), indent=1)
        sys.exit(f"This image is broken: the reference earns {score(report)}.\n{details}")
    print(f"The image works: the reference earns {score(report):g}.")


def _open_the_way(python: Path, root: Path) -> None:
    """otter installs Python in root's home. A worker that has dropped root could import nothing from there."""
    for folder in (python, *python.parents):
        mode = folder.stat().st_mode
        if folder.is_relative_to(root) and not mode & stat.S_IXOTH:
            folder.chmod(mode | stat.S_IXOTH)
