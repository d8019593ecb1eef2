"""What the course says in each student's handout: its name, the due time and its rules on help.

The handout that the course keeps has none of them, so a change to `course.toml` or `policy.md` needs no `sync`.
"""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from autograder.build import appendix, markdown
from autograder.build.stretches import OPENING
from autograder.course.course import POLICY_FILE, Assignment, Course
from autograder.errors import GradeworkError
from hwkit.core.written.handed_out import COURSE_LABEL, DUE_LABEL, POLICY_TITLE

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def added(assignment: Assignment, handout: str) -> str:
    """A handout with the name and the due time under its title, and the rules on help after its overview."""
    lines = handout.split("\n")
    blocks = markdown.blocks(handout)
    rules = policy(assignment.course)
    if rules:
        lines.insert(_after_overview(blocks, len(lines)), f"\n## {POLICY_TITLE}\n\n{_quoted(rules)}\n")
    facts = _facts(assignment)
    if facts and blocks[0].kind == "h1":
        lines.insert(blocks[0].stop, f"\n{facts}\n")
    elif facts:
        lines.insert(0, f"{facts}\n")
    return "\n".join(lines)


def policy(course: Course) -> str:
    """The text of policy.md. Empty if the course has none."""
    path = course.root / POLICY_FILE
    if not path.exists():
        return ""
    not_text = GradeworkError(f"{path} cannot be read. Save it as plain text in UTF-8.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    if markdown.figures(text):
        raise GradeworkError(f"{path} shows a figure, which would not reach students. Put it in words, or link to it.")
    return text if text.strip() else ""


def _facts(assignment: Assignment) -> str:
    course = assignment.course
    name = course.config.name
    due = course.plan(assignment.name).due
    facts = []
    if name:
        on_one_line = " ".join(name.split())
        facts.append(f"{COURSE_LABEL} {appendix.plain(on_one_line)}")
    if due:
        facts.append(f"{DUE_LABEL} {_in_words(due)}")
    return "\n\n".join(facts)


def _in_words(due: datetime) -> str:
    clock = f"{due:%H:%M:%S}".removesuffix(":00")
    zone = timezone(due.utcoffset() or timedelta()).tzname(None)  # Such as UTC-05:00.
    if isinstance(due.tzinfo, ZoneInfo) and due.tzinfo.key != zone:
        place = due.tzinfo.key.replace("_", " ")
        zone = f"{place}, {zone}"
    return f"{due:%A} {due.day} {due:%B %Y} at {clock} ({zone})"


def _after_overview(blocks: list[markdown.Block], end: int) -> int:
    """The line of the first section or question after the overview."""
    comments = [block for block in blocks if block.kind == "comment"]
    opening = next(block for block in comments if block.words == "overview")
    closing = next(block for block in comments if block.words == "end" and block.start > opening.start)
    for block in blocks:
        is_question = block.kind == "comment" and OPENING.fullmatch(block.words)
        if block.start > closing.start and (block.kind == "h2" or is_question):
            return block.start
    return end


def _quoted(text: str) -> str:
    """In a quotation, no line of the policy can open a section or a written question, and its end is plain.

    Its headings become bold lines, so that they stay out of the handout's contents.
    """
    lines = text.split("\n")
    for block in reversed(markdown.blocks(text)):
        is_our_title = block.kind in HEADINGS and block.words.lower() == POLICY_TITLE.lower()
        if is_our_title or block.kind == "comment":
            lines[block.start : block.stop] = [""]
        elif block.kind in HEADINGS:
            lines[block.start : block.stop] = ["", f"**{block.words}**", ""]
    kept = "\n".join(lines).strip("\n").split("\n")
    return "\n".join(f"> {line}" if line else ">" for line in kept)
