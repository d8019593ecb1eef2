"""The text that an assignment hands out, and how it is taken out of a student's text."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from hwkit.core.loading.written import PROMPT
from hwkit.core.model.manifest import Manifest
from hwkit.core.written.pictures import IMAGE

# A line that starts with this stands where a question stood, and goes on with its label. Alone, it stands where a
# heading of the handout stood. No student's text holds the character.
MARK = "\0"

# What the notebook and answers.md say, and the handout does not.
GIVEN = "## Given code\n\nRun this cell before your answers. It holds the imports, and what is written for you."
IN_THE_CLASS = "Write this method in the cell of the class `{}` above, and run that cell again."
RESTART = (
    "A restart makes Python forget everything, even the name `hwkit`. Then run the cells again, from the first one "
    "down to where you are."
)
IN_PARTS = (
    "The cell above begins the class `{}`. Each method that you write has a cell of its own, which adds it to the "
    "class. Keep the first two lines of that cell."
)
LAST = """\
## Hand in

Save the notebook, and run the cell below. It reads the saved notebook as the grader will: from top to bottom, with \
nothing left over from earlier runs. Then upload the `.ipynb` file."""
IN_THE_NOTEBOOK = "here: double-click a question, and write below it"
OPENING = (
    "A few sentences answer each question. Hand them in as your instructor asks: the autograder gives them no points."
)

# What the course says. It may change after a student got their copy, so it is known by its form and not by its words.
COURSE_LABEL = "**Course:**"
DUE_LABEL = "**Due:**"
POLICY_TITLE = "Rules on help"
POLICY = re.compile(rf"^## {POLICY_TITLE}\n+(?:>.*\n?)+", re.MULTILINE)

QUESTION = re.compile(r"^\*\*(W\d+)\.\*\*.*(?:\n(?!\*\*W\d+\.\*\*|#|<!--).*\S.*)*", re.MULTILINE)
SECTION = re.compile(r"^(?=## |<!-- question )", re.MULTILINE)
VERSION = re.compile(r"^Version (\S+)\. About ", re.MULTILINE)
# The lines that `build` words, which change with the suites, the bans and the libraries' versions.
GENERATED = re.compile(
    r"Version \S+ About |Of the [\d.]+ points, |\*\*Not allowed in |- \d+%: |`[\w.]+`$"
    # These are in kits that are still in use.
    r"|Test it with `|Write your answers in |\| \| Question \| Points \|$|## What slips cost$"
    r"|<!-- end -->$|.*`python \S+/experiment\.py"
)
# The words of those kits' generated lines that today's may lack.
EARLIER_WORDS = (
    "in any spelling; the one file that you upload; what slips cost; python experiment py; an answer that is right "
    "in the ordinary cases loses only a share of its points for each kind of case in which it is wrong, and the tests "
    "name it; right values with an extra axis or another dtype, or with an argument changed, also cost only a share; "
    "the plainest cases earns nothing; the outputs come in another order; as a function, a method or a module"
)
FEWEST_WORDS = 5  # A shorter piece is ours only as a whole line, since a student may well use the same words.
COPY = 0.3  # A text that holds this share of one of ours was made from it.
REWORDED = 0.75  # How much two wordings of one passage have in common.

Triples = set[tuple[str, ...]]


@dataclass(frozen=True)
class HandedOut:
    """What an assignment gives its students to read and to fill in."""

    manifest: Manifest
    handout: str  # Its Markdown.
    questions: dict[str, str]  # The Markdown of each written question, by its label.
    other_texts: list[str] = field(default_factory=list)
    files: frozenset[str] = frozenset()  # The other files, by their path in the assignment's folder.
    words: frozenset[str] = frozenset()  # Those that a generated line may use, beside the handout's.
    earlier: tuple[str, ...] = ()  # The handouts of earlier versions.

    @classmethod
    def of_handout(cls, manifest: Manifest, handout: str) -> HandedOut:
        """As far as the handout tells it, which is all that a student's folder keeps unchanged."""
        questions = {match[1]: match[0] for match in QUESTION.finditer(handout)}
        return cls(manifest=manifest, handout=handout, questions=questions)

    def without_figures(self, text: str) -> str:
        """The text without the handout's figures, which are known by their descriptions."""
        return IMAGE.sub(lambda image: "" if _flat(image["alt"]) in self._figures else image[0], text)

    def is_of_another_version(self, texts: Iterable[str]) -> bool:
        versions = [version for text in texts for version in VERSION.findall(text)]
        return bool(versions) and self.manifest.version not in versions

    def as_given(self, texts: Iterable[str]) -> HandedOut:
        """With the wording of the version that these texts state, if that handout was kept."""
        versions = [version for text in texts for version in VERSION.findall(text)]
        if self.manifest.version in versions:
            return self
        return next((self._by_version[version] for version in versions if version in self._by_version), self)

    def subtract(self, text: str, of_another_version: bool) -> str:
        """What the student added to a text or a cell, with a line of MARK for each question and heading."""
        text = POLICY.sub(f"{MARK}\n", text)
        triples = _triples(text)
        remainder = _Remainder(text)
        for label, question in self.questions.items():
            _take_question(remainder, label, self.without_figures(question))
        missing = []
        is_copy = False
        for original, own_triples in self._originals:
            if own_triples:
                is_there = len(own_triples & triples) >= COPY * len(own_triples)
            else:  # A section that is only a heading.
                is_there = is_copy or _flat(text).startswith(_flat(original))
            if is_there:
                is_copy = True
                missing += _take_paragraphs(remainder, original)
        lines = remainder.text().split("\n")
        if is_copy:
            lines = [line for line in lines if not self._is_generated(line)]
        if of_another_version:
            left = " ".join(lines).split()
            missing = [ours for ours in missing if not _holds(left, ours.split())]
            lines = [line for line in lines if not any(_is_rewording(line, ours) for ours in missing)]
        return "\n".join(lines)

    @cached_property
    def _by_version(self) -> dict[str, HandedOut]:
        found = {}
        for handout in self.earlier:
            questions = dict(self.questions)
            for label, asked in HandedOut.of_handout(self.manifest, handout).questions.items():
                if _likeness(asked, questions.get(label, "")) >= REWORDED:
                    questions[label] = asked
                else:  # It stays in the student's text, so that the marker sees what was answered.
                    handout = handout.replace(asked, "")
            for version in VERSION.findall(handout):
                found[version] = replace(self, handout=handout, questions=questions)
        return found

    @cached_property
    def _figures(self) -> set[str]:
        return {_flat(image["alt"]) for image in IMAGE.finditer(self.handout)} - {""}

    @cached_property
    def _originals(self) -> list[tuple[str, Triples]]:
        """Each section of the handout, as it stands there and in the notebook, and the other texts."""
        handout = self.without_figures(POLICY.sub("", self.handout))
        for question in self.questions.values():
            handout = handout.replace(self.without_figures(question), "")
        texts = []
        for section in SECTION.split(handout):
            in_notebook = self._in_notebook(section)
            # The lines that only the notebook has come last, so that no line of the section is taken twice.
            own_lines = [line for line in in_notebook.split("\n") if line not in section]
            texts.append("\n\n".join([section, *own_lines]))
        texts += [GIVEN, RESTART, LAST, OPENING, f"# {self.manifest.title}: written answers", *self.other_texts]
        for holder in self.manifest.holders:
            texts += [IN_THE_CLASS.format(holder), IN_PARTS.format(holder)]
        return [(text, _triples(_without_comments(text))) for text in texts if text.strip()]

    def _in_notebook(self, section: str) -> str:
        def call(command: re.Match[str]) -> str:
            return f"`hwkit.experiment({command[1]!r})`" if command[1] else "`hwkit.experiment()`"

        section = re.sub(r"`python (?:\S+/experiment\.py|-m hwkit experiment [^\s`]+) ?([^`]*)`", call, section)
        return section.replace("in `answers.md`", IN_THE_NOTEBOOK)

    @cached_property
    def _vocabulary(self) -> set[str]:
        texts = [self.handout, EARLIER_WORDS, *self.other_texts]
        for question in self.manifest.questions:
            texts += [*question.parameters, *question.returns, *question.costs]
        texts += [method.name for method in self.manifest.methods]
        return words_of(" ".join(texts)) | self.words

    def _is_generated(self, line: str) -> bool:
        """Whether some build worded it: it has the form, and no word that is foreign to the assignment."""
        if line.startswith((COURSE_LABEL, DUE_LABEL)):
            return True
        if any(ban.instead == line.strip() for ban in self.manifest.bans if ban.instead):
            return True  # What is left of a ban that an earlier kit stated on one line.
        if not GENERATED.match(line):
            return False
        return words_of(re.sub(r"`[\w.]+`", "", line)) <= self._vocabulary


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))


