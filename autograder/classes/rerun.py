"""A rerun never loses something unsaid. Each run records what it was given, and the next is checked against that."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from autograder.classes import late, mistakes
from autograder.classes.adjustments import AdjustmentFile
from autograder.classes.concerns import some_of
from autograder.classes.grades import Grade
from autograder.classes.identity import joining
from autograder.classes.identity.roster import unpadded
from autograder.classes.inputs import Inputs
from autograder.classes.output import folder, migration
from autograder.classes.output.record import Given, GivenFile, RunRecord, StoredGrade
from autograder.classes.roster import Student
from autograder.course import zipped
from autograder.course.course import COURSE_FILE, Assignment
from autograder.errors import GradeworkError
from autograder.judge.job import PACKAGED

MAX_NAMED = 10  # Students or rows in one message.


def last_run(out: Path, assignment: Assignment) -> RunRecord | None:
    """The record of the folder's last run, if it had one. Stops if the folder is not this assignment's."""
    if (out / folder.TERM_SHEET).exists() or (out / folder.TERM_PAGE).exists():
        raise GradeworkError(f"{out} holds the term's totals. Give {assignment.name} a folder of its own with --out.")
    if (out / folder.QUIZ).exists():
        raise GradeworkError(f"{out} holds a quiz. Give the grades a folder of their own with --out.")
    last = migration.read(out, assignment.course)
    if last and last.assignment != assignment.name:
        raise GradeworkError(
            f"{out} holds the grades of {last.assignment}, which would be replaced. "
            f"Give {assignment.name} a folder of its own with --out."
        )
    return last


def earlier_seed(last: RunRecord | None, forget: bool) -> int | None:
    """The seed to go on with, where the course has none."""
    if last is None or (forget and last.given.seed):
        return None
    return last.seed


def check(last: RunRecord | None, inputs: Inputs, students: list[Student]) -> list[str]:
    """Stop if this run lacks something that the last one had, unless --forget is given. Returns what else differs."""
    if last is None:
        return []
    lost_files = _unmatched(last.given.adjustments, _adjustment_files(inputs))
    lacking = [
        *_lacking_adjustments(last, lost_files, inputs),
        *_lacking_options(last, inputs),
        *_lacking_students(last, students),
    ]
    if lacking and not inputs.options.forget:
        lines = [f"Nothing was changed. The last run in {inputs.options.out} had what this one lacks:"]
        lines += [f"  {each}" for each in lacking]
        lines.append("Give that again, or give --forget to go on without it.")
        raise GradeworkError("\n".join(lines))
    notes = [f"Forgotten, as you asked: {each}." for each in lacking]
    notes += _removed_rows(last, lost_files, inputs)
    notes += _differences(last, inputs)
    return notes


def record_of(inputs: Inputs, grades: list[Grade], unmarked: int) -> RunRecord:
    """What this run leaves for the next one, and for the term."""
    manifest = inputs.manifest
    course = inputs.assignment.course
    return RunRecord(
        course=str(course.root),
        assignment=manifest.name,
        title=manifest.title,
        version=manifest.version,
        total=manifest.total,
        seed=inputs.seed.value,
        source=inputs.download.source,
        due=inputs.options.due,
        column=inputs.gradebook.title if inputs.gradebook else None,
        due_at=inputs.deadline.due,
        late=inputs.deadline.in_force,
        plan=late.stamp(course, manifest.name, bool(inputs.options.due)),
        written_points=inputs.written_points,
        adjustments=[str(path) for path in inputs.options.adjustments],
        questions=_points(inputs),
        mistakes=mistakes.commonest(grades),
        unmarked=unmarked,
        given=_given(inputs),
        grades=[StoredGrade.of(grade) for grade in grades],
    )


def _given(inputs: Inputs) -> Given:
    options = inputs.options
    return Given(
        adjustments=_adjustment_files(inputs),
        earlier=_earlier_terms(inputs),
        groups=str(options.groups.resolve()) if options.groups else None,
        gradebook=str(options.gradebook.resolve()) if options.gradebook else None,
        column=bool(options.column),
        unscaled=options.unscaled,
        keep_higher=options.keep_higher,
        due=bool(options.due),
        source=bool(options.source),
        seed=options.seed is not None,
        lines=options.lines,
    )


def _adjustment_files(inputs: Inputs) -> list[GivenFile]:
    return [GivenFile(path=str(file.path.resolve()), contents=_rows(file)) for file in inputs.adjustment_files]


def _rows(file: AdjustmentFile) -> list[str]:
    """Whom and what each row is about. A row whose points were changed is still that row."""
    return [f"{row.id} ({row.subject})" for row in file.rows]


def _earlier_terms(inputs: Inputs) -> list[GivenFile]:
    return [GivenFile(path=str(term.path.resolve()), contents=term.digests) for term in inputs.earlier_terms]


def _unmatched(before: list[GivenFile], now: list[GivenFile]) -> list[GivenFile]:
    """The files of the last run that are not plainly among this run's, however moved, renamed, merged or edited."""
    all_contents = _contents(now)
    paths_before = {file.path for file in before}
    paths_now = {file.path for file in now}
    newcomers = [file for file in now if file.path not in paths_before]
    unmatched = []
    for file in before:
        if file.path in paths_now:
            continue
        if file.contents is not None and _contents([file]) <= all_contents:
            continue
        moved = [other for other in newcomers if _is_moved_and_edited(file, other)]
        if moved:
            newcomers.remove(moved[0])
        else:
            unmatched.append(file)
    return unmatched


