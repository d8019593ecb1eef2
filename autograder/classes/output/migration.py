"""Reads an output folder of any release as today's record. No other module knows an older form.

Format 0 has grades.csv, report.html and feedback/, but no run.json and no ledger.
Format 1 has both, but its run.json holds neither the grades nor most of the options.
Their other files show some of that, partly in sentences. Those releases no longer change, so neither do the sentences.
"""

from __future__ import annotations

import html
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from autograder.classes import numbers, tables
from autograder.classes.gradebooks.cells import Cells
from autograder.classes.gradebooks.export import Export
from autograder.classes.gradebooks.seats import seat_grades
from autograder.classes.identity.person import Key
from autograder.classes.output import folder, sheets
from autograder.classes.output.folder import OutputFolder
from autograder.classes.output.record import FORMAT, Given, GivenFile, RunRecord, StoredGrade
from autograder.classes.review import GradeStatus
from autograder.course.course import Course
from autograder.errors import GradeworkError

BACKUP = "replaced"
FIRST_COLUMNS = ["name", "id", "score", "status"]
EXCUSED = "Gradebook not filled: They are excused in the gradebook, which was left as it is."
OUR_PAGE = re.compile(rb"<!doctype html>\n.*?content=\"default-src 'none'; img-src data:; .*?<h1>", re.DOTALL)
PAGE_NAME = f"*-{'[0-9a-f]' * 8}.html"


def read(path: Path, course: Course) -> RunRecord | None:
    """The record of the last run in a folder, or None if it holds no run's output."""
    file = path / folder.RECORD
    if not file.exists():
        return _from_format_0(path, course)
    try:
        data = dict(json.loads(file.read_bytes()))
        if data.get("format", 1) > FORMAT:
            raise GradeworkError(f"{file} is from a newer Gradework. Upgrade to read it.")
        if data.get("format", 1) == 1:
            return _from_format_1(path, data)
        return RunRecord.model_validate(data)
    except (ValueError, TypeError):
        raise GradeworkError(
            f"{file} is damaged. Move it away, and run grade-class again with all its options."
        ) from None


def adopt_files(out: OutputFolder, last: RunRecord | None) -> list[str]:
    """Let a run replace the files of a folder that has no ledger. Returns notes for the instructor.

    Nothing shows for sure that nobody edited such a file, so a copy of each is kept.
    """
    if last is None or out.has_ledger:
        return []
    names = [folder.GRADEBOOK, folder.FILES, folder.RECORD]
    if not any(map(_is_score_edited, last.grades)):
        names.append(folder.GRADES)
    pages = [out.path / folder.REPORT, out.path / folder.WRITTEN]
    for part in (folder.FEEDBACK, folder.CODE):
        pages += (out.path / part).glob(PAGE_NAME)
    for page in pages:
        if page.is_file() and OUR_PAGE.match(page.read_bytes()):
            names.append(page.relative_to(out.path).as_posix())
    names = [name for name in names if (out.path / name).is_file()]
    out.adopt(names)
    for name in names:
        out.stage(f"{BACKUP}/{name}", (out.path / name).read_bytes())
    return [f"This folder had no {folder.LEDGER} to show whether a file was edited. The old files are in {BACKUP}/."]


def _is_score_edited(grade: StoredGrade) -> bool:
    """In format 0, the score of graded work is the sum of its questions."""
    if grade.autograded is not None or grade.status not in (GradeStatus.GRADED, GradeStatus.REFUSED):
        return False
    return abs((grade.score or 0) - sum(grade.points.values())) > 0.015


def _from_format_0(path: Path, course: Course) -> RunRecord | None:
    try:
        table, questions = tables.read(path / folder.GRADES, _questions_in, "")
    except GradeworkError:  # There is none, or it is not ours, and then no run replaces it.
        return None
    manifest = _assignment_of(path, questions, course)
    grades = _grades(table, questions, source="", had_gradebook=False)
    own = _without_questions(table, questions)
    # Only Gradescope's export had times, and only --due made them late or not.
    had_due = any(late and time for late, time in zip(own.texts("late"), own.texts("submitted"), strict=True))
    given = Given(
        gradebook="" if (path / folder.GRADEBOOK).exists() else None,
        keep_higher=_has_kept_score(grades),
        due=had_due,
    )
    if any(grade.adjustment is not None for grade in grades):  # A later folder, whose run.json was lost.
        given.adjustments = [GivenFile(path="(a file whose name was not recorded)")]
    return RunRecord(**manifest, given=given, grades=grades)


