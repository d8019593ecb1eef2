"""The student's kit. `hwkit.core` and `hwkit.student` are its insides, and may change. These are public:

python -m hwkit     the student's commands
hwkit.check         in a notebook, with start, status, hint, quiz, experiment and submit
hwkit.continued     marks a cell that adds methods to a class
hwkit.plugin        the pytest plugin
hwkit.fixtures      `rng`, `check`, `observe`, `agree` and `measure`
hwkit.testing       what suites share
hwkit.lab           what experiments share, with hwkit.hub and hwkit.mnist for their models and data
hwkit.stand_in      lets an experiment train with a library where a right answer is too slow
"""

import importlib
import sys
from typing import Any

if sys.version_info < (3, 11):  # noqa: UP036 - This file alone must run on older ones.
    sys.exit(f"This homework needs Python 3.11 or newer, and this is {sys.version.split()[0]}: see the README.")

# The code that the loader makes calls these two, and on the grader it can import no more of the kit.
import hwkit.core.loading.scratch  # noqa: F401
from hwkit.core.loading.continued import continued

__all__ = ["check", "continued", "experiment", "hint", "quiz", "start", "status", "submit"]


def __getattr__(name: str) -> Any:
    """A notebook's functions are imported on first use: `start` must run before pytest is installed."""
    if name not in __all__:
        raise AttributeError(f"hwkit has no {name}. It has {', '.join(__all__)}.")
    part = "kernel" if name == "start" else "commands"
    module = importlib.import_module(f"hwkit.student.notebook.{part}")
    return getattr(module, name)
