"""The `gradework` command. Each subcommand imports what it needs, so that grading loads nothing of otter."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from autograder import printout
from autograder.course import zipped
from autograder.course.course import Assignment, Course
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.gradescope import results
from autograder.judge import headlines
from autograder.judge.client import Judge
from hwkit.core.model.report import Report

EXISTING = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
SOURCES = ["gradescope", "canvas", "moodle", "blackboard", "brightspace", "folder"]
TAKE_A_ZIP = ("grade", "grade-class", "quiz")
seed_option = click.option("--seed", type=int, help="Seed of the hidden tests' inputs. Default: the course's.")

unconfined_option = click.option(
    "--unconfined", is_flag=True, help="Run although a submission could read or change your files."
)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:  # As in `gradework list | head`. Click ends quietly.
            raise
        except (GradeworkError, OSError) as error:
            raise click.ClickException(str(error)) from None


def course_option(command: Callable[..., None]) -> Callable[..., None]:
    def find(context: click.Context, _: click.Parameter, path: Path | None) -> Course:
        path = path or context.find_root().params["course"]
        if not path or not zipped.is_zip(path):
            return Course.find(path)
        if context.command.name not in TAKE_A_ZIP:
            raise GradeworkError(f"{context.command.name} needs the course's folder, and {path} is not one.")
        return context.find_root().with_resource(zipped.opened(path))

    text = "The course's folder or, to grade, an autograder zip. Default: the current one, else the package's."
    return click.option("--course", type=click.Path(path_type=Path), callback=find, help=text)(command)


def _console() -> Any:
    from rich.console import Console

    width = None if sys.stdout.isatty() else 120
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _seed(assignment: Assignment, flag: int | None, quietly: bool = False) -> int:
    """Choose the seed to grade with. Say which it is, and whether the assignment's zip has another."""
    from autograder.build.grader import seed_changes

    course = assignment.course
    seed = course.seed(flag)
    if not quietly:
        _announce(course, seed, seed_changes([assignment.name], course.default_out, seed.value))
    for caveat in course.caveats(for_class=False):
        _progress(caveat)
    return seed.value


def _progress(line: str) -> None:
    click.echo(line, err=True)


def _announce(course: Course, seed: Seed, notes: Iterable[str]) -> None:
    click.echo(f"Course: {course.label}. Seed: {seed}.", err=True)
    for note in notes:
        click.echo(note, err=True)


@click.group(cls=_Commands)
@click.option("--course", type=click.Path(path_type=Path), help="The course. May also follow the command.")
@click.version_option(package_name="gradework")
def main(course: Path | None) -> None:
    """Build, verify and grade the assignments of a course. HW is an assignment's name, or its start: hw03."""


@main.command("list")
@click.argument("hw", nargs=-1)
@course_option
def list_(hw: tuple[str, ...], course: Course) -> None:
    """List the assignments, their questions and points, and what each question needs."""
    from autograder.compose import picks
    from autograder.compose.needs import Needs

    for assignment in picks.listed(course, hw):
        needs = Needs(assignment)
        where = "" if assignment.course == course else " in the package"
        printout.questions(assignment, where, {name: needs.of(name) for name in assignment.manifest.names})


@main.command()
@click.argument("hw", nargs=-1)
@click.option("--out", type=FOLDER, help="Where the zips go. Default: dist, here or at the root of the course.")
@click.option("--update", is_flag=True, help="Make a zip that fixes a released assignment and holds no answer file.")
@click.option("--solutions", is_flag=True, help="Also write NAME-solutions.html, to hand out after the deadline.")
@seed_option
@course_option
def build(
    hw: tuple[str, ...], out: Path | None, update: bool, solutions: bool, seed: int | None, course: Course
) -> None:
    """Make the student and autograder zips."""
    from autograder.build import command, stubs

    assignments = course.assignments(hw)
    built = command.build(course, assignments, out or course.default_out, seed, update, _progress, solutions)
    for path in built.files:
        click.echo(path)
    _announce(course, built.seed, [*built.notes, *stubs.ignored(assignments)])


