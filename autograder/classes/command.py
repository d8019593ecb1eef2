"""`gradework grade-class`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from autograder.classes import adjustments, earlier, groups, review, scores, seating
from autograder.classes.copies import Copies
from autograder.classes.downloads import drafts, intake
from autograder.classes.downloads.reader import Context
from autograder.classes.gradebooks.book import Gradebook
from autograder.classes.late import Deadline
from autograder.classes.output import folder, pages, report, sheets, summary, written
from autograder.classes.output.folder import Folder
from autograder.classes.pool import Graded, Pool
from autograder.classes.roster import Fate, Handin, Row, Student, by_submission
from autograder.classes.run import Options, Run
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.judge import headlines
from autograder.judge.client import cores

__all__ = ["Options", "grade_class"]

SHEETS = ("grades.csv", "gradebook.csv", "files.csv")


def grade_class(assignment: Assignment, options: Options, console: Console) -> None:
    _check(options)
    with folder.opened(options.out) as out:
        run, students = _read(assignment, options, out)
        summary.say(console, (f"{label}: {fact}" for label, fact in run.facts.items()))
        _grade(run, students, out, console)
        has_written = _conclude(run, out)
        out.publish()
    summary.say(console, summary.lines(run, has_written))
    if any(row.status == review.ERROR for row in run.rows):
        raise GradeworkError("The grader failed on some submissions, which have no score. Run it again to retry them.")


def _check(options: Options) -> None:
    out = options.out.resolve()
    if out.is_relative_to(options.export.resolve()):
        raise GradeworkError("--out lies inside the download, where it would be taken for a submission.")
    for path in filter(None, (options.gradebook, options.groups, *options.adjustments)):
        if path.resolve() in [out / name for name in SHEETS]:
            raise GradeworkError(f"{path} would be overwritten. Rename it, or choose another --out.")


def _read(assignment: Assignment, options: Options, out: Folder) -> tuple[Run, list[Student]]:
    """All that is known before grading: who is in the class, and what each handed in."""
    course, manifest, deadline = assignment.course, assignment.manifest, Deadline.of(assignment, options.due)
    seed, written_points, book = course.seed(options.seed), course.plan(manifest.name).written_points, None
    if options.gradebook:
        book = Gradebook(options.gradebook, manifest, options.column, options.unscaled, written_points)
    members = groups.read(options.groups) if options.groups else []
    context = Context(manifest, book.people if book else [member.person for member in members])
    download = intake.read(options.export, out.scratch / "download", context, options.source)

    def answers_of(handin: Handin) -> str:
        draft = drafts.read(handin.path, manifest) if handin.path else drafts.Draft()
        return draft.code if draft.started else ""

    students, notes = seating.seat(download.handins, book.people if book else None, members, answers_of)
    copies = Copies(assignment.solution.stubs(assignment.given), assignment.solution.text)
    for index, path in enumerate(options.earlier):
        for where, work in earlier.works(path, out.scratch / f"earlier-{index}", manifest):
            copies.add_earlier(where, work)
    lateness, about_times = deadline.assess(students)
    codes = written.codes(manifest.name, students)
    adjusted = adjustments.read(options.adjustments, students, codes, manifest.most + written_points)
    notes = [*download.notes, *about_times, *notes, *(book.notes() if book else ()), *adjusted.notes]
    policy = deadline, lateness, adjusted, codes, written_points, bool(course.config.term.slip_days)
    return Run(assignment, options, seed, download, book, copies, notes, *policy), students


def _grade(run: Run, students: list[Student], out: Folder, console: Console) -> None:
    """Each submission's pages are written as its report arrives, so that no report stays in memory."""
    options, teams, taken = run.options, by_submission(students), set[str]()
    secrets = [options.export, options.out, *options.adjustments, *options.earlier]
    secrets += filter(None, [options.gradebook, options.groups])
    job = run.assignment.job(run.seed.value)
    with Pool(job, out.path / ".results", secrets, options.jobs or cores(), options.lines, options.unconfined) as pool:
        stream = pool.grade(team[0].handin.path for team in teams if team[0].handin.path)
        for team in track(teams, "Grading", console=console, refresh_per_second=2):
            handin = team[0].handin
            graded = next(stream) if handin.path else None
            result, files = review.result_of(handin, graded), list(review.files_of(handin, graded))
            rows = _with_feedback([scores.row_of(run, student, result) for student in team], run, graded, out, taken)
            if graded:
                rows = [replace(row, code=rows[0].feedback.replace("feedback/", "code/")) for row in rows]
                out.stage(rows[0].code, pages.code(run, rows, graded, files))
                run.copies.add(len(run.rows), graded.work)
                if (note := graded.report.for_staff or headlines.warning(graded.report)) and note not in run.notes:
                    run.notes.append(note)
            run.rows += rows
            run.files += [(file, [student.person for student in team]) for file in files]


