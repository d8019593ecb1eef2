"""Late work, adjustments, and who is who in a term. Nothing is graded here."""

import itertools
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

import pytest

from autograder.classes import adjustments
from autograder.classes.late import Deadline
from autograder.classes.roster import Attempt, Handin, Person, Student
from autograder.course.config import LatePolicy
from autograder.course.course import Course
from autograder.errors import GradeworkError
from classroom import as_csv, quick_course, saved, table, tiny_course
from support import gradework, write

DUE = datetime(2027, 2, 1, tzinfo=UTC)
ANA, BO = Person("Ana Ruiz", "007", "ana@example.edu", "sis"), Person("Bo Chen", "8", "bo@example.edu", "sis")
POLICY = LatePolicy(percent_per_day=10, max_percent=25, grace_minutes=15)


def team(*people, **handin):
    handin = Handin(people, path=Path("work"), **handin)
    return [Student(person, handin) for person in people]


def assessed(students, policy=POLICY, due=DUE, **extensions):
    found, notes = Deadline(due, "course.toml", policy, extensions, "here").assess(students)
    return [found[id(student)] for student in students], " ".join(notes)


@pytest.mark.parametrize(("minutes", "percent"), [(-5, 0), (15, 0), (16, 10), (1455, 10), (1456, 20), (9999, 25)])
def test_each_day_begun_after_the_grace_costs(minutes, percent):
    assert assessed(team(ANA, time=DUE + timedelta(minutes=minutes)))[0][0].percent == percent


def test_without_a_policy_or_a_due_time_nothing_is_taken():
    (lateness,), _ = assessed(team(ANA, time=DUE + timedelta(seconds=1)), policy=None)
    assert (lateness.days, lateness.percent) == (1, 0)
    (lateness,), notes = assessed(team(ANA, late=True), due=None)
    assert (lateness.days, lateness.percent) == (1, 0) and "no due time" in notes


def test_an_extension_is_one_students_and_a_partner_is_pointed_out():
    later = DUE + timedelta(days=2)
    (ana, bo), notes = assessed(team(ANA, BO, time=later), **{"7": later, "nobody": later})
    assert (ana.percent, bo.percent) == (0, 20) and "partner has an extension" in bo.concerns[0].reason
    assert "extension for nobody" in notes


def test_what_no_time_can_settle_is_pointed_out():
    (lateness,), _ = assessed(team(ANA, late=True), **{ANA.email: DUE + timedelta(days=2)})
    assert not lateness.percent and "met their extension" in lateness.concerns[0].reason
    (lateness,), notes = assessed(team(ANA))
    assert lateness.days is None and "holds no times" in notes
    times = [datetime(2027, 1, 31), datetime(2027, 2, 1, 3)]
    (lateness,), notes = assessed(team(ANA, time=times[1], attempts=[Attempt((), time) for time in times]))
    assert lateness.hours == 3 and "attempt in time" in lateness.concerns[0].reason and "no time zone" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[assignments.hw01]\ndue = 2027-02-01T23:59:00", "offset from UTC"),
        ("[assignments.hw01]\ndue = 2027-02-01", "offset from UTC"),
        ("[assignments.hw01.extensions]\nana = 2027-02-01T23:59:00Z", "needs a due time"),
        ("[assignments.hw01.extensions]\nd.lee = 2027-02-01T23:59:00Z", "put quotes"),
        ("[assignments.hw1]", "No assignment is called hw1"),
        ("[assignments.hw01]\n[assignments.hw01_regression]", "listed twice"),
        ("[late]\npercent_per_day = 0.1", "write 10 for a tenth"),
    ],
)
def test_a_slip_in_the_policy_names_its_cause(tmp_path, text, cause):
    with pytest.raises(GradeworkError, match=cause):
        Course(write(tmp_path, {"course.toml": text, "assignments/hw01_regression/x": ""})).plan("hw01_regression")


def adjusted(folder, text):
    students = team(ANA, BO)
    found = adjustments.read([saved(folder, text)], students, {id(students[0].handin): "sub-1"}, 100)
    return [[(each.points, each.reason) for each in found.of[id(student)]] for student in students], found.notes


@pytest.mark.parametrize(
    "text",
    [
        "id,points,reason\n007,2.5,Fair\n8,-1,Copy\n",
        "\ufeffRegrades\n\nReason;ID;Points\nFair;7;+2,5\n;;\nCopy;BO@example.edu;−1\n",
        "id\tpoints\treason\tnote\n'007\t2.50\tFair\t\n8.0\t'-1\t Copy\0 \tprivate\n",
    ],
)
def test_adjustments_read_alike_however_saved(tmp_path, text):
    assert adjusted(tmp_path, text) == ([[(2.5, "Fair")], [(-1, "Copy")]], [])


def test_a_mark_goes_to_the_whole_group_and_an_empty_row_is_no_zero(tmp_path):
    found, notes = adjusted(tmp_path, "id,question,points,reason\nSUB-1,w1,0,\nsub-1,W2,,\n8,,,To decide\n")
    assert found == [[(0, "Written answer W1")]] * 2 and "line 4 has no points" in notes[0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("9,,1,Why", "line 2: the id 9 matches nobody"),
        ("Ana Ruiz,,1,Why", "matches nobody"),
        (",,1,Why", "no id"),
        ("8,,1,", "no reason"),
        ("8,,5%,Why", "how many points 5%"),
        ("8,,nan,Why", "how many points"),
        ("8,,46023,Why", "more than the whole"),
        ("8,,1,Why\nbo@example.edu,,2,why", "line 3 repeats .*line 2"),
        ("sub-1,W1,1,\n8,W1,2,Better", "twice for W1"),
    ],
)
def test_adjustments_that_cannot_be_trusted_name_the_cause(tmp_path, rows, cause):
    with pytest.raises(GradeworkError, match=cause):
        adjusted(tmp_path, f"id,question,points,reason\n{rows}\n")


