"""Makes the handout and the rubric of a composed assignment."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from autograder.build import clauses, markdown, references, stretches
from autograder.build.clauses import ALWAYS, ELSEWHERE, WHOLE, Value
from autograder.build.references import Neighbours
from autograder.build.stretches import EXPERIMENT, FOR, NEEDS, PRIMER, Section, Stretch
from autograder.compose.files import Code
from autograder.course.course import Assignment, Course
from autograder.files import Tree
from autograder.judge.job import packaged_course

FURTHER_READING = "Further reading"
OPENER = re.compile(r"\A\s*Run `python \w+/experiment\.py`\.[ \n]?")
OVERVIEW = "<!-- overview -->\n<!-- end -->\n\n"


@dataclass
class Voice:
    """Rewords one source's text for the new assignment, which is called `name` and has the module `module`."""

    code: Code
    name: str
    module: str
    neighbours: Neighbours
    is_alone: bool  # Whether it is the only source.

    @property
    def source(self) -> Assignment:
        return self.code.pick.source

    def left(self, term: str) -> Value:
        """A term as the new handout has it: false if what it names did not come along."""
        pick = self.code.pick
        if term == WHOLE:
            return term if self.is_alone and not pick.absent else False
        if term in pick.questions or ELSEWHERE.fullmatch(term):
            return term
        return self.code.experiment.names.get(term, False) if self.code.experiment else False

    def holds(self, clause: str) -> bool:
        """Whether a clause of the source is true in the new assignment, as the course is today."""

        def decide(term: str) -> bool:
            if ELSEWHERE.fullmatch(term):
                return bool(self.neighbours.teacher(term))
            if term == WHOLE and self.code.pick.given:
                return False
            return bool(self.left(term)) and term not in self.code.pick.given

        return bool(clauses.value(clause, decide))

    def said(self, text: str) -> str:
        source = self.source
        text = clauses.settled(clauses.parse(unmarked(source, text)), self.left)
        text = re.sub(rf"\b{source.name}\b", self.name, text)
        for old, new in (self.code.new_modules | {source.config.module: self.module}).items():
            text = re.sub(rf"(?<![\w/]){old}(?=\.(py|ipynb)\b)|(?<=from ){old}(?= import\b)", new, text)
        return self.code.experiment.in_words(text) if self.code.experiment else text


