"""Whole terms through the commands, from every system, against grades that `terms.py` works out on its own."""

import csv
import html
import random
from datetime import UTC
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
import yaml

import classroom
import terms
from classroom import TINY_REFERENCE, as_csv, saved, table, tiny_course
from support import make_zip, succeed, write

WORKS = {
    100: TINY_REFERENCE,
    70: TINY_REFERENCE.replace("** 2", "** 4"),
    50: TINY_REFERENCE.replace("minimum", "maximum"),
}
PDFS = ["They are excused in the gradebook.pdf", "LATE_1_2_missing.pdf", "=entered by hand.pdf"]
SYSTEMS = ["gradescope", "canvas", "moodle", "blackboard", "brightspace", "folder"]
QUICK = [(0, ("gradescope", "canvas", "moodle")), (0, ("blackboard", "folder", "brightspace"))]
FULL = [(seed, tuple(random.Random(seed).choices(SYSTEMS, k=3))) for seed in range(1, 13)]


def upload(story, rng):
    if not story.tests:
        return {rng.choice(PDFS): "%PDF"}
    extras = rng.choice([{}, {}, {rng.choice(PDFS): "%PDF"}])
    return {rng.choice(["answers.py", "answers (1).py", "my_2_answers.py"]): WORKS[story.tests]} | extras


def gradescope_record(pupil, story):
    time = story.time.replace(tzinfo=ZoneInfo(terms.ZONE)).astimezone(UTC)
    record = {
        ":submitters": [{":name": pupil.name, ":sid": pupil.sis, ":email": pupil.email}],
        ":created_at": f"{time:%Y-%m-%d %H:%M:%S}.000000000 Z",
    }
    if story.kept:
        facts = {"status": "graded", "version": "1", "over_the_limit": True}
        record |= {":score": story.kept, ":results": {"score": story.kept, "extra_data": facts}}
    return record


def prefix(system, pupil, story, rng):
    """What a system puts before the name of a student's file."""
    time = story.time
    match system:
        case "gradescope":
            return f"submission_{pupil.number}/"
        case "canvas":
            name = "".join(filter(str.isalnum, (pupil.last + pupil.first).lower()))
            late = "_LATE" if story.days_late else ""
            return f"{name}{late}_{pupil.number}_{rng.randrange(10**6, 10**7)}_"
        case "moodle":  # A group's number may be a stranger's as a participant.
            return f"Team {story.team}_{pupil.number}_assignsubmission_file/"
        case "blackboard":
            return f"Homework_{pupil.login}_attempt_{time:%Y-%m-%d-%H-%M-%S}_"
        case "brightspace":
            return (
                f"{pupil.number}-4410 - {pupil.name} - {time:%b} {time.day}, {time.year} {time.hour - 12}{time:%M} PM/"
            )
    return f"{pupil.login}/"


def download(homework, pupils, rng):
    files = {}
    records = {}
    teams = set()
    for pupil, story in homework.stories.items():
        if story.tests is None or story.team in teams:
            continue
        teams.add(story.team)
        records[f"submission_{pupil.number}"] = gradescope_record(pupil, story)
        named_after = pupils[story.team] if homework.system == "moodle" else pupil
        for name, text in upload(story, rng).items():
            files[prefix(homework.system, named_after, story, rng) + name] = text
    if homework.system == "gradescope":
        files["submission_metadata.yml"] = yaml.safe_dump(records)
    return files


def cell_before(story):
    if story.excused_by in ("EX", "N/A"):
        return story.excused_by
    return str(story.by_hand or "")


def gradebook(homework, pupils):
    """Its rows, of which the pupils' are the last, and the column of grades."""
    system = "canvas" if homework.system in terms.WITH_CANVAS_BOOK else homework.system
    rows, column = getattr(classroom, f"{system}_book")(pupils)
    rows[0][column] = rows[0][column].replace("Homework 1", homework.name[:3])
    if system == "moodle":
        rows[0] += ["ID number", "Group", "Last modified (submission)"]
    for pupil, row in zip(pupils, rows[-len(pupils) :], strict=True):
        story = homework.stories[pupil]
        row[column] = cell_before(story)
        if system == "moodle":
            time = "-" if story.tests is None else f"{story.time:%A, %d %B %Y, %I:%M %p}"
            row += [pupil.sis, f"Team {story.team}", time]
    return rows, column


def reason(pupil):
    return f'Only for #{pupil.number}#, "in person",\nsee Q1, Q2, and Q3'


def adjustments(homework, rng):
    rows = [["id", "points", "reason"]]
    for pupil, story in homework.stories.items():
        if story.adjustment:
            rows.append([rng.choice([pupil.sis, pupil.sis.lstrip("0")]), float(story.adjustment), reason(pupil)])
    return as_csv(rows)


