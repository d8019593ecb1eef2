"""What the console says after a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from rich.console import Console

from autograder.classes.roster import Topic
from autograder.classes.run import Run
from autograder.judge.headlines import bounded

SPELLED_OUT = (Topic.ERROR, Topic.MATCH, Topic.GRADEBOOK)  # These leave someone without the grade that they earned.


def say(console: Console, lines: Iterable[str]) -> None:
    for line in lines:
        console.print(bounded(line).encode(console.encoding, "replace").decode(console.encoding), soft_wrap=True)


def lines(run: Run, has_written: bool) -> Iterator[str]:
    for each in run.suspects:
        yield f"Look at: {each.failed} of {each.graded} submissions fail {each.question}. The test may be wrong."
    yield from (f"Look at: {note}" for note in run.notes)
    for row in run.rows:
        for concern in row.concerns:
            if concern.topic in SPELLED_OUT:
                yield f"Look at: {row.student.person.label}: {concern.reason}"
    if run.gradebook:
        replaced = len(run.overwritten)
        yield f"In {run.gradebook.title}: {len(run.changes) - replaced} filled in, {replaced} changed."
        for change in run.overwritten:
            yield f"  {change.row.student.person.label}: {change.old} becomes {change.new}"
    counts = Counter(row.status for row in run.rows).most_common()
    yield f"Read a class from {run.download.source}: {', '.join(f'{count} {status}' for status, count in counts)}."
    topics = Counter(topic for row in run.rows for topic in {concern.topic for concern in row.concerns})
    if topics:
        listed = ", ".join(f"{topic} ({topics[topic]})" for topic in Topic if topic in topics)
        yield f"To review, at the top of report.html: {listed}."
    book = "gradebook.csv, " * bool(run.gradebook)
    written = "written.html, " * has_written
    yield f"Wrote grades.csv, {book}files.csv, run.json, report.html, {written}feedback/ and code/ in {run.options.out}"