@dataclass
class Handout:
    """A handout in the making. Each of its lists holds sections, in order."""

    course: Course
    intro: Section = field(default_factory=Section)
    body: list[Section] = field(default_factory=list)
    endings: dict[str, Section] = field(default_factory=dict)  # The sections that all sources share, by their role.
    figures: Tree = field(default_factory=dict)
    rubric_openings: list[str] = field(default_factory=list)
    rubric: list[str] = field(default_factory=list)
    written: int = 0
    notes: list[str] = field(default_factory=list)

    def add(self, voice: Voice) -> None:
        source = voice.source
        text = references.read(source.public / "README.md")
        opening, *sections = stretches.divide(text, with_markers=source.config.divided)
        opening.stretches = [stretch for stretch in opening.stretches if stretch.region != "overview"]
        opening.stretches[0].text = re.sub(r"\A\s*# .*\n", "", opening.stretches[0].text)
        start = len(self.body)
        labels = dict[str, str]()
        for section in [opening, *sections]:
            role = _role(section)
            kept = self._kept(section, voice, labels)
            if self._primers().intersection(PRIMER.findall(_typed(kept))):  # It was copied in for an earlier source.
                kept.stretches = list(itertools.dropwhile(lambda stretch: not stretch.region, kept.stretches))
            if not _has_text(kept) or (role == "written" and not _is_written(kept)):
                continue
            if role:
                self._add_ending(role, kept, voice)
            elif section is not opening:
                self._add_to_body(kept, source)
            elif not self.body and not kept.questions:
                self.intro = kept
            else:
                self._add_to_body(
                    replace(kept, heading=f"## {source.config.title}\n", title=source.config.title), source
                )
        self._add_primers(voice, sections, start)
        self._add_rubric(voice, labels)
        if voice.code.pick.absent and not source.config.divided:
            kept_written = f", and check that students can answer {', '.join(labels.values())}" if labels else ""
            self.notes.append(
                f"The handout of {source.name} has no markers, so text about what is left out may have come along. "
                f"Read it{kept_written}."
            )

    def text(self, title: str) -> str:
        text = references.joined(f"# {title}\n\n", _typed(self.intro))
        text = _paragraph(text) + OVERVIEW
        endings = [self.endings[role] for role in ("experiment", "written", "reading") if role in self.endings]
        for section in [*self.body, *endings]:
            text += _paragraph(_typed(section))
        return text.rstrip("\n") + "\n"

    def rubric_text(self, title: str) -> str:
        body = "".join([*self.rubric_openings, *self.rubric])
        return f"# {title}: written questions\n\n{body.rstrip()}\n"

    def _kept(self, section: Section, voice: Voice, labels: dict[str, str]) -> Section:
        """What may still apply of a section. The new labels of its written questions go into `labels`."""
        kept = []
        for stretch in section.stretches:
            clause = clauses.value(stretch.clause, voice.left)
            if stretch.question:
                if stretch.question in voice.code.pick.questions:
                    kept.append(replace(stretch, text=f"<!-- {stretch.region} -->\n<!-- end -->\n"))
                continue
            text = self._with_written(stretch, voice, labels)
            if clause is True and not voice.is_alone and not _serves_all(section, stretch):
                clause = " or ".join(voice.code.pick.questions)
            if clause:
                text = self._with_figures(voice.said(text), voice.source)
                kept.append(Stretch(stretch.line, ALWAYS if clause is True else clause, text=text))
        return replace(section, stretches=kept)

    def _with_written(self, stretch: Stretch, voice: Voice, labels: dict[str, str]) -> str:
        """A stretch's text with only those written questions that apply, and with their new numbers."""
        lines: list[str | None] = list(stretch.text.split("\n"))
        for label, place in markdown.written_places(stretch.text):
            asked = "\n".join(stretch.text.split("\n")[place.start : place.stop])
            names_absent = voice.code.pick.needs.named_in(voice.said(asked)) & voice.code.pick.absent
            if voice.holds(stretch.clause) and (voice.source.config.divided or not names_absent):
                self.written += 1
                labels[label] = f"W{self.written}"
                lines[place.start] = asked.split("\n")[0].replace(label, labels[label], 1)
            else:
                lines[place.start : place.stop] = [None] * len(place)
                voice.code.left_out.append(f"the written question {label}")
        return "\n".join(line for line in lines if line is not None)

    def _with_figures(self, text: str, source: Assignment) -> str:
        """Take along the figures that a text shows. One whose name is taken gets another."""
        for figure in markdown.figures(re.sub(clauses.MARKER, "", text)):
            path = source.public / figure
            if not path.is_file() or not path.resolve().is_relative_to(source.public.resolve()):
                continue  # `verify` reports it.
            name = PurePosixPath(figure)
            if self.figures.setdefault(str(name), path.read_bytes()) != path.read_bytes():
                name = name.with_stem(f"{name.stem}_{source.config.module}")
                self.figures[str(name)] = path.read_bytes()
                text = text.replace(f"]({figure}", f"]({name}")
        return text

    def _add_to_body(self, section: Section, source: Assignment) -> None:
        if any(other.title == section.title for other in self.body):
            title = f"{section.title}: {source.config.title}"
            section = replace(section, heading=f"## {title}\n", title=title)
        self.body.append(section)

    def _add_ending(self, role: str, section: Section, voice: Voice) -> None:
        if role == "experiment" and not voice.left(WHOLE):
            opener = Stretch(
                0, "experiment", text=f"\nRun `python {voice.name}/experiment.py`. Its figures go to `results/`.\n\n"
            )
            self.endings.setdefault(role, replace(section, stretches=[opener]))
            section.stretches[0].text = OPENER.sub("", section.stretches[0].text)
        ending = self.endings.setdefault(role, replace(section, stretches=[]))
        said = {stretch.text.strip() for stretch in ending.stretches}
        new = [stretch for stretch in section.stretches if stretch.text.strip() not in said]
        # No source's plain text may land under another's subheading.
        plain = _before_subheading(ending.stretches)
        new_plain = _before_subheading(new)
        ending.stretches = [*plain, *new_plain, *ending.stretches[len(plain) :], *new[len(new_plain) :]]

    def _primers(self) -> set[str]:
        return {name for section in self.body for name in PRIMER.findall(_typed(section))}

    def _add_primers(self, voice: Voice, sections: list[Section], position: int) -> None:
        """Put in, before the source's own text, the primers that it needs and that students will not have met."""
        needed = []
        for stretch in itertools.chain(*(section.stretches for section in [self.intro, *self.body])):
            needed += NEEDS.findall(stretch.text)
        for primer in dict.fromkeys(needed):
            if primer in self._primers() or voice.neighbours.teacher(f"earlier({primer})"):
                continue
            found = _primer(primer, [voice.source.course, self.course, Course(packaged_course())])
            if found:
                section, source = found
                for stretch in section.stretches:
                    stretch.text = self._with_figures(stretch.text, source)
                self.body.insert(position, section)
                position += 1
                self.notes.append(f'The handout has {source.name}\'s section "{section.title}": no earlier one does.')

    def _add_rubric(self, voice: Voice, labels: dict[str, str]) -> None:
        path = voice.source.private / "rubric.md"
        if not labels or not path.is_file():
            return
        preamble, *sections = markdown.sections(references.read(path))
        opening = _paragraph(voice.said(preamble.body))
        if opening not in self.rubric_openings:
            self.rubric_openings.append(opening)
        for section in sections:
            label = re.match(r"\W*(W\d+)\b", section.title, re.IGNORECASE)
            if label and label[1].upper() in labels:
                title = section.title.replace(label[1], labels[label[1].upper()], 1)
                self.rubric.append(f"## {title}\n\n{_paragraph(voice.said(section.body))}")