def _assignment_of(path: Path, questions: list[str], course: Course) -> dict[str, Any]:
    """The facts that format 0 did not record. Its feedback pages name the assignment, and else its questions tell."""
    named = _name_on_pages(path)
    if named and named not in course.names:
        raise GradeworkError(f"{path} holds the grades of {named}, which is not an assignment of {course.label}.")
    if named:
        fitting = [course.assignment(named).manifest]
    else:
        fitting = [each.manifest for each in course.assignments() if each.manifest.names == questions]
    if len(fitting) != 1:
        how_many = "several" if fitting else "no"
        raise GradeworkError(
            f"{path} does not say what it graded, and {how_many} assignments of {course.label} have its questions. "
            "Give its course with --course, or grade into a new folder."
        )
    manifest = fitting[0]
    points = {each.name: each.points for each in manifest.questions if not each.extra_credit}
    return {"assignment": manifest.name, "title": manifest.title, "total": manifest.total, "questions": points}


def _name_on_pages(path: Path) -> str:
    for page in sorted((path / folder.FEEDBACK).glob(PAGE_NAME)):
        match = re.search(r"</h1>\s*<p>([^<>\s]+), version ", _text(page))
        if match:
            return html.unescape(match[1])
    return ""


def _from_format_1(path: Path, data: dict[str, Any]) -> RunRecord:
    record = RunRecord.model_validate(data | {"format": FORMAT})
    had_gradebook = record.column is not None
    if (path / folder.GRADES).exists():
        table, questions = tables.read(path / folder.GRADES, _questions_in, "It must be as grade-class wrote it.")
        if not record.questions.keys() <= set(questions):
            raise GradeworkError(f"{path}: grades.csv and run.json name other questions. Move grades.csv away.")
        record.grades = _grades(table, questions, record.source, had_gradebook)
        _check_with_gradebook(path, record)
    report = _text(path / folder.REPORT)
    compared_with = _fact(report, "Compared with")
    record.given = Given(
        adjustments=[GivenFile(path=typed) for typed in record.adjustments],
        earlier=[GivenFile(path=typed) for typed in compared_with.split(", ") if typed],
        groups="" if _shows_groups(path, record) else None,
        gradebook=_fact(report, "Gradebook").rpartition(", from ")[0] if had_gradebook else None,
        column=had_gradebook,
        unscaled=bool(re.search(r"<li>The gradebook&#39;s column is out of [\d.]+\. Scores were entered", report)),
        keep_higher=_has_kept_score(record.grades),
        due=record.due is not None,
        source=True,
        seed="from --seed" in _fact(report, "Seed"),
    )
    return record


def _check_with_gradebook(path: Path, record: RunRecord) -> None:
    """Take who is excused from the folder's gradebook.csv, if it is still there. No student can write in that."""
    try:
        export = Export(path / folder.GRADEBOOK)
    except GradeworkError:
        return
    for column in export.layout.columns:
        if export.title_of(column) != record.column:
            continue
        cells = Cells(export, column, record.out_of, unscaled=True)
        seated = seat_grades(export.people, record.grades)
        excused = [grade for seat, grade in seated.items() if cells.at(seat).is_excused]
        for grade in record.grades:
            grade.excused_in_gradebook = grade.excused_in_gradebook and grade in excused
        for seat, grade in seated.items():
            grade.is_unassigned = cells.at(seat).is_unassigned


def _has_kept_score(grades: list[StoredGrade]) -> bool:
    for grade in grades:
        has_no_work = grade.status in (GradeStatus.MISSING, GradeStatus.ERROR)
        if grade.status is GradeStatus.KEPT or (has_no_work and grade.score and grade.adjustment is None):
            return True
    return False


def _shows_groups(path: Path, record: RunRecord) -> bool:
    """Whether files.csv gives a graded file to several students. Only Gradescope does that without --groups."""
    if record.source == "Gradescope" or not record.grades or not (path / folder.FILES).is_file():
        return False
    table, _ = tables.read(path / folder.FILES, lambda table: table.column("fate"), "It must be as it was written.")
    students = {grade.name for grade in record.grades}
    for fate, name in zip(table.texts("fate"), table.texts("name"), strict=True):
        if fate == "graded" and " & " in name and sheets.unescaped(name) not in students:
            return True
    return False


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""