def _with_feedback(rows: list[Row], run: Run, graded: Graded | None, out: Folder, taken: set[str]) -> list[Row]:
    """Partners share a page, unless their scores differ, or one has an extension or an adjustment of their own."""

    def account(row: Row) -> tuple[object, ...]:
        return row.score, row.lateness.is_extended and row.lateness.due, row.penalty, row.adjustments

    done = []
    for shown in dict.fromkeys(map(account, sorted(rows, key=lambda row: row.score or 0))):
        names = (pages.name_for(rows[0].handin, apart) for apart in range(len(taken) + 1))
        taken.add(name := next(name for name in names if name not in taken))
        same = [replace(row, feedback=f"feedback/{name}") for row in rows if account(row) == shown]
        out.stage(same[0].feedback, pages.feedback(run, same, graded))
        done += same
    return done


def _conclude(run: Run, out: Folder) -> bool:
    """Writes what takes the whole class, and tells whether there are written questions."""
    used = {id(row.handin) for row in run.rows}
    for handin in (handin for handin in run.download.handins if id(handin) not in used):
        unused = (replace(file, fate=Fate.SUPERSEDED, note="the group's upload counts") for file in handin.files)
        run.files += [(file, list(handin.people)) for file in unused]
    run.files += [(file, []) for file in run.download.strays]
    run.suspects = review.suspects(run.rows)
    run.rows = [review.with_suspects(row, run.suspects) for row in run.rows]
    run.notes += _cautions(run)
    if run.gradebook:
        filled = run.gradebook.fill(run.rows, run.options.keep_higher)
        run.rows, run.changes = filled.rows, filled.changes
        out.stage("gradebook.csv", filled.content)
    out.stage("grades.csv", sheets.grades(run))
    out.stage("files.csv", sheets.files(run))
    if answers := written.answers(run):
        run.notes += written.cautions(run, answers)
        out.stage(written.PAGE, written.page(run, answers))
        sheet = out.path / written.SHEET
        if not out.is_edited(written.SHEET):  # Once it holds marks, it is the instructor's.
            out.stage(written.SHEET, written.sheet(answers))
        elif not written.has_marks(run) and sheet.resolve() not in map(Path.resolve, run.options.adjustments):
            run.notes.append(f"{sheet} was changed, but its marks count only if you give it to --adjustments.")
    out.stage("run.json", sheets.record(run, len(written.unmarked(run, answers))))
    out.stage("report.html", report.page(run, bool(answers)))
    return bool(answers)


def _kept_above(row: Row, total: float) -> bool:
    return (row.earlier or 0) > total + sum(max(0, each.points) for each in row.adjustments if not each.label)


def _cautions(run: Run) -> Iterator[str]:
    options, total = run.options, run.assignment.manifest.most + run.written_points
    yield from sheets.differences(run, options.out / "run.json")
    if options.keep_higher and not run.gradebook and all(row.earlier is None for row in run.rows):
        yield "--keep-higher changed nothing: this download holds no earlier scores."
    if options.keep_higher and (above := sum(_kept_above(row, total) for row in run.rows)):
        yield f"{above} earlier score(s) above the total of {total:g} were kept unscaled. Has the total changed?"
    if not run.gradebook and (options.column or options.unscaled):
        yield "--column and --unscaled change nothing without --gradebook."
    if not run.gradebook and (options.out / "gradebook.csv").exists():
        yield "gradebook.csv is from an earlier run. Give --gradebook to bring it up to date."