def unmarked(source: Assignment, text: str) -> str:
    """A comment of a handout that is not divided is no marker, and must not become one."""
    if source.config.divided:
        return text
    text = re.sub(clauses.MARKER, "", text)
    return re.sub(rf"<!--\s*{FOR.pattern}-->", "", NEEDS.sub("", PRIMER.sub("", text)))


def _primer(name: str, courses: list[Course]) -> tuple[Section, Assignment] | None:
    """A primer as it reads outside its own assignment, and that assignment."""

    def left(term: str) -> Value:
        return term if ELSEWHERE.fullmatch(term) else False

    for course in courses:
        for other in course.names:
            path = course.root / "assignments" / other / "README.md"
            if not path.is_file() or name not in PRIMER.findall(references.read(path)):
                continue
            sections = stretches.divide(references.read(path))
            section = next(each for each in sections if name in PRIMER.findall(_typed(each)))
            kept = []
            for stretch in itertools.takewhile(lambda stretch: not stretch.region, section.stretches):
                is_opening = stretch is section.stretches[0] or name in PRIMER.findall(stretch.text)
                clause = True if is_opening else clauses.value(stretch.clause, left)
                if clause:
                    text = clauses.settled(stretch.parts, left)
                    kept.append(Stretch(stretch.line, ALWAYS if clause is True else clause, text=text))
            return replace(section, stretches=kept), course.assignment(other)
    return None


def _role(section: Section) -> str:
    """Which of the closing sections this is, if it is one."""
    if section.questions or not section.heading:
        return ""
    if _is_written(section):
        return "written"
    return {EXPERIMENT: "experiment", FURTHER_READING: "reading"}.get(section.title, "")


def _serves_all(section: Section, stretch: Stretch) -> bool:
    """Whether the questions of other sources may need a stretch too: a primer, or the line above written questions."""
    if PRIMER.search(_typed(section)):
        return True
    return _is_written(section) and not markdown.written_questions(stretch.text)


def _is_written(section: Section) -> bool:
    return any(markdown.written_questions(stretch.text) for stretch in section.stretches)


def _before_subheading(every: list[Stretch]) -> list[Stretch]:
    def is_plain(stretch: Stretch) -> bool:
        return all(block.kind != "h3" for block in markdown.blocks(stretch.text))

    return list(itertools.takewhile(is_plain, every))


def _has_text(section: Section) -> bool:
    return any(stretch.text.strip() for stretch in section.stretches)


def _typed(section: Section) -> str:
    """A section's Markdown, with a `for` marker wherever a stretch's clause is not what it would be anyway."""
    text = f"{section.heading}\n" if section.heading else ""
    implied = stretches.default(section)
    for stretch in section.stretches:
        if stretch.region:
            text = _paragraph(text) + stretch.text
            implied = stretch.question
        elif stretch.text.strip() and stretch.clause == implied:
            text = references.joined(text, stretch.text)
        elif stretch.text.strip():
            is_in_a_list = stretch.text.startswith(("- ", "| ")) and not text.endswith("\n\n")
            text = (text if is_in_a_list else _paragraph(text)) + f"<!-- for {stretch.clause} -->\n"
            text += stretch.text.lstrip("\n")
            implied = stretch.clause
    return text


def _paragraph(text: str) -> str:
    """The text with one blank line after it, and none before."""
    text = text.strip("\n")
    return f"{text}\n\n" if text else ""
