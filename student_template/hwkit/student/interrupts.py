"""Stop in a notebook, and Ctrl-C in a terminal: the run ends at once, and says where in the student's code it was."""

from __future__ import annotations

import linecache
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

from hwkit.core.model.outcome import KitError
from hwkit.student.session import Session
from hwkit.student.workspace import Workspace

INTERRUPTED = 130  # The exit status, as shells have it.
Place = Callable[[str, int], str]
"""Names a line of a file, or gives nothing if the file is not the student's."""


class Interrupted(KeyboardInterrupt):
    """Ends a command. In a notebook it also ends Run All, and shows its text in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).split("\n")


@dataclass
class Interrupts:
    """Notes an interrupt as it arrives, since pytest or a bare `except` may swallow it."""

    place: Place
    has_come: bool = False
    where: str = ""

    @contextmanager
    def watched(self, again: str) -> Iterator[None]:
        """Raise Interrupted if an interrupt comes within this block. `again` says how to start anew."""
        self.has_come = False
        self.where = ""
        is_main = threading.current_thread() is threading.main_thread()
        previous = signal.signal(signal.SIGINT, self._arrive) if is_main else None
        try:
            yield
        except Interrupted:
            raise
        except BaseException as error:
            if not self.has_come and not isinstance(error, KeyboardInterrupt):
                raise
            self.note(error)
        finally:
            if previous is not None:
                signal.signal(signal.SIGINT, previous)
        if self.has_come:
            raise Interrupted(self.message(again))

    def message(self, again: str) -> str:
        advice = " If it seemed to hang, look there for a loop that never ends." if self.where else ""
        return f"Interrupted{self.where or '.'}\nThere is no result.{advice}\nNext: {again}"

    def note(self, error: BaseException) -> None:
        self._note(list(traceback.walk_tb(error.__traceback__)))

    def _arrive(self, number: int, frame: FrameType | None) -> None:
        self._note(list(traceback.walk_stack(frame))[::-1])
        raise KeyboardInterrupt

    def _note(self, stack: list[tuple[FrameType, int]]) -> None:
        self.has_come = True
        for frame, line in reversed(stack):
            code = frame.f_code
            place = self.place(code.co_filename, line or 0)
            if place and not self.where and code.co_name != "<module>":
                text = linecache.getline(code.co_filename, line or 0).strip()
                self.where = f" in {code.co_qualname}, at {place}:\n    {text[:200]}"


@dataclass(eq=False)
class StoppableSession(Session):
    """A run of pytest that goes no further after an interrupt, and reports nothing."""

    interrupts: Interrupts = field(kw_only=True)

    def run(self, folder: Path, *options: str) -> Workspace:
        try:
            return super().run(folder, *options)
        except KitError:
            if self.interrupts.has_come:  # The error's text is then pytest's own account of the interrupt.
                raise KeyboardInterrupt from None
            raise

    def pytest_runtest_logstart(self) -> None:
        if self.interrupts.has_come:
            raise KeyboardInterrupt

    def pytest_keyboard_interrupt(self, excinfo: object) -> None:
        error = getattr(excinfo, "value", None)
        if type(error) is KeyboardInterrupt:  # pytest also calls this hook when it stops by itself.
            self.interrupts.note(error)
            self.workspaces.clear()  # Or the summary would go on to look for wrong lines.