@main.command()
@click.argument("hw", nargs=-1)
@course_option
def sync(hw: tuple[str, ...], course: Course) -> None:
    """Rewrite the stubs from the solutions, and the handouts' points from assignment.toml."""
    from autograder.build import command, stubs

    for assignment in course.assignments(hw):
        notes = list(stubs.set_aside(assignment))
        for path in command.sync(assignment):
            click.echo(f"Rewrote {path}")
        for note in notes:
            click.echo(note, err=True)


@main.command()
@click.argument("hw")
@click.argument("submission", type=EXISTING)
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Write results.json here.")
@click.option("--explain", metavar="QUESTION", help="Print this question's failing hidden case as a script.")
@unconfined_option
@seed_option
@course_option
def grade(
    hw: str,
    submission: Path,
    json_file: Path | None,
    explain: str | None,
    unconfined: bool,
    seed: int | None,
    course: Course,
) -> None:
    """Grade a file, a folder or a zip."""
    assignment = course.assignment(hw)
    if json_file and json_file.resolve() == submission.resolve():
        raise GradeworkError("--json names the submission itself, which would be overwritten.")
    chosen = _seed(assignment, seed, quietly=bool(explain))
    with Judge(assignment.job(chosen), [submission]) as judge:
        if not unconfined:
            judge.require_confinement()
        if json_file or not explain:
            report = _report(judge, assignment, submission, json_file)
        if explain:
            from autograder.judge.explain import task

            script = judge.ask(task, str(submission.resolve()), explain)
            click.echo(script, nl=False)
        else:
            printout.grade(report)


def _report(judge: Judge, assignment: Assignment, submission: Path, json_file: Path | None) -> Report:
    """Grade a submission. `json_file` gets the results, even if they are only that the grader failed."""
    try:
        report = judge.grade(submission, lines=True)
    except GradeworkError as error:
        if json_file:
            results.save(headlines.grader_error(assignment.manifest, str(error)), json_file)
        raise GradeworkError(f"The grader is at fault, and gave no grade. {error}") from None
    if json_file:
        results.save(report, json_file)
    return report


@main.command()
@click.argument("hw", nargs=-1)
@click.option("--mutants", is_flag=True, help="Also mutate the references; the hidden tests must kill each mutant.")
@click.option("--question", multiple=True, help="Check this question alone, for a quick look while writing it.")
@click.option("--no-experiment", is_flag=True, help="Do not run the experiment, which may take minutes.")
@click.option("--strict", is_flag=True, help="Fail for advice too, and not only for errors.")
@course_option
def verify(
    hw: tuple[str, ...], mutants: bool, question: tuple[str, ...], no_experiment: bool, strict: bool, course: Course
) -> None:
    """Check that the tests pass right answers and fail wrong ones, and that the notebook and the experiment work."""
    from autograder.verify import command

    options = command.Options(questions=question, mutants=mutants, experiment=not no_experiment, strict=strict)
    if not command.verify(course.assignments(hw), options, _console()):
        sys.exit(1)


@main.command()
@click.argument("hw")
@seed_option
@course_option
def rehearse(hw: str, seed: int | None, course: Course) -> None:
    """Build the autograder zip's own environment, and run the zip in it."""
    from autograder.build import rehearse

    assignment = course.assignment(hw)
    rehearse.rehearse(assignment, _seed(assignment, seed), click.echo)


@main.command("grade-class")
@click.argument("hw")
@click.argument("export", type=EXISTING)
@click.option("--out", type=FOLDER, required=True, help="Where grades, feedback and the report go.")
@click.option(
    "--from", "source", type=click.Choice(SOURCES, case_sensitive=False), help="The format, if the names do not tell."
)
@click.option("--groups", type=EXISTING, metavar="CSV", help="Who is in which group. All members get its score.")
@click.option("--gradebook", type=EXISTING, help="Your Canvas, Moodle, Blackboard or Brightspace export, to fill in.")
@click.option("--column", help="The assignment's column in that gradebook, if its title does not tell.")
@click.option("--unscaled", is_flag=True, help="Enter scores as they are, whatever that column's points possible.")
@click.option("--keep-higher", is_flag=True, help="Lower nobody's score in the Gradescope export or the gradebook.")
@click.option("--due", help="The due time, in place of course.toml's. Such as 2027-02-01T23:59-05:00.")
@click.option(
    "--adjustments", type=EXISTING, metavar="CSV", multiple=True, help="Points to add or take: id, points, reason."
)
@click.option("--earlier", type=EXISTING, multiple=True, help="An earlier term's download, to compare code with.")
@click.option("--lines", is_flag=True, help="Point at the line of each wrong answer. It takes seconds a submission.")
@click.option("--jobs", type=click.IntRange(1), help="How many to grade at once. Default: one for each core.")
@click.option("--forget", is_flag=True, help="Go on without an input or a student that the folder's last run had.")
@unconfined_option
@seed_option
@course_option
def grade_class(hw: str, course: Course, **options: Any) -> None:
    """Grade a download from Gradescope, Canvas, Moodle, Blackboard or Brightspace, or a folder of submissions."""
    from autograder.classes import command

    command.grade_class(course.assignment(hw), command.Options(**options), _console())


