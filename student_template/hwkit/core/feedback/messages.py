"""Turns a finding into the text that a student reads.

For a hidden test the text holds no value and nothing that student code wrote: each name in a fault is
looked up in what the grader already knows, and dropped if it is not there.
"""

from __future__ import annotations

import builtins
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hwkit.core.feedback import notes
from hwkit.core.feedback.diagnose import Diagnosis
from hwkit.core.feedback.differences import differences, listing, show
from hwkit.core.feedback.exceptions import meaning
from hwkit.core.loading.loader import Loaded, Skip, Untried
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.running.bans import ban_of
from hwkit.core.running.loops import LOOP
from hwkit.core.running.trial import Finding

MAX_NOTES = 20
ENDLESS = "Look for a loop that never ends, or a wait"


@dataclass(frozen=True)
class Writer:
    manifest: Manifest
    loaded: Loaded = field(default_factory=Loaded)

    def write(self, finding: Finding, diagnosis: Diagnosis | None = None, hidden: bool = False) -> str:
        lines = []
        if finding.claim:
            lines.append(f"This should hold, and does not: {finding.claim}")
        if finding.detail and not hidden:
            lines.append(finding.detail)
        if finding.fault:
            lines.append(self.fault(finding.fault, hidden, finding.probe.question if finding.probe else None))
        lines += differences(finding.parts, values=not hidden)
        if diagnosis and diagnosis.explains(finding):
            factor = f" It is {show(diagnosis.factor)} times the expected." if diagnosis.factor and not hidden else ""
            lines.append(f"Likely cause: {diagnosis.sentence}{factor}")
        body = "\n".join(lines)
        if finding.expected is None:
            return body
        call = finding.expected.call_shapes if hidden else finding.expected.call
        return f"{call}\n{textwrap.indent(body, '  ')}".strip()

    def fault(self, fault: Fault, hidden: bool = False, asked: str | None = None) -> str:
        manifest = self.manifest
        targets = [*(question.target for question in manifest.questions), *manifest.methods]
        question = next((target for target in targets if target.name == fault.name), None)
        function = fault.name if question or fault.name in manifest.classes or not hidden else "a function"
        expected = f" The expected signature is\n  {question.signature}" if question else ""
        where = self._trace(fault, hidden)
        match fault.kind:
            case Kind.NOT_STARTED:
                twice = [note for note in notes.redefinitions(self.loaded, manifest) if note.startswith(f"{function} ")]
                return " ".join([f"{function} is not started: it raises NotImplementedError.", *twice])
            case Kind.MISSING:
                if skip := self.loaded.skip_of(fault.name) or self.loaded.skip_of(fault.name.partition(".")[0]):
                    return f"{function} could not be loaded.\n{skip.statement.error or self.skip(skip)}"
                if self.loaded.work.cells and not self.loaded.work.cells.numbers:
                    return f"{function} is not defined. Run the cell that holds it."
                kind = "method" if "." in function else "class" if function in manifest.classes else "function"
                file = PurePosixPath(self.loaded.work.name).name or manifest.filename
                return f"{file} has no {kind} called {function}. Was it renamed?{expected}"
            case Kind.SIGNATURE:
                return f"{function if hidden else fault.text} has other parameters than the stub.{expected}"
            case Kind.CHANGED:
                known = not hidden or any(fault.name in target.parameters for target in targets)
                return (
                    f"The call changed its argument{f' {fault.name}' if known else 's'} in place. Leave inputs as "
                    "they are: += and assigning to a slice write into the caller's data."
                )
            case Kind.BANNED if fault.name == LOOP:
                return f"This question allows no loop of any kind: work on whole arrays instead.{where}"
            case Kind.BANNED:
                name, ban = ban_of(manifest.bans, fault.name) or ("A library call", None)
                called = name if hidden else fault.name
                return f"{called} is banned: it is not allowed in this question. {ban.instead if ban else ''}{where}"
            case Kind.TIMEOUT:
                is_training = any(q.measure for q in manifest.questions if q.name == asked)
                advice = "Train for fewer steps, or a smaller model" if is_training else ENDLESS
                return (
                    f"Timed out: one test may take {manifest.seconds(asked):g} seconds. {advice}. "
                    f"Tests like this one were skipped.{where}"
                )
            case Kind.DEADLINE:
                return "Timed out: this question used up its share of the grader's time. Make it faster."
            case Kind.MEMORY:
                return f"Ran out of memory: an answer may use {manifest.memory_mb} MB.{where}"
            case Kind.CRASHED:
                return f"Python {'crashed or exited' if hidden else fault.text} before the call returned."
            case Kind.KILLED:
                return "Python was killed, probably for using too much memory, before the call returned."
        return self._exception(fault, hidden) + where + self._advice(fault, hidden)

    def raising_line(self, fault: Fault | None) -> int | None:
        """The last line of the answer file on the way to an exception. A notebook has cells, and no such lines."""
        if fault is None or fault.kind is not Kind.RAISED or self.loaded.work.cells:
            return None
        lines = [line for file, line, _ in fault.frames if file == self.loaded.filename]
        return lines[-1] if lines and 0 < lines[-1] <= self.loaded.work.text.count("\n") + 1 else None

    def notes(self, every_file: bool = True) -> list[str]:
        """What the student should know about how their work was found and loaded."""
        loaded, skipped = self.loaded, self.loaded.skipped
        # A notebook is full of trials, and a note on each would bury those that matter.
        trials = [skip for skip in skipped if loaded.work.cells and not skip.matters]
        told = [
            *dict.fromkeys(self.skip(skip) for skip in skipped if skip.matters or not trials),
            *notes.dedented(loaded),
        ]
        if len(told) > MAX_NOTES:
            told[MAX_NOTES:] = [f"Skipped {len(told) - MAX_NOTES} more statements."]
        if trials:
            cells = list(
                dict.fromkeys(re.findall(r"\d+", loaded.work.cells.where(s.statement.line))[0] for s in trials)
            )
            told.append(f"Skipped lines that no answer needs, in cell{'s' * (len(cells) > 1)} {listing(cells[:30])}.")
        return [
            *notes.other_files(loaded, every_file),
            *notes.redefinitions(loaded, self.manifest),
            *told,
            *notes.other_python(loaded, self.manifest),
        ]

    def skip(self, skip: Skip) -> str:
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

    def _top_level(self, fault: Fault) -> str:
        if fault.kind in (Kind.TIMEOUT, Kind.DEADLINE):
            return 'it takes too long. Put such work under `if __name__ == "__main__":`.'
        if fault.kind in (Kind.RAISED, Kind.UNUSABLE):
            return f"it raised {fault.name}: {fault.text[:200]}"
        return self.fault(Fault(fault.kind, fault.name, fault.text)).replace("the call", "it")

    def _exception(self, fault: Fault, hidden: bool) -> str:
        error = f"{fault.name}: {fault.text}".removesuffix(": ")
        if hidden:
            error = fault.name if isinstance(getattr(builtins, fault.name, None), type) else "an exception"
        if fault.kind is Kind.RAISED:
            return f"Raised {error}"
        if "grad" in fault.text and meaning(fault):
            return f"The gradient of the result could not be taken. It met {error[:150]}"
        return f"The test could not use what was returned. Check its type and shape. It met {error}"

    def _advice(self, fault: Fault, hidden: bool) -> str:
        if skip := self.loaded.skip_of(fault.detail):
            return f"\nIt needs a name from a part of the file that was not loaded. {self.skip(skip)}"
        shapes = f"\n  Shapes on that line: {fault.shapes}" if fault.shapes and not hidden else ""
        # Where the test's own code raised, what the exception means is the test's business.
        words = meaning(fault) if fault.kind is Kind.RAISED or "grad" in fault.text else ""
        return shapes + (f"\n{words}" if words else "")

    def _trace(self, fault: Fault, hidden: bool) -> str:
        shown = []
        for file, number, function in dict.fromkeys(fault.frames[-1:] if hidden else fault.frames):
            lines = self.loaded.sources.get(file, "").split("\n")
            if file in self.loaded.sources and 0 < number <= len(lines):
                inside = "" if hidden else f", in {function[:80]}"
                cells = self.loaded.work.cells if file == self.loaded.filename else None
                place = cells.where(number) if cells else f"{file}:{number}"
                shown.append(f"\n  {place}{inside}\n    {lines[number - 1].strip()[:200]}")
        return "".join(shown)
