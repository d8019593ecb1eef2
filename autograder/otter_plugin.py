"""Makes stock `otter run` give Gradework's result, and keeps student code out of otter's kernel."""

from __future__ import annotations

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from otter.plugins import AbstractOtterPlugin


class Gradework(AbstractOtterPlugin):
    """Gives otter an empty notebook to run, and then the results of the zip's own entry point."""

    def before_execution(self, submission: Any) -> Any:
        return nbformat.v4.new_notebook()

    def after_grading(self, results: Any) -> None:
        submission = Path(self.submission_path)  # The one file: its folder also holds what otter copied in.
        entry_point = submission.parents[1] / "source" / "run_otter.py"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.json")
            subprocess.run([sys.executable, entry_point, "--submission", submission, "--results", path], check=True)
            graded = json.loads(path.read_bytes())
        for name in results.test_files:
            entries = [test for test in graded["tests"] if test.get("tags") == [name]]
            results.update_score(name, sum(entry["score"] for entry in entries))
        # otter's own conversion gives every entry one visibility, which would show or hide them all.
        results.to_gradescope_dict = functools.partial(_as_graded, graded)


def _as_graded(graded: dict[str, Any], config: Any) -> dict[str, Any]:
    return graded