def course_toml(term):
    policy = term.policy
    lines = [f'zone = "{terms.ZONE}"', "[late]"]
    for name in ("percent_per_day", "max_percent", "grace_minutes", "cutoff_days"):
        lines.append(f"{name} = {getattr(policy, name)}")
    lines.append("[term]")
    for name in ("slip_days", "slip_days_each", "drop_lowest"):
        lines.append(f"{name} = {getattr(policy, name)}")
    for homework in term.homeworks:
        stories = homework.stories.items()
        excused = [pupil.sis for pupil, story in stories if story.excused_by == "course.toml"]
        lines += [
            f"[assignments.{homework.name}]",
            f"due = {terms.DUE[homework.name].isoformat()}",
            f"weight = {homework.weight}",
            f"can_drop = {str(homework.can_drop).lower()}",
            f"excused = {excused}",
            f"[assignments.{homework.name}.extensions]",
        ]
        lines += [f'"{pupil.sis}" = {story.extension.isoformat()}' for pupil, story in stories if story.extension]
    return "\n".join(lines)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def number(cell):
    return Fraction(cell) if cell else None


def grade_and_check(homework, term, home, rng):
    pupils = term.pupils
    files = download(homework, pupils, rng)
    export = home / f"{homework.name}-download"
    export = make_zip(export.with_suffix(".zip"), files) if rng.random() < 0.5 else write(export, files)
    before, column = gradebook(homework, pupils)
    out = home / homework.name
    succeed(
        *("grade-class", homework.name, export, "--out", out, "--course", home / "course", "--jobs", 1),
        *("--gradebook", saved(home, as_csv(before), f"{homework.name}-book.csv")),
        *("--adjustments", saved(home, adjustments(homework, rng), f"{homework.name}-asked.csv")),
    )

    after = rows_of(out / "gradebook.csv")
    for pupil, row in zip(pupils, after[-len(pupils) :], strict=True):
        story = homework.stories[pupil]
        where = (homework.system, pupil, story)
        if story.excused_by or story.tests is None:
            assert row[column] == cell_before(story), where
        else:
            expected = terms.score(story, term.policy)
            assert number(row[column]) == (min(expected, 100) if homework.system == "moodle" else expected), where

    grades = table(out / "grades.csv")
    assert len(grades) == len(pupils)
    for pupil in pupils:
        (row,) = [row for row in grades if pupil.sis.lstrip("0") in row["ids"]]
        if row["feedback"]:
            check_page(html.unescape((out / row["feedback"]).read_text()), pupil, homework)
        else:
            assert not homework.stories[pupil].tests


def check_page(page, pupil, homework):
    """It holds their own adjustment, and nothing of another student's but a partner's name."""
    own = homework.stories[pupil]
    assert (f"#{pupil.number}#" in page) == bool(own.adjustment)
    teams_names = {other.name for other, story in homework.stories.items() if story.team == own.team}
    for other in homework.stories:
        if other == pupil:
            continue
        assert f"#{other.number}#" not in page and other.sis not in page and f" {other.email}" not in page
        if other.name not in teams_names:
            assert other.name not in page and f"{other.last}, {other.first}" not in page


def term_gradebook(term):
    header = ["Student", "ID", "SIS User ID", "SIS Login ID"]
    titles = [f"{homework.name[:3]} ({place})" for place, homework in enumerate(term.homeworks, 1)]
    rows = [header + titles, ["    Points Possible", "", "", "", "100", "100", "100"]]
    for pupil in term.pupils:
        cells = [cell_before(homework.stories[pupil]) for homework in term.homeworks]
        rows.append([f"{pupil.last}, {pupil.first}", pupil.number, pupil.sis, pupil.login, *cells])
    return as_csv(rows)


@pytest.mark.parametrize(
    ("seed", "systems"),
    QUICK + [pytest.param(*case, marks=pytest.mark.full) for case in FULL],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else None,
)
def test_a_term_comes_to_the_grades_worked_out_by_hand(tmp_path, seed, systems):
    term = terms.invent(seed, systems)
    rng = random.Random(seed)
    course = write(tiny_course(tmp_path / "course", *terms.DUE), {"course.toml": course_toml(term)})
    for homework in term.homeworks:
        grade_and_check(homework, term, tmp_path, rng)

    out = tmp_path / "term"
    book = saved(tmp_path, term_gradebook(term))
    succeed("term", *(tmp_path / name for name in terms.DUE), "--out", out, "--course", course, "--gradebook", book)
    standings = table(out / "term.csv")
    assert len(standings) == len(term.pupils)
    for pupil, filled in zip(term.pupils, rows_of(out / "gradebook.csv")[2:], strict=True):
        own_ids = (pupil.sis, str(pupil.number), pupil.login)
        (row,) = [row for row in standings if row["id"] in own_ids or row["email"] == pupil.email]
        scores = terms.term_scores(term, pupil)
        for homework, cell in zip(term.homeworks, filled[4:], strict=True):
            story = homework.stories[pupil]
            assert number(row[homework.name]) == scores.get(homework.name), (homework.system, pupil, story)
            if story.excused_by:
                assert cell == cell_before(story)
            else:
                assert number(cell) == scores[homework.name]
        assert number(row["total"]) == pytest.approx(terms.total(term, pupil), abs=0.00501), pupil
