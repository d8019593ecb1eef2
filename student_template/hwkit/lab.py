"""What every `experiment.py` shares: the student's module, progress, results and figures."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from hwkit.core.feedback.messages import Writer
from hwkit.core.loading import source, submissions
from hwkit.core.loading.loader import Untried, load_here
from hwkit.core.model.manifest import DATA, MANIFEST_FILE, Manifest

T = TypeVar("T")
# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]


class LabError(Exception):
    """Ends an experiment with one line and no traceback."""


@dataclass(frozen=True)
class Host:
    """A notebook that runs an experiment: its names, a test for its own files, and how it shows a figure."""

    module: ModuleType
    is_own: Callable[[str], bool]
    show: Callable[[Path], None]


_host: ContextVar[Host | None] = ContextVar("host", default=None)


@contextmanager
def hosted(host: Host) -> Iterator[None]:
    """Within this block, an experiment runs on the notebook's cells."""
    token = _host.set(host)
    try:
        yield
    finally:
        _host.reset(token)


class Lab:
    """What an experiment works with. `hw` is the student's module, and `args` the parsed command line."""

    def __init__(self, hw: ModuleType, args: argparse.Namespace) -> None:
        self.hw: Any = hw
        self.args = args
        self._results: dict[str, Any] = {}

    def progress(self, steps: Iterable[T], label: str) -> Iterable[T]:
        from tqdm import tqdm

        return tqdm(steps, desc=label, mininterval=0.1 if sys.stderr.isatty() else 10)

    def affordable(self, steps: int, step: Callable[[], object], seconds: float, least: int = 1) -> int:
        """How many of `steps` fit into `seconds` of CPU time, judged by calling `step` once or twice.

        Never fewer than `least`, the number that the lesson needs. For training, see also `hwkit.stand_in`.
        """
        cost = seconds
        for _ in range(2):  # A first call may pay for imports.
            started = time.thread_time()
            step()
            cost = min(cost, time.thread_time() - started)
            if cost * steps <= seconds:
                return steps
            if cost > seconds / 4:
                break
        fewer = max(least, int(seconds / cost))
        if fewer >= steps:
            return steps
        print(f"One step takes {cost:.2g} s with your code, so this run makes {fewer} steps instead of {steps}.")
        return fewer

    def result(self, key: str, value: Any, sentence: str) -> None:
        """Print a result, and keep it in results.json under `key`."""
        print(sentence)
        self._results[key] = value
        text = json.dumps(self._results, indent=2, default=lambda number: number.tolist())
        self._path("results.json").write_text(text + "\n", encoding="utf-8")

    def figure(self, *grid: int, **options: Any) -> tuple[Any, Any]:
        """`plt.subplots`, in the course's style."""
        import matplotlib

        if not _host.get():  # A notebook keeps its backend, or the student's own plots would no longer show.
            matplotlib.use("Agg")
        from matplotlib import pyplot

        pyplot.rc("axes", prop_cycle=f"cycler('color', {COLOURS})", titlesize="medium")
        pyplot.rc("axes.spines", top=False, right=False)
        return pyplot.subplots(*grid, **{"layout": "constrained", **options})

    def save(self, figure: Any, name: str) -> None:
        from matplotlib import pyplot

        path = self._path(f"{name}.png")
        figure.savefig(path, dpi=100, metadata={"Software": None})
        pyplot.close(figure)
        print(f"Saved {path}")
        host = _host.get()
        if host:
            host.show(path)

    def _path(self, name: str) -> Path:
        self.args.out.mkdir(parents=True, exist_ok=True)
        return Path(self.args.out, name)


def read_own_text(path: Path, limit: int = -1) -> str:
    """A text file that the student named on the command line, or its first `limit` characters."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(limit)
    except UnicodeDecodeError:
        raise LabError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise LabError(f"Cannot read {path}: {error.strerror}.") from None


def run(experiment: Callable[[Lab], None], answers: Path, parser: argparse.ArgumentParser | None = None) -> None:
    """Run `experiment` on the file `answers`. `parser` holds the experiment's own options."""
    parser = parser or argparse.ArgumentParser()
    parser.add_argument("--file", type=Path, help=f"run on this file or notebook instead of {answers.name}")
    parser.add_argument("--out", type=Path, default=answers.parent / "results", help="where figures are saved")
    args = parser.parse_args()
    answers = answers.resolve()
    if (answers.parent / DATA).is_dir():  # An answer may open data/ by that name, wherever the command was typed.
        for key, value in vars(args).items():
            if isinstance(value, Path):
                setattr(args, key, value.resolve())
        os.chdir(answers.parent)
    host = None if args.file else _host.get()
    try:
        args.file = args.file.resolve() if args.file else _work(answers)
        hw = host.module if host else _load(args.file, answers)
        experiment(Lab(hw, args))
    except NotImplementedError as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        stub = frames[-1].f_code
        is_own = host.is_own(stub.co_filename) if host else Path(stub.co_filename) == args.file
        if not is_own:
            raise
        name = stub.co_qualname.partition(".<locals>")[0]
        place = "this notebook" if host else args.file.name
        sys.exit(f"This experiment needs {name}, which is not finished in {place}.")
    except ModuleNotFoundError as error:
        sys.exit(
            f"This experiment needs the package {error.name}: install requirements-experiment.txt, or see the handout."
        )
    except (LabError, source.Unreadable, submissions.Refused, FileNotFoundError) as error:
        sys.exit(str(error))


def _work(answers: Path) -> Path:
    """The file that the tests would choose."""
    folder = answers.parent
    if _host.get() or not (folder / MANIFEST_FILE).exists():
        return answers
    work = submissions.in_folder(folder, Manifest.read(folder))
    return folder / work.name


def _load(path: Path, answers: Path) -> ModuleType:
    manifest = Manifest.bare(answers.stem)
    work = submissions.in_place(path, manifest)
    homework, loaded = load_here(work, manifest, path, home=answers.parent)
    skipped = [skip for skip in loaded.skipped if skip.reason is not Untried.NOT_NEEDED]  # Such as an alias of a type.
    for note in Writer(manifest, replace(loaded, skipped=skipped)).notes():
        print(note)
    homework.install()
    return homework.module
