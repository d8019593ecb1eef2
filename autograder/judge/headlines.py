"""Words about a whole report. Nothing here imports numpy, since the process that starts a judge needs none."""

from __future__ import annotations

import re

from hwkit.core.feedback import wording
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Report, State, Status, Verdict
from hwkit.core.model.scoring import score

MAX_TEXT = 4000
NOT_A_GRADE = "The grader failed, through no fault of yours. This is not your grade: tell the course staff."
CUT_SHORT = "Time ran out in the search for a mend, so a wrong answer may deserve more points."
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def refused(manifest: Manifest, reason: str) -> Report:
    note = f"{reason}\nUpload one file: {manifest.filename} or {manifest.module}.ipynb, with your answers."
    return Report.ungraded(manifest, Status.REFUSED, note)


def grader_error(manifest: Manifest, reason: str) -> Report:
    return Report.ungraded(manifest, Status.GRADER_ERROR, NOT_A_GRADE, for_staff=reason)


def headline(report: Report) -> str:
    manifest = report.manifest
    if report.status is Status.GRADED:
        earned = score(report, hidden=False)
        hidden_total = round(manifest.total - manifest.public_total, 2)
        text = f"Public tests: {earned:g} of {manifest.public_total:g} points. "
        text += f"Hidden tests give the other {hidden_total:g}."
    elif report.status is Status.REFUSED:
        text = f"Nothing was graded. {report.notes[0]}"
    else:
        text = NOT_A_GRADE
    return bounded(f"{manifest.name}, version {manifest.version}. {text}")


def preface(report: Report) -> str:
    """What was graded, and what was skipped."""
    if report.status is not Status.GRADED:
        return bounded("\n".join(report.notes))
    return bounded("\n".join([f"Graded {report.file}.", *report.notes]))


def confinement(report: Report) -> str:
    """For the staff alone: it would tell a student what is left open."""
    layers = ", ".join(report.layers) or "none"
    return f"Confinement: {layers}. {warning(report)}".strip()


def warning(report: Report) -> str:
    """One line on what the confinement leaves open, or nothing."""
    if not report.gaps:
        return ""
    return f"Not confined on this system: a submission can {'; '.join(report.gaps)}."


def for_staff(report: Report) -> str:
    """What students are not shown. A search that was cut short may tell that a hidden test failed."""
    lines = [report.for_staff or warning(report)]
    if report.cut_short:
        lines.append(CUT_SHORT)
    return bounded("\n".join(lines).strip())


def title(verdict: Verdict) -> str:
    visibility = "hidden" if verdict.hidden else "public"
    return f"{verdict.question} ({visibility} tests)"


def explanation(manifest: Manifest, verdict: Verdict) -> str:
    """A verdict's text, as it is shown away from the student's own computer."""
    text = wording.message(verdict)
    if verdict.hidden or verdict.state.is_right or verdict.state is State.NOT_RUN:
        return bounded(text)
    return bounded(f"{text}\n\nOn your computer: pytest --question {verdict.question}")


def bounded(text: str) -> str:
    """Text that is short enough to show, and holds no control character."""
    text = UNPRINTABLE.sub("?", text)
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "\n[cut]"