def _is_moved_and_edited(before: GivenFile, now: GivenFile) -> bool:
    has_same_name = Path(before.path).name == Path(now.path).name
    if before.contents is None:
        return has_same_name and bool(now.contents)
    shared = _contents([before]) & _contents([now])
    if has_same_name:
        return bool(shared)
    return 2 * len(shared) > len(before.contents)


def _contents(files: list[GivenFile]) -> set[str]:
    contents: set[str] = set()
    for file in files:
        contents.update(_comparable(item) for item in file.contents or [])
    return contents


def _comparable(item: str) -> str:
    """A spreadsheet may have dropped the leading zeros of the id with which a row starts."""
    first, _, rest = item.partition(" ")
    return f"{unpadded(first)} {rest.casefold()}"


def _lacking_adjustments(last: RunRecord, lost_files: list[GivenFile], inputs: Inputs) -> Iterator[str]:
    for file in lost_files:
        if file.contents is None and _adds_up_as_before(last, inputs):
            continue
        yield f"--adjustments {file.path}"


def _adds_up_as_before(last: RunRecord, inputs: Inputs) -> bool:
    """Where the rows of a file were not recorded, the students' sums still show whether it was only renamed."""
    before = sorted(round(grade.adjustment, 2) for grade in last.grades if grade.adjustment is not None)
    sums: dict[str, float] = {}
    for file in inputs.adjustment_files:
        for row in file.rows:
            sums[row.id] = round(sums.get(row.id, 0) + row.points, 2)
    return before == sorted(sums.values())


def _lacking_options(last: RunRecord, inputs: Inputs) -> Iterator[str]:
    """An option is not lacking where this run comes to the same without it."""
    given = last.given
    options = inputs.options
    gradebook = inputs.gradebook
    if _has_lost_its_course(last, inputs):
        yield f"--course {last.course}"
    yield from _lacking_in_zip(last, inputs)
    if given.groups is not None and not options.groups:
        yield f"--groups {given.groups}".strip()
    if given.gradebook is not None and not gradebook:
        yield f"--gradebook {given.gradebook}".strip()
    if given.column and not options.column and gradebook and gradebook.title != last.column:
        yield f'--column "{last.column}"'
    if given.unscaled and gradebook and gradebook.is_scaled:
        yield "--unscaled"
    if given.keep_higher and not options.keep_higher:
        yield "--keep-higher"
    if given.due and not options.due and not _is_due_as_before(last, inputs):
        yield f"--due {last.due or ''}".strip()
    if given.source and not options.source and inputs.download.source != last.source:
        yield f"--from {last.source.removeprefix('a ').lower()}"
    if given.seed and options.seed is None and inputs.seed.value != last.seed:
        yield f"--seed {last.seed}"
    for term in _unmatched(given.earlier, _earlier_terms(inputs)):
        yield f"--earlier {term.path}"


