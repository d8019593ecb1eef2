"""Divides a handout into stretches, each with the clause under which it is shown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from autograder.build import clauses, markdown
from autograder.build.clauses import ALWAYS, BadMarker
from autograder.errors import GradeworkError

OPENING = re.compile(r"overview|question [\w.]+")  # What the comment says that opens a region.
FOR = re.compile(r"for\s+([^>]+)")
PRIMER = re.compile(r"^<!--\s*primer (\w+)\s*-->[ \t]*\n?", re.MULTILINE)
NEEDS = re.compile(r"^<!--\s*needs (\w+)\s*-->[ \t]*\n?", re.MULTILINE)
EXPERIMENT = "Experiment"


@dataclass
class Stretch:
    """Lines of a handout, from `line` on. `region` is what a generated region's comment says, such as `overview`."""

    line: int
    clause: str = ""  # Empty until the section's default is known.
    region: str = ""
    text: str = ""

    @property
    def question(self) -> str:
        return self.region.partition(" ")[2]

    @property
    def parts(self) -> list[clauses.Words | clauses.Choice]:
        return clauses.parse(self.text, self.line)


@dataclass
class Section:
    """A `##` heading as it was typed, its words, and what stands below it. A handout's first section has no heading."""

    heading: str = ""
    title: str = ""
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def questions(self) -> list[str]:
        return [stretch.question for stretch in self.stretches if stretch.question]


def divide(text: str, with_markers: bool = True) -> list[Section]:
    """Without `with_markers` only headings and questions divide it, and a `for` is a comment like any other."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
    sections = [Section(stretches=[Stretch(0)])]
    position = 0
    for block in markdown.blocks(text):
        stretches = sections[-1].stretches
        following = _following(block, stretches[-1], with_markers)
        if following is None:
            continue
        stop = block.stop if stretches[-1].region else block.start
        stretches[-1].text = "".join(lines[position:stop])
        position = following.line
        if block.kind == "h2":
            sections.append(Section("".join(lines[block.start : block.stop]), block.words))
        sections[-1].stretches.append(following)
    sections[-1].stretches[-1].text = "".join(lines[position:])
    for section in sections:
        section.stretches[0].clause = default(section)
    return sections


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Within this block, a marker that cannot be read is reported with its file and its line."""
    try:
        yield
    except BadMarker as error:
        raise GradeworkError(f"{path}, line {error.line + 1}: {error}.") from None


def _following(block: markdown.Block, current: Stretch, with_markers: bool) -> Stretch | None:
    """The stretch that starts at this block, if one does."""
    comment = block.words if block.kind == "comment" else ""
    if current.region:
        return Stretch(block.stop, current.question or ALWAYS) if comment == "end" else None
    if block.kind == "h2":
        return Stretch(block.stop)
    if OPENING.fullmatch(comment):
        return Stretch(block.start, ALWAYS, region=comment)
    marker = FOR.fullmatch(comment)
    if marker and with_markers:
        clauses.check(marker[1], block.start)
        return Stretch(block.stop, marker[1])
    return None


def default(section: Section) -> str:
    """The clause of the text right below a heading."""
    if section.questions and section.heading:
        return " or ".join(section.questions)
    return "experiment" if section.title == EXPERIMENT else ALWAYS
