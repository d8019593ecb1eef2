"""Describes a failing case, a fault or a skipped statement, with the help of the student's own file.

For a hidden test the text holds no value and nothing that student code wrote: each name in a fault is
looked up in what the grader already knows, and dropped if it is not there.
"""

from __future__ import annotations

import builtins
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from hwkit.core.feedback import calls, notes, wording
from hwkit.core.feedback.diagnose import Diagnosis
from hwkit.core.feedback.differences import differences
from hwkit.core.feedback.exceptions import OPERATIONS, meaning
from hwkit.core.loading.loader import Loaded, Skip, Untried
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.model.probe import Expected
from hwkit.core.model.report import FailingCase
from hwkit.core.model.result import Result
from hwkit.core.model.target import Target
from hwkit.core.running import origins
from hwkit.core.running.bans import ban_of
from hwkit.core.running.loops import LOOP

MAX_NOTES = 20
MAX_CELLS = 30  # In one note.


@dataclass(frozen=True)
class Writer:
    """Describes what went wrong with one loaded piece of work."""

    manifest: Manifest
    loaded: Loaded = field(default_factory=Loaded)

    def describe(self, failure: Result, diagnosis: Diagnosis | None = None, hidden: bool = False) -> FailingCase:
        """What a verdict keeps of a failure."""
        problems = []
        if failure.claim:
            problems.append(f"This should hold, and does not: {failure.claim}")
        if failure.detail and not hidden:
            problems.append(failure.detail)
        if failure.fault:
            asked = failure.probe.question if failure.probe else None
            problems.append(self.fault(failure.fault, hidden, asked))
        problems += differences(failure.parts, values=not hidden)
        call = _call(failure.expected, hidden) if failure.expected else None
        if diagnosis and diagnosis.explains(failure):
            problems += [self._origin(origin, hidden) for origin in diagnosis.origins.get(failure, [])]
            return FailingCase(call, problems, shows_cause=True, factor=None if hidden else diagnosis.factor)
        return FailingCase(call, problems)

    def write(self, failure: Result, diagnosis: Diagnosis | None = None) -> str:
        """One failure by itself, with its values."""
        case = self.describe(failure, diagnosis)
        if diagnosis is None:
            return wording.failing_case(case)
        return wording.failing_case(case, diagnosis.sentence, known=diagnosis.known)

    def fault(self, fault: Fault, hidden: bool = False, asked: str | None = None, subject: str = "the call") -> str:
        """A fault in words. `asked` is the question whose test met it, and `subject` is what was running."""
        where = self._trace(fault, hidden)
        match fault.kind:
            case Kind.NOT_STARTED:
                return self._not_started(fault, hidden)
            case Kind.MISSING:
                return self._missing(fault, hidden)
            case Kind.SIGNATURE:
                theirs = self._function(fault, hidden) if hidden else fault.text
                return f"{theirs} has other parameters than the stub.{self._expected_signature(fault)}"
            case Kind.CHANGED:
                return self._changed(fault, hidden)
            case Kind.BANNED:
                return self._banned(fault, hidden) + where
            case Kind.TIMEOUT:
                return self._timed_out(asked) + where
            case Kind.DEADLINE:
                return "Timed out: this question used up its share of the grader's time. Make it faster."
            case Kind.MEMORY:
                return f"Ran out of memory: an answer may use {self.manifest.memory_mb} MB.{where}"
            case Kind.CRASHED:
                how = "crashed or exited" if hidden else fault.text
                return f"Python {how} before {subject} returned."
            case Kind.KILLED:
                return f"Python was killed, probably for using too much memory, before {subject} returned."
        return self._exception(fault, hidden) + where + self._advice(fault, hidden)

    def last_line(self, fault: Fault) -> str:
        """The student's innermost line on the way to a fault. It starts on a new line, or is empty."""
        return self._trace(replace(fault, frames=fault.frames[-1:]), hidden=False)

    def raising_line(self, fault: Fault | None) -> int | None:
        """The last line of the answer file on the way to an exception. A notebook has cells, and no such lines."""
        if fault is None or fault.kind is not Kind.RAISED or self.loaded.work.cells:
            return None
        lines = [line for file, line, _ in fault.frames if file == self.loaded.filename]
        length = self.loaded.work.text.count("\n") + 1
        if lines and 0 < lines[-1] <= length:
            return lines[-1]
        return None

    def notes(self, every_file: bool = True) -> list[str]:
        """What the student should know about how their work was found and loaded."""
        return [
            *notes.other_files(self.loaded, every_file),
            *notes.redefinitions(self.loaded, self.manifest),
            *self.loaded.notes,
            *self._loading_notes(),
            *notes.other_python(self.loaded, self.manifest),
        ]

    def skip(self, skip: Skip) -> str:
        """Why a top-level statement was not loaded."""
        statement = skip.statement
        match skip.reason:
            case Fault() as fault:
                why = f" {self._top_level(fault)}"
            case Untried.BROKEN:
                why = f"\n{statement.error}"
            case Untried.NOT_INSTALLED:
                why = f" {statement.package} is not installed here. No answer needs it."
            case Untried.NOT_NEEDED:
                why = " no answer needs it."
            case Untried.NO_TIME_LEFT:
                why = " the file does too much work at top level, and no answer needs this line."
        return f"Skipped {self.loaded.work.cells.where(statement.line)}, `{statement.text[:80]}`:{why}"

    def _loading_notes(self) -> list[str]:
        cells = self.loaded.work.cells
        skips = []
        scratch_cells = []  # A notebook is full of scratch work, and a note on each line would bury those that matter.
        for skip in self.loaded.skipped:
            if cells and not skip.matters:
                scratch_cells.append(str(cells.number(skip.statement.line)))
            else:
                skips.append(self.skip(skip))
        told = [*dict.fromkeys(skips), *notes.dedented(self.loaded)]
        if len(told) > MAX_NOTES:
            told = [*told[:MAX_NOTES], f"Skipped {len(told) - MAX_NOTES} more statements."]
        if scratch_cells:
            numbers = list(dict.fromkeys(scratch_cells))
            noun = "cells" if len(numbers) > 1 else "cell"
            told.append(f"Skipped lines that no answer needs, in {noun} {wording.listing(numbers[:MAX_CELLS])}.")
        return told

    def _top_level(self, fault: Fault) -> str:
        if fault.kind in (Kind.TIMEOUT, Kind.DEADLINE):
            return 'it takes too long. Put such work under `if __name__ == "__main__":`.'
        if fault.kind in (Kind.RAISED, Kind.UNUSABLE):
            return f"it raised {fault.name}: {fault.text[:200]}"
        return self.fault(Fault(fault.kind, fault.name, fault.text), subject="it")

    def _origin(self, origin: Fault, hidden: bool) -> str:
        """The operation and the line that first made a NaN or an infinity."""
        where = self._trace(replace(origin, frames=origin.frames[-1:]), hidden)
        what = "NaN" if origin.name == origins.NAN else "infinity"
        operation = OPERATIONS.get(origin.text)
        if operation is None:
            operation = "an operation" if hidden else origin.text[:40]
        return f"The first {what} was made by {operation}{':' if where else '.'}{where}"

    def _targets(self) -> list[Target]:
        return [question.target for question in self.manifest.questions] + self.manifest.methods

    def _function(self, fault: Fault, hidden: bool) -> str:
        """The function that a fault names, if that may be shown."""
        is_known = fault.name in self.manifest.classes or any(target.name == fault.name for target in self._targets())
        return fault.name if is_known or not hidden else "a function"

    def _expected_signature(self, fault: Fault) -> str:
        for target in self._targets():
            if target.name == fault.name:
                return f" The expected signature is\n  {target.signature}"
        return ""

    def _not_started(self, fault: Fault, hidden: bool) -> str:
        text = f"{self._function(fault, hidden)} is not started: it raises NotImplementedError."
        if fault.name in self.manifest.holders:  # A stub further down may hide the answer.
            text += f" {notes.redefinition(self.loaded, fault.name)}"
        return text.strip()

    def _missing(self, fault: Fault, hidden: bool) -> str:
        function = self._function(fault, hidden)
        work = self.loaded.work
        skip = self.loaded.skip_of(fault.name) or self.loaded.skip_of(fault.name.partition(".")[0])
        if skip:
            return f"{function} could not be loaded.\n{skip.statement.error or self.skip(skip)}"
        if work.cells and not work.cells.numbers:  # A running notebook.
            return f"{function} is not defined. Run the cell that holds it."
        kind = "function"
        if "." in function:
            kind = "method"
        elif function in self.manifest.classes:
            kind = "class"
        file = PurePosixPath(work.name).name or self.manifest.filename
        return f"{file} has no {kind} called {function}. Was it renamed?{self._expected_signature(fault)}"

    def _changed(self, fault: Fault, hidden: bool) -> str:
        is_known = any(fault.name in target.parameters for target in self._targets())
        what = f"argument {fault.name}" if is_known or not hidden else "arguments"
        return (
            f"The call changed its {what} in place. Leave inputs as "
            "they are: +=, assigning to a slice and methods that work in place write into the caller's data."
        )

    def _banned(self, fault: Fault, hidden: bool) -> str:
        if fault.name == LOOP:
            return "This question allows no loop of any kind: work on whole arrays instead."
        name, ban = ban_of(self.manifest.bans, fault.name) or ("A library call", None)
        called = name if hidden else fault.name
        instead = ban.instead if ban else ""
        return f"{called} is banned: it is not allowed in this question. {instead}"

    def _timed_out(self, asked: str | None) -> str:
        question = self.manifest.question(asked or "")
        advice = "Look for a loop that never ends, work that is repeated, or a wait"
        if question and question.measure:
            advice = "Train for fewer steps, or a smaller model"
        seconds = self.manifest.seconds(asked)
        return f"Timed out: one test may take {seconds:g} seconds. {advice}. Tests like this one were skipped."

    def _exception(self, fault: Fault, hidden: bool) -> str:
        if hidden:
            is_builtin = isinstance(getattr(builtins, fault.name, None), type)
            error = fault.name if is_builtin else "an exception"
        else:
            error = f"{fault.name}: {fault.text}" if fault.text else fault.name
        if fault.kind is Kind.RAISED:
            return f"Raised {error}"
        if fault.in_backward:
            return f"The gradient of the result could not be taken. It met {error[:150]}"
        if "NoneType" in fault.text:
            return f"The test got None where it needs a value. Is a return statement missing? It met {error}"
        return f"The test could not use what your code returned or stored. It met {error}"

    def _advice(self, fault: Fault, hidden: bool) -> str:
        skip = self.loaded.skip_of(fault.detail)
        if skip:
            return f"\nIt needs a name from a part of the file that was not loaded. {self.skip(skip)}"
        advice = ""
        if fault.shapes and not hidden:
            advice += f"\n  Shapes on that line: {fault.shapes}"
        # Where the test's own code raised, what the exception means is the test's business.
        is_of_the_answer = fault.kind is Kind.RAISED or fault.in_backward
        if is_of_the_answer and meaning(fault):
            advice += f"\n{meaning(fault)}"
        return advice

    def _trace(self, fault: Fault, hidden: bool) -> str:
        """The student's own lines on the way to the fault. For a hidden case, only the last."""
        frames = fault.frames[-1:] if hidden else fault.frames
        trace = ""
        for file, number, function in dict.fromkeys(frames):
            if file not in self.loaded.sources:
                continue
            lines = self.loaded.sources[file].split("\n")
            if not 0 < number <= len(lines):
                continue
            place = f"{file}:{number}"
            if file == self.loaded.filename and self.loaded.work.cells:
                place = self.loaded.work.cells.where(number)
            if not hidden:
                place += f", in {function[:80]}"
            trace += f"\n  {place}\n    {lines[number - 1].strip()[:200]}"
        return trace


def _call(expected: Expected, hidden: bool) -> str:
    """The calls of a probe. A recording's description has values, and only public cases are recorded."""
    return expected.description or calls.describe(expected.calls, values=not hidden)