def _has_lost_its_course(last: RunRecord, inputs: Inputs) -> bool:
    """Outside any course the command falls back on the one in the package, which has nobody's points or policy."""
    course = inputs.assignment.course
    if not course.is_packaged or last.course in ("", str(course.root)):
        return False
    if _is_zip(last.course):
        return True
    before = Path(last.course)
    if not before.is_dir():  # It may have been an older installation, so only what the run recorded can tell.
        has_lost_policy = last.late is not None and inputs.deadline.policy is None
        return has_lost_policy or last.questions != _points(inputs) or last.written_points != inputs.written_points
    is_an_installation = before.name == PACKAGED or (before / "autograder").is_dir()
    return not is_an_installation or (before / COURSE_FILE).exists()


def _is_zip(course: str) -> bool:
    """Of the course that a record names. It may have been moved since."""
    return course.endswith(".zip") or (Path(course) / zipped.JOB_IN_ZIP).is_file()


def _lacking_in_zip(last: RunRecord, inputs: Inputs) -> Iterator[str]:
    """A zip may be older than the course that the last run had. A new build after another is how policy changes."""
    course = inputs.assignment.course
    if not isinstance(course, zipped.ZippedCourse) or (course.has_policy and _is_zip(last.course)):
        return
    changes = _changes_of_policy(last, inputs)
    if changes:
        yield f"--course {last.course}, which differs from this zip in its {changes}"


def _changes_of_policy(last: RunRecord, inputs: Inputs) -> str:
    stamp = late.stamp(inputs.assignment.course, inputs.manifest.name, bool(inputs.options.due))
    changed = []
    if last.late != inputs.deadline.in_force:
        changed.append("late policy")
    elif last.late and last.plan not in ("", stamp):
        changed.append("due time or extensions")
    if last.written_points != inputs.written_points:
        changed.append("written_points")
    return " and ".join(changed)


def _points(inputs: Inputs) -> dict[str, float]:
    return {each.name: each.points for each in inputs.manifest.questions if not each.extra_credit}


def _is_due_as_before(last: RunRecord, inputs: Inputs) -> bool:
    due = inputs.deadline.due
    return due is not None and last.due_at in (None, due)


def _lacking_students(last: RunRecord, students: list[Student]) -> Iterator[str]:
    before = [grade for grade in last.grades if grade.has_upload]
    now = [student for student in students if student.handin.path]
    gone = [grade.person.label for grade in joining.left_out(before, now)]
    if gone:
        yield f"the work of {some_of(gone, MAX_NAMED, '; ')}"


def _removed_rows(last: RunRecord, lost_files: list[GivenFile], inputs: Inputs) -> Iterator[str]:
    """An edit is the instructor's own decision, so it stops nothing."""
    now = _contents(_adjustment_files(inputs))
    for file in last.given.adjustments:
        removed = [row for row in file.contents or [] if _comparable(row) not in now]
        if removed and file not in lost_files:
            yield f"{Path(file.path).name} no longer has these rows of the last run: {some_of(removed, MAX_NAMED)}."


def _differences(last: RunRecord, inputs: Inputs) -> Iterator[str]:
    pairs = {
        "course": (last.course or None, str(inputs.assignment.course.root)),
        "version": (last.version or None, inputs.manifest.version),
        "seed": (last.seed, inputs.seed.value),
    }
    for name, (before, now) in pairs.items():
        if before not in (None, now):
            yield f"The {name} is {now}. For the earlier run in this folder it was {before}."
    changes = _changes_of_policy(last, inputs)
    if changes and _is_zip(last.course):
        yield f"This run differs from the earlier one, which had an autograder zip, in its {changes}."
    if last.given.lines and not inputs.options.lines:
        yield "The last run had --lines. Without it, only a mend that earns points names its line. No score changes."
