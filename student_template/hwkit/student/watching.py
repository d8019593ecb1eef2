"""`python -m hwkit watch`: notices saves, and has a second process run the tests, which stays warm between them."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

from hwkit.core.model.manifest import PUBLIC_SUITE

TEST_FILES = (PUBLIC_SUITE, "conftest.py")  # A process imports these only once.
DONE = b"\0\n"
WAITING = "\nWatching: save your file to run the tests again. Ctrl-C stops."
CRASHED = "\nPython itself stopped before the tests were over. `pytest` may show where."


class Tester:
    """The process of `hwkit.student.warm`. It is started anew if the student's code has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, folder: Path, changed: list[str]) -> None:
        if any(Path(path).name in TEST_FILES for path in changed):
            self.close()
        if sys.stdout.isatty():
            os.system("cls" if os.name == "nt" else "clear")
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._start()
        assert self._process and self._process.stdin and self._process.stderr
        request = json.dumps([str(folder), changed]) + "\n"
        self._process.stdin.write(request.encode())
        self._process.stdin.flush()
        for line in self._process.stderr:
            if line == DONE:
                break
            print(line.decode(errors="replace"), end="")  # Python's own words as it starts.
        else:
            self.close()
            print(CRASHED)
        print(WAITING, flush=True)

    def close(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None

    def _start(self) -> None:
        # -B: a cached helper would be taken for one of the same size that was saved within the same second.
        kit = Path(__file__).resolve().parents[2]
        code = f"import sys; sys.path.insert(0, {str(kit)!r}); from hwkit.student.warm import serve; serve()"
        command = [sys.executable, "-B", "-P", "-c", code]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def watch(folders: list[Path], first: Path) -> None:
    """Test the assignment in `first`, and then whichever one a file is saved in."""
    try:
        import watchfiles
    except ModuleNotFoundError:
        sys.exit("watch needs one more package: python -m pip install watchfiles")
    changes = watchfiles.watch(
        *folders,
        watch_filter=watchfiles.PythonFilter(extra_extensions=[".ipynb"]),
        step=20,
        yield_on_timeout=True,
        rust_timeout=200,
    )
    next(changes)  # Starts watching, so that a save during the first run is not missed.
    tester = Tester()
    try:
        tester.run(first, [])
        for batch in changes:
            for folder in folders:
                changed = [path for _, path in batch if Path(path).is_relative_to(folder)]
                if changed:
                    tester.run(folder, changed)
    finally:
        tester.close()
