"""`gradework grade-class`, stage by stage."""

from __future__ import annotations

from rich.console import Console

from autograder.build.grader import seed_changes
from autograder.classes import grading, inputs, rerun
from autograder.classes.grading import GradedClass
from autograder.classes.inputs import Inputs
from autograder.classes.options import Options
from autograder.classes.output import folder, migration, report, sheets
from autograder.classes.output.console import closing_lines, say
from autograder.classes.output.folder import OutputFolder
from autograder.classes.pool import Pool
from autograder.classes.review import GradeStatus
from autograder.classes.written.marking import Marking
from autograder.course import seeds
from autograder.course.course import PARTS, Assignment, Course
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.judge.client import Judge, cores

__all__ = ["Options", "grade_class"]


def grade_class(assignment: Assignment, options: Options, console: Console) -> None:
    """Grade a download into the folder `options.out`. A run that stops leaves that folder's files as they were."""
    check_paths(assignment.course, options)
    rerun.last_run(options.out, assignment)  # Another assignment's folder is refused before even a lock is put in it.
    if not options.unconfined:
        require_confinement(assignment, options)

    with folder.opened(options.out) as out:
        last = rerun.last_run(out.path, assignment)
        seed = assignment.course.seed(options.seed, rerun.earlier_seed(last, options.forget))
        given, students, about_inputs = inputs.read(assignment, options, seed, out, last)
        about_rerun = rerun.check(last, given, students)
        students, about_times = inputs.apply_decisions(given, students)
        marking = Marking(given, students, out)
        say(console, [f"{label}: {fact}" for label, fact in given.facts.items()])

        with _pool(assignment, options, seed) as pool:
            graded = grading.grade_all(given, students, marking, pool, out, console)

        about_folder = migration.adopt_files(out, last)
        graded.notes += assignment.course.caveats(for_class=True)
        graded.notes += about_inputs + about_times + about_rerun + about_folder
        graded.notes += seed_changes([assignment.name], assignment.course.default_out, seed.value)
        _stage_class_files(given, graded, marking, out)
        names = out.publish()
        marking.extend_sheet()

    say(console, closing_lines(given, graded, names))
    if any(grade.status is GradeStatus.ERROR for grade in graded.grades):
        raise GradeworkError("The grader failed on some submissions, which have no score. Run it again to retry them.")


def check_paths(course: Course, options: Options) -> None:
    out = options.out.resolve()
    if out.is_relative_to(options.export.resolve()):
        raise GradeworkError("--out lies inside the download, where it would be taken for a submission.")
    for part in PARTS:
        if out.is_relative_to((course.root / part).resolve()):
            raise GradeworkError(f"--out lies in the course's {part}/, which goes into its zips. Choose another.")
    replaced = [out / name for name in (folder.GRADES, folder.GRADEBOOK, folder.FILES)]
    for path in options.tables:
        if path.resolve() in replaced:
            raise GradeworkError(f"{path} would be overwritten. Rename it, or choose another --out.")


def require_confinement(assignment: Assignment, options: Options) -> None:
    """This judge grades nothing, so any seed will do. Choosing the real one could write it into the course."""
    with Judge(assignment.job(seeds.PUBLISHED), options.secrets) as judge:
        judge.require_confinement()


def _pool(assignment: Assignment, options: Options, seed: Seed) -> Pool:
    return Pool(
        job=assignment.job(seed.value),
        store=options.out / folder.CACHE,
        secrets=options.secrets,
        size=options.jobs or cores(),
        lines=options.lines,
        unconfined=options.unconfined,
    )


def _stage_class_files(given: Inputs, graded: GradedClass, marking: Marking, out: OutputFolder) -> None:
    """Make the files that are about the whole class."""
    if given.gradebook:
        filled = given.gradebook.fill(graded.grades, given.options.keep_higher)
        graded.grades = filled.grades
        graded.changes = filled.changes
        out.stage(folder.GRADEBOOK, filled.content)
    elif out.is_edited(folder.GRADEBOOK):
        graded.notes.append(f"{folder.GRADEBOOK} is not as a run wrote it, so it was left. It lacks these scores.")

    graded.notes += marking.stage(graded.grades)
    out.stage(folder.GRADES, sheets.grades(given.manifest, graded.grades))
    out.stage(folder.FILES, sheets.files(given.download, graded.files))
    out.stage(folder.RECORD, rerun.record_of(given, graded.grades, marking.unmarked).dumped())
    out.stage(folder.REPORT, report.page(given, graded, has_written=marking.has_page))