@main.command()
@click.argument("hw")
@click.argument("download", type=EXISTING, required=False)
@click.option("--out", type=FOLDER, required=True, help="Where the papers, the key and the scores go.")
@click.option("--responses", type=EXISTING, metavar="CSV", help="Mark the papers in --out. Columns: id, answers.")
@click.option("--question", "questions", multiple=True, help="Ask about these questions alone.")
@click.option(
    "--from", "source", type=click.Choice(SOURCES, case_sensitive=False), help="The format, if the names do not tell."
)
@click.option("--groups", type=EXISTING, metavar="CSV", help="Who is in which group. Each member gets a paper.")
@click.option("--gradebook", type=EXISTING, help="Your gradebook's export. Everyone in it gets a paper.")
@click.option("--jobs", type=click.IntRange(1), help="How many papers to write at once. Default: one for each core.")
@click.option("--forget", is_flag=True, help="Drop papers or answers that the folder's last run had.")
@unconfined_option
@seed_option
@course_option
def quiz(hw: str, course: Course, **options: Any) -> None:
    """Write a short quiz for each student of a download, about their own code. Without one, about the reference."""
    from autograder.quiz import command

    command.quiz(course.assignment(hw), command.Options(**options), _console())


@main.command()
@click.argument("folders", metavar="DIR...", type=EXISTING, nargs=-1, required=True)
@click.option("--out", type=FOLDER, required=True, help="Where term.csv and term.html go.")
@click.option(
    "--gradebook", type=EXISTING, metavar="CSV", help="Your export, to fill in as the term counts each score."
)
@course_option
def term(folders: tuple[Path, ...], out: Path, gradebook: Path | None, course: Course) -> None:
    """Add up the outputs of grade-class and quiz, with the weights, drops and slip days of course.toml."""
    from autograder.classes.output.console import say
    from autograder.term import command

    say(_console(), command.term(course, folders, out, gradebook))


@main.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--empty", is_flag=True, help="Copy no assignment. Add yours with `new --from`.")
@course_option
def init(folder: Path, empty: bool, course: Course) -> None:
    """Make an editable copy of the course."""
    from autograder.build import scaffold

    scaffold.copy_course(course, folder, empty)
    if empty:
        click.echo(f"Made an empty course in {folder}. It holds a new seed: keep it private.")
    else:
        click.echo(f"Copied the course to {folder}. It holds the answers and a new seed: keep it private.")


@main.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(["function", "class", "measured"]), help="Of the sample. Default: function.")
@click.option(
    "--from", "sources", metavar="HW[:QUESTION,...]", multiple=True, help="Take these questions, or all of HW's."
)
@click.option("--title", help="With --from: the handout's title. Default: from NAME.")
@course_option
def new(name: str, kind: str | None, sources: tuple[str, ...], title: str | None, course: Course) -> None:
    """Add an assignment such as hw14_pooling to your course: a small sample, or one made of others' questions."""
    from autograder.build import scaffold
    from autograder.compose import command

    if sources and kind:
        raise click.UsageError("--kind chooses a sample, so it does not go with --from.")
    if title and not sources:
        raise click.UsageError("--title goes with --from. A sample's title is in its assignment.toml.")
    if sources:
        assignment, report = command.new(course, name, sources, title)
        click.echo("\n".join(report))
    else:
        assignment = scaffold.new_assignment(course, name, kind or "function")
    click.echo(f"Made {assignment.public} and {assignment.private}.\nNext: gradework verify {name}")
