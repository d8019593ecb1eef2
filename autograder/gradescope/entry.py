"""What an autograder zip does: set up its image, and grade the submission beside it."""

from __future__ import annotations

import argparse
import json
import os
import stat
import sys
import time
import traceback
from pathlib import Path

from autograder.gradescope import results
from autograder.gradescope.tries import Tries
from autograder.judge import headlines
from autograder.judge.client import Judge
from autograder.judge.job import Job
from hwkit.core.model.manifest import distribution_of
from hwkit.core.model.report import Gap, Report
from hwkit.core.model.scoring import score

BUNDLE = "gradework"  # Our folder under files/, so that otter never takes its files for the submission.
JOB_FILE = "job.json"
METADATA = "submission_metadata.json"


def main(source: Path) -> None:
    """`source` is the unpacked zip. Gradescope's other folders lie beside it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--submission", type=Path, default=source.parent / "submission")
    parser.add_argument("--results", type=Path, default=source.parent / "results" / "results.json")
    parser.add_argument("--set-up", type=Path, metavar="ROOT", help="prepare a grading image that lies in ROOT")
    args = parser.parse_args()
    bundle = source / "files" / BUNDLE
    job = Job.from_dict(json.loads((bundle / JOB_FILE).read_bytes()), bundle)
    if args.set_up:
        _set_up(job, source, args.set_up)
    else:
        _grade(job, source, args.submission, args.results)


def _grade(job: Job, source: Path, submission: Path, path: Path) -> None:
    started = time.monotonic()
    stopped = results.gradescope(headlines.grader_error(job.manifest, "The grader was stopped before it finished."))
    results.write(stopped, path)
    tries = Tries(job.manifest)
    try:
        tries = Tries.read(source.with_name(METADATA), job.manifest)
        results.write(tries.previous() if tries.are_used_up else tries.noted(stopped), path)
        if tries.are_used_up:
            return
        report = _judged(job, source, submission)
    except Exception:
        traceback.print_exc()
        report = headlines.grader_error(job.manifest, traceback.format_exc()[-headlines.MAX_TEXT :])
    results.write(tries.noted(results.gradescope(report)) | {"execution_time": round(time.monotonic() - started)}, path)
    print(headlines.headline(report))


def _judged(job: Job, source: Path, submission: Path) -> Report:
    with Judge(job, _close(source)) as judge:
        judge.prepare()
        return judge.grade(submission, lines=True)


def _close(source: Path) -> list[Path]:
    """Keep the grader's own folders from the worker's user. Gradescope makes some anew for each run."""
    beside = [source.with_name(name) for name in ("submission", "results", METADATA)]
    paths = [path for path in [source, *beside] if path.exists()]
    if os.geteuid() == 0:
        for path in paths:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o700)
    return paths


def _set_up(job: Job, source: Path, root: Path) -> None:
    from importlib import metadata  # Slow to import, and grading does not need it.

    # otter installs Python in root's home. A worker that has dropped root could import nothing from there.
    for prefix in {Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()}:
        for folder in (prefix, *prefix.parents):
            if folder.is_relative_to(root.resolve()) and not folder.stat().st_mode & stat.S_IXOTH:
                folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
    for name in ["psutil", *map(distribution_of, job.manifest.packages)]:
        print(name, metadata.version(name))
    report = _judged(job, source, job.reference)
    print(headlines.confinement(report))
    if Gap.READ in report.gaps:
        sys.exit("This image is not safe: it must be built as root, or on a Linux with Landlock.")
    if score(report) != job.manifest.most:
        details = json.dumps(results.gradescope(report), indent=1)
        sys.exit(f"This image is broken: the reference earns {score(report)}.\n{details}")
    print(f"The image works: the reference earns {score(report):g}.")
