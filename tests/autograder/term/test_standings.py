"""Who is who in a term, and what counts for them. Nothing is graded here."""

import itertools
import random
from statistics import fmean

import pytest

from autograder.classes.output.record import RunRecord, StoredGrade
from classroom import quick_course, table, tiny_course
from support import gradework, write


def stored(name, ids, score):
    keys = [pair.replace("id:", ":").split(":") for pair in ids.split("; ")]
    return StoredGrade(name=name, keys=keys, status="grader error" if score is None else "graded", score=score)


@pytest.fixture
def term(tmp_path):
    """Takes a list of (name, ids, score) for each assignment."""

    def run(*classes, policy=""):
        names = [f"hw{number}_a" for number in range(len(classes))]
        course = write(tiny_course(tmp_path / "course", *names), {"course.toml": policy})
        for name, rows in zip(names, classes, strict=True):
            record = RunRecord(assignment=name, title=name, total=100, grades=[stored(*row) for row in rows])
            write(tmp_path / name, {"run.json": record.dumped()})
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
    (row,) = term([("=Ana", "sis:1", 80)], [("=Ana", "sis:1", None)], policy="[term]\ndrop_lowest = 5")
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
    assert "lists no students" in term([("Ana", "sis:1", 80)], [])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("[assignments.hw0]\nwritten_points = 10", "written_points"),
        ("[late]\npercent_per_day = 10\n[assignments.hw0]\ndue = 2027-02-01T12:00:00Z", "late policy"),
    ],
)
def test_a_policy_that_the_scores_were_not_made_under_stops_the_term(term, tmp_path, policy, said):
    assert f"has changed since hw0_a was graded, in its {said}" in term([("Ana", "sis:1", 80)], policy=policy)
    assert not (tmp_path / "out").exists()


def test_a_score_that_was_typed_into_the_sheet_stops_the_term_and_saving_it_again_does_not(term, tmp_path):
    write(tmp_path / "hw0_a", {"grades.csv": "Name;Score\nAna;80,50\n"})
    assert term([("Ana", "sis:1", 80.5)])[0]["total"] == "80.5"
    assert "--adjustments" in term([("Ana", "sis:1", 70)])


def test_the_first_releases_folders_add_up(tmp_path):
    course = quick_course()
    folders = [course.parent / name for name in ("out-hw01", "out-hw06")]
    assert gradework("term", *folders, "--out", tmp_path, "--course", course).exit_code == 0
    first, second = ({row["id"]: float(row["score"]) for row in table(out / "grades.csv")} for out in folders)
    totals = {row["id"]: float(row["total"]) for row in table(tmp_path / "term.csv")}
    assert totals == {who: (score + second.get(who, 0)) / 2 for who, score in first.items()}
    result = gradework("term", *folders, "--out", folders[0], "--course", course)
    assert result.exit_code == 1 and "a folder of its own" in result.output
