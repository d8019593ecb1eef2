"""Words the opening of a handout: how to start, test and hand in, the points, and the rules.

The notebook's opening is the same lines, less the headings and what concerns a terminal. That matters, since the text
that was handed out is recognised line by line when it comes back among a student's written answers.
"""

from __future__ import annotations

from autograder.build import appendix
from autograder.build.versions import grader_versions
from autograder.course.course import Assignment
from hwkit.core.model.manifest import Manifest

CONTRACT = (
    "Each docstring is the whole contract of its question. Leave every argument unchanged unless the question says "
    "otherwise, and call your earlier answers freely."
)
ALL_OR_NOTHING = "A question's public points need all of its public tests to pass, and likewise its hidden points."
SCORING = "**A wrong answer can still earn points,** and the tests say how many:"
BY_CONDITIONS = (
    "If it is right in the ordinary cases, it loses [a share for each kind of case]({link}) in which it is wrong. "
    "An extra axis, the wrong dtype and a changed argument are such kinds."
)
BY_PRICE = (
    "If it makes a mistake that the tests know, it loses at most that mistake's share: "
    "{cost:.0%} for a slip, more for a missing idea, and all for a wrong method."
)
BY_MEND = (
    "Otherwise, if one or two small changes mend it, each costs {cost:.0%}, or more if it supplies much of the "
    "answer. The grader looks for them, and never shows them."
)
NOTHING = "A stub, a constant, an input handed back and a call that is not allowed earn nothing."
PLAINEST = "If it is wrong in the plainest cases, it earns nothing."
HELPERS = "any `.py` file of your own that you import"


def overview(assignment: Assignment, has_written: bool, in_notebook: bool) -> str:
    """The Markdown of the handout's `overview` region."""
    manifest = assignment.manifest
    config = assignment.config
    hours = "hour" if config.hours_left == 1 else "hours"
    version = f"Version {manifest.version}. About {config.hours_left:g} {hours}. **You need:** {config.prerequisites}"
    notebook_steps = _notebook_steps(has_written)
    points = _points(manifest)
    rules = _rules(assignment)
    if in_notebook:
        return f"{version}\n\n{notebook_steps}\n\n{points}\n\n{rules}"
    paragraphs = [
        version,
        "## Start in the notebook",
        f"Open `{manifest.module}.ipynb` in Jupyter, VS Code or Colab. It holds this handout too.",
        notebook_steps,
        "## Or start in a terminal",
        _terminal_steps(assignment, has_written),
        "## Points",
        points,
        "## Rules",
        rules,
    ]
    return "\n\n".join(paragraphs)


def _notebook_steps(has_written: bool) -> str:
    first = "Answer the written questions in their cells, save," if has_written else "Save,"
    steps = [
        "1. **Start.** Run the first code cell, and then the given code. Write each answer in place of its `raise` "
        "line, and run its cell.",
        "2. **Test.** Run the `hwkit.check` cell below your answer. If you are stuck, run `hwkit.hint()`.",
        f"3. **Hand in.** {first} and run the last cell, which checks your work. Then upload the notebook to your "
        f"course's site, with {HELPERS}. On Colab, first download it as `.ipynb`.",
    ]
    return "\n".join(steps)


def _terminal_steps(assignment: Assignment, has_written: bool) -> str:
    """Each command works in the assignment's folder, and also in the one above it."""
    name = assignment.name
    manifest = assignment.manifest
    option = ""
    if (assignment.public / "experiment.py").is_file():
        option = " Add `--experiment` to install what the experiment needs too."
    first = "Answer the written questions in `answers.md`, and run" if has_written else "Run"
    others = f"`answers.md` and {HELPERS}" if has_written else HELPERS
    steps = [
        f"1. **Start.** Activate the environment that `../README.md` has you make, and go to this folder, `{name}`. "
        f"The first time, run `python -m hwkit install {name}`.{option} "
        f"Write each answer in `{manifest.filename}`, in place of its `raise` line.",
        f"2. **Test.** `pytest --question {manifest.names[0]}` tests one question, and `pytest` tests them all. "
        f"If you are stuck, run `python -m hwkit hint {name}`.",
        f"3. **Hand in.** {first} `python -m hwkit submit {name}`, which checks your work and lists the files. "
        f"Then upload `{manifest.filename}` to your course's site, with {others}.",
    ]
    return "\n".join(steps)


def _points(manifest: Manifest) -> str:
    rows = ["| No. | Question | Points |", "|---|---|---:|"]
    for number, question in enumerate(manifest.questions, 1):
        extra = " extra" if question.extra_credit else ""
        rows.append(f"| {number} | `{question.name}` | {question.points:g}{extra} |")
    allows_loops = any(question.loops and not question.measure for question in manifest.questions)
    ample = ", which is ample for plain loops" if allows_loops else ""
    tests = (
        f"Of the {manifest.total:g} points, {manifest.public_total:g} come from the public tests, which you can run, "
        "and the rest from hidden tests of the same contracts. "
        f"One test may take {manifest.cpu_seconds:g} seconds of CPU time{ample}. "
        f"The grader has {', '.join(grader_versions(manifest))}, and no GPU."
    )
    return "\n".join([*rows, "", tests])


def _rules(assignment: Assignment) -> str:
    paragraphs = [CONTRACT]
    tries = assignment.config.submissions
    if tries:
        paragraphs.append(f"At most {tries.limit:g} submissions are graded in any {tries.hours:g} hours.")
    for ban in assignment.manifest.bans:
        if not ban.questions or appendix.is_broad(ban):
            paragraphs.append(appendix.ban_in_brief(ban, assignment.manifest.names))
    paragraphs.append(_scoring(assignment))
    return "\n\n".join(paragraphs)


def _scoring(assignment: Assignment) -> str:
    """The rules by which a wrong answer earns points."""
    manifest = assignment.manifest
    rules = []
    if assignment.config.partial_credit:
        rules.append(BY_CONDITIONS.format(link=appendix.link_to(appendix.COSTS_TITLE)))
    if manifest.pays_for_slips:
        rules += [BY_PRICE.format(cost=manifest.slip_cost), BY_MEND.format(cost=manifest.slip_cost), NOTHING]
    elif rules:
        rules.append(PLAINEST)
    else:
        return ALL_OR_NOTHING
    items = "\n".join(f"- {rule}" for rule in rules)
    return f"{SCORING}\n\n{items}"
