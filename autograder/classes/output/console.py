"""What the console says after a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from rich.console import Console

from autograder.classes.concerns import Topic
from autograder.classes.grading import GradedClass
from autograder.classes.inputs import Inputs
from autograder.judge.headlines import bounded

# With these, a grade is not the one that the student's work would earn.
SPELLED_OUT = (Topic.ERROR, Topic.MATCH, Topic.GRADEBOOK, Topic.BY_HAND, Topic.LIMIT)


def say(console: Console, lines: Iterable[str]) -> None:
    """Print lines that may hold any text of a student's."""
    for line in lines:
        printable = bounded(line).encode(console.encoding, "replace").decode(console.encoding)
        console.print(printable, soft_wrap=True)


def closing_lines(inputs: Inputs, graded: GradedClass, written: list[str]) -> Iterator[str]:
    """`written` names what the run wrote."""
    for line in _to_look_at(graded):
        yield f"Look at: {line}"
    if inputs.gradebook:
        changed = graded.overwritten
        yield f"In {inputs.gradebook.title}: {len(graded.changes) - len(changed)} filled in, {len(changed)} changed."
        for change in changed:
            yield f"  {change.grade.student.person.label}: {change.old} becomes {change.new}"
    statuses = Counter(grade.status for grade in graded.grades)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    yield f"Read a class from {inputs.download.source}: {counts}."
    topics = Counter[Topic]()
    for grade in graded.grades:
        topics.update({concern.topic for concern in grade.concerns})
    if topics:
        listed = ", ".join(f"{topic} ({topics[topic]})" for topic in Topic if topic in topics)
        yield f"To review, at the top of report.html: {listed}."
    yield f"Wrote {', '.join(written)} in {inputs.options.out}"


def _to_look_at(graded: GradedClass) -> Iterator[str]:
    for suspect in graded.suspects:
        yield f"{suspect.failed} of {suspect.graded} submissions fail {suspect.question}. The test may be wrong."
    yield from graded.notes
    for grade in graded.grades:
        for concern in grade.concerns:
            if concern.topic in SPELLED_OUT:
                yield f"{grade.student.person.label}: {concern.reason}"
