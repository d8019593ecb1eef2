"""Tells from the stack whether an answer is at work, or a library's import, a debugger or the tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import FrameType

from hwkit.core.running.watch import current_watch

DEBUGGERS = ("bdb", "pdb", "ipdb", "pudb", "debugpy", "pydev", "_pydev", "_pytest.debugging", "IPython.core.debugger")
TOOLS = ("_pytest", "coverage", "IPython", "ipykernel", "jupyter_client", "zmq")
NOTEBOOKS_OPEN = "_modified_open"  # In a cell, `open` is this function of IPython.
IMPORT_SYSTEM = "<frozen importlib._bootstrap"


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """This frame and its callers, innermost first."""
    while frame:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def answer_behind(frame: FrameType | None) -> FrameType | None:
    """The student's frame that asked for what `frame` does. None if an import, a debugger or a tool stands nearer."""
    watch = current_watch()
    if watch is None:
        return None
    for caller in stack(frame):
        file = caller.f_code.co_filename
        if watch.is_own(file):
            return caller
        if caller.f_code.co_name == NOTEBOOKS_OPEN:
            continue
        if file.startswith(IMPORT_SYSTEM) or module_of(caller).startswith(DEBUGGERS + TOOLS):
            return None
    return None


def is_importing(frame: FrameType | None, is_own: Callable[[str], bool]) -> bool:
    """Whether a library is being imported."""
    for caller in stack(frame):
        file = caller.f_code.co_filename
        if is_own(file):
            return False
        if file.startswith(IMPORT_SYSTEM):
            return True
    return False


def is_at_a_prompt(frame: FrameType | None, is_own: Callable[[str], bool]) -> bool:
    """Whether a debugger has stopped the student's code."""
    is_in_debugger = False
    for caller in stack(frame):
        if is_in_debugger and is_own(caller.f_code.co_filename):
            return True
        if module_of(caller).startswith(DEBUGGERS):
            is_in_debugger = True
    return False