class _Remainder:
    """A text from which pieces are taken, however their lines were broken or spaced."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._words = list(re.finditer(r"\S+", text))
        self._starts = []  # Of each word in `_flat`.
        position = 0
        for word in self._words:
            self._starts.append(position)
            position += len(word[0]) + 1
        self._flat = _flat(text)
        self._taken: list[tuple[int, int, str]] = []

    def take(self, piece: str, leaving: str = "") -> bool:
        """Take out the first copy of a piece that is still there. Returns whether there was one."""
        wanted = _flat(piece)
        is_short = len(wanted.split()) < FEWEST_WORDS
        found = self._flat.find(wanted) if wanted else -1
        while found >= 0:
            start = self._place(found)
            stop = self._place(found + len(wanted) - 1) + 1
            if not is_short or self._is_whole_line(start, stop):
                self._flat = self._flat[:found] + MARK * len(wanted) + self._flat[found + len(wanted) :]
                self._taken.append((start, stop, leaving))
                return True
            found = self._flat.find(wanted, found + 1)
        return False

    def text(self) -> str:
        parts = []
        position = 0
        for start, stop, leaving in sorted(self._taken):
            parts += [self._text[position:start], leaving]
            position = stop
            while self._text.startswith(" ", position):  # Markdown would take what follows for indented code.
                position += 1
        return "".join(parts) + self._text[position:]

    def _place(self, in_flat: int) -> int:
        index = bisect.bisect_right(self._starts, in_flat) - 1
        return self._words[index].start() + in_flat - self._starts[index]

    def _is_whole_line(self, start: int, stop: int) -> bool:
        before = self._text[max(0, start - 80) : start].rpartition("\n")[2]
        after = self._text[stop : stop + 80].partition("\n")[0]
        return not before.strip() and not after.strip()


def _take_question(remainder: _Remainder, label: str, question: str) -> None:
    """Take out the question, or its earlier wording, or those of its lines that were not typed over."""
    mark = f"\n{MARK}{label}\n"
    prefix = f"**{label}.**"
    body = question.removeprefix(prefix)
    if remainder.take(question, mark) or remainder.take(body, mark):
        return
    text = remainder.text()
    labelled = [match for match in QUESTION.finditer(text) if match[1] == label]
    if len(labelled) == 1:
        match = labelled[0]
        is_before_prompt = text[match.end() :].lstrip().startswith(PROMPT)
        # A student who answers inside the question goes on after its end.
        ends_alike = match[0].split()[-1] == question.split()[-1] or match[0].rstrip().endswith("?")
        if is_before_prompt and ends_alike and _is_rewording(match[0], question):
            remainder.take(match[0], mark)
            return
    first, *others = question.split("\n")
    remainder.take(first, mark)
    for line in others:
        remainder.take(line)


def _take_paragraphs(remainder: _Remainder, original: str) -> list[str]:
    """Take out one of our texts. Returns the lines of it that were not there."""
    missing = []
    for paragraph in re.split(r"\n\s*\n", original):
        is_heading = paragraph.lstrip().startswith(("# ", "## ", "### "))
        if remainder.take(paragraph, f"\n{MARK}\n" if is_heading else ""):
            continue
        for line in paragraph.split("\n"):
            if line.strip() and not remainder.take(line, f"\n{MARK}\n" if line.startswith("## ") else ""):
                missing.append(line)
    return missing


def _is_rewording(text: str, ours: str) -> bool:
    """Whether it says nearly the same as our text. Ours with something added to it is the student's doing."""
    if len(text) > 2 * len(ours):
        return False
    if _likeness(text, ours) < REWORDED:
        return False
    return not _holds(text, "".join(ours.split()))


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()


def _holds(whole: Iterable[str], parts: Iterable[str]) -> bool:
    """Whether all the parts are there in their order, whatever stands between them."""
    rest = iter(whole)
    return all(part in rest for part in parts)


def _without_comments(text: str) -> str:
    return re.sub(r"^<!--.*-->$", "", text, flags=re.MULTILINE)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _triples(text: str) -> Triples:
    """Each run of three words, by which a copy of a text is told."""
    words = text.split()
    return set(zip(words, words[1:], words[2:], strict=False))