@pytest.fixture
def term(tmp_path):
    """Takes a list of (name, ids, score) for each assignment."""

    def run(*classes, policy=""):
        names = [f"hw{number}_a" for number in range(len(classes))]
        course = write(tiny_course(tmp_path / "course", *names), {"course.toml": policy})
        for name, rows in zip(names, classes, strict=True):
            header = ["name", "id", "score", "status", "score", "email", "submitted", "ids"]  # A question, score.
            cells = [[who, "", score, "graded", score, "", "", ids] for who, ids, score in rows]
            facts = {"assignment": name, "title": name, "total": 100, "questions": {"score": 100}}
            write(tmp_path / name, {"grades.csv": as_csv([header, *cells]), "run.json": json.dumps(facts)})
        result = gradework("term", *(tmp_path / name for name in names), "--out", tmp_path / "out", "--course", course)
        return result.output if result.exit_code else table(tmp_path / "out/term.csv")

    return run


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("Ana Ruiz", "moodle:1; email:a@x.edu"), ("Ana Chen", "moodle:2; email:A@x.edu")),
        (("Ana Ruiz", "sis:007"), ("Ruiz, Ana M.", "canvas:4; sis:7")),
        (("ruizana", "canvas:4"), ("Ruiz, Ana", "canvas:4; login:ana")),
        (("Ana Ruiz", "login:ana"), ("Ana Ruiz", "id:ana")),
    ],
)
def test_a_lasting_key_joins_two_rows(term, first, second):
    assert [(row["total"], row["review"]) for row in term([(*first, 80)], [(*second, 60)])] == [("70", "")]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (("Ana Ruiz", "moodle:1"), ("Ana Ruiz", "moodle:1"), "with --gradebook"),
        (("Ana Ruiz", "id:Ana Ruiz"), ("Ana Ruiz", "id:Ana Ruiz"), "with --gradebook"),
        (("Ana Ruiz", "sis:1"), ("Ana Ruiz", "sis:2"), "no id shows it"),
        (("Ana Ruiz", "sis:1"), ("ruizana", "canvas:1"), "no id shows it"),
        (("Ana Ruiz", "sis:1"), ("Bo Ruiz", "sis:1"), "share the id 1"),
    ],
)
def test_a_name_or_a_doubtful_id_joins_nobody(term, first, second, said):
    rows = term([(*first, 80)], [(*second, 60)])
    assert len(rows) == 2 and all(said in row["review"] and row["total"] != "70" for row in rows)


def test_a_classmates_id_that_was_typed_by_mistake_moves_no_score(term):
    ana, bo = term(
        [("Ana Wang", "sis:1; email:a@x", 80), ("Bo Wang", "sis:2; email:b@x", 40)],
        [("Ana Wang", "sis:2; email:a@x", 60), ("Bo Wang", "sis:2; email:b@x", 20)],
    )
    assert (ana["total"], bo["total"]) == ("70", "30") and "1 and 2 differ" in ana["review"]


def test_a_grader_error_is_neither_a_zero_nor_dropped(term):
    (row,) = term([("=Ana", "sis:1", 80)], [("=Ana", "sis:1", "")], policy="[term]\ndrop_lowest = 5")
    assert (row["name"], row["total"]) == ("'=Ana", "") and "hw1_a has no score" in row["review"]


def test_one_assignment_always_remains_and_extra_credit_counts(term):
    (row,) = term([("Ana", "sis:1", 80)], [("Ana", "sis:1", 104)], policy="[term]\ndrop_lowest = 5")
    assert (row["total"], row["dropped"]) == ("104", "hw0_a")


def test_what_is_dropped_leaves_the_best_total(term):
    rng, weights = random.Random(0), [1, 5, 2, 1, 3]
    scores = [[rng.randrange(0, 101, 10) for _ in weights] for _ in range(60)]
    policy = "".join(f"[assignments.hw{n}]\nweight = {weight}\n" for n, weight in enumerate(weights))
    classes = ([(f"{who:02}", f"sis:{who}", own[n]) for who, own in enumerate(scores)] for n in range(5))
    rows = term(*classes, policy=f"[term]\ndrop_lowest = 2\n{policy}can_drop = false")
    kept = [(*some, 4) for size in (2, 3, 4) for some in itertools.combinations(range(4), size)]
    best = [max(fmean([own[n] for n in some], [weights[n] for n in some]) for some in kept) for own in scores]
    assert [float(row["total"]) for row in rows] == pytest.approx(best, abs=0.0051)


def test_a_term_that_cannot_be_trusted_writes_nothing(term, tmp_path):
    assert "the id 2 matches nobody" in term([("Ana", "sis:1", 80)], policy='[assignments.hw0]\nexcused = ["2"]')
    assert "line 2: B+ is not plainly a number" in term([("Ana", "sis:1", "B+")])
    assert "lists no students" in term([("Ana", "sis:1", 80)], [])
    assert not (tmp_path / "out").exists()


def test_the_first_releases_folders_add_up(tmp_path):
    course = quick_course()
    folders = [course.parent / name for name in ("out-hw01", "out-hw06")]
    assert gradework("term", *folders, "--out", tmp_path, "--course", course).exit_code == 0
    first, second = ({row["id"]: float(row["score"]) for row in table(out / "grades.csv")} for out in folders)
    totals = {row["id"]: float(row["total"]) for row in table(tmp_path / "term.csv")}
    assert totals == {who: (score + second.get(who, 0)) / 2 for who, score in first.items()}
    result = gradework("term", *folders, "--out", folders[0], "--course", course)
    assert result.exit_code == 1 and "a folder of its own" in result.output