def _fact(report: str, label: str) -> str:
    match = re.search(rf"<dt>{label}</dt><dd>(.*?)</dd>", report)
    return html.unescape(match[1]) if match else ""


def _questions_in(table: tables.CsvTable) -> list[str] | None:
    """The questions' columns, if this is the header of a grades.csv."""
    titles = [title.strip() for title in table.header]
    plain = [title.casefold() for title in titles]
    start = len(FIRST_COLUMNS)
    if plain[:start] != FIRST_COLUMNS:
        return None
    for end in reversed(range(start, len(plain))):
        if plain[end : end + 2] == ["email", "submitted"]:
            return titles[start:end]
    return None


def _without_questions(table: tables.CsvTable, questions: list[str]) -> tables.CsvTable:
    """A question may be called as one of our own columns is, so the two kinds are read apart."""
    start = len(FIRST_COLUMNS)
    end = start + len(questions)
    header = table.header[:start] + table.header[end:]
    return replace(table, header=header, rows=[row[:start] + row[end:] for row in table.rows])


def _grades(table: tables.CsvTable, questions: list[str], source: str, had_gradebook: bool) -> list[StoredGrade]:
    start = len(FIRST_COLUMNS)
    own = _without_questions(table, questions)
    titles = [title.strip().casefold() for title in own.header]
    figures = []
    for row in table.rows:
        figures += [row[FIRST_COLUMNS.index("score")], *row[start : start + len(questions)]]
    decimal_mark = numbers.decimal_mark(figures)

    grades = []
    for index, shown_id in enumerate(own.ids("id")):
        where = f"{table.path}, line {table.lines[index]}"
        texts = [sheets.unescaped(cell.strip()) for cell in own.rows[index]]
        cells = dict(zip(titles, texts, strict=True)) | {"id": sheets.unescaped(shown_id)}
        grade = _grade(cells, source, decimal_mark, where)
        # A student's text can stand in the review too, but this sentence was always added last.
        grade.excused_in_gradebook = had_gradebook and cells.get("review", "").endswith(EXCUSED)
        for question, cell in zip(questions, table.rows[index][start:], strict=False):
            points = _number(cell, decimal_mark, where)
            if points is not None:
                grade.points[question] = points
        _add_own_score(grade)
        grades.append(grade)
    return grades


def _add_own_score(grade: StoredGrade) -> None:
    """Note the score as one of ours, unless --keep-higher may have taken it from the gradebook."""
    may_be_the_gradebooks = grade.status is GradeStatus.KEPT or (grade.autograded is None and grade.adjustment is None)
    if grade.status is GradeStatus.GRADED or not may_be_the_gradebooks:
        grade.own_scores = grade.own_scores.with_score(grade.score, is_for_work=grade.is_gradable)


def _grade(cells: dict[str, str], source: str, decimal_mark: str | None, where: str) -> StoredGrade:
    def number(title: str) -> float | None:
        return _number(cells.get(title, ""), decimal_mark, where)

    status = cells["status"].casefold()
    if status not in list(GradeStatus):
        raise GradeworkError(f"{where} has no status that grade-class writes.")
    days_late = number("days_late")
    return StoredGrade(
        name=cells["name"],
        id=cells["id"],
        email=cells["email"],
        keys=_keys(cells, source),
        status=GradeStatus(status),
        score=number("score"),
        autograded=number("autograded"),
        days_late=None if days_late is None else int(days_late),
        late_penalty=number("late_penalty") or 0,
        adjustment=number("adjustment"),
        is_doubtful_match="Doubtful match:" in cells.get("review", ""),
        submission=cells.get("feedback", ""),
        feedback=cells.get("feedback", ""),
    )


def _keys(cells: dict[str, str], source: str) -> list[Key]:
    if "ids" not in cells:  # Nothing then says who issued the id. Moodle's is another for each assignment.
        lasting_id = "" if source == "Moodle" else cells["id"]
        return [(kind, value) for kind, value in [("", lasting_id), ("email", cells["email"])] if value]
    keys = []
    for pair in filter(str.strip, cells["ids"].split(";")):
        kind, _, value = pair.strip().partition(":")
        kind = kind.lower()
        keys.append(("" if kind == "id" else kind, unquote(value)))
    return keys


def _number(cell: str, decimal_mark: str | None, where: str) -> float | None:
    value = numbers.parse(cell, decimal_mark)
    if value is None and cell.strip():
        raise GradeworkError(f"{where}: {cell} is not plainly a number.")
    return value
