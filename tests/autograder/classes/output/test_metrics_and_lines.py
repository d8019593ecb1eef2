"""Measured questions, extra credit and lines, in a class's files."""

import pytest

from classroom import TINY_REFERENCE, Pupil, as_csv, moodle_book, saved, section, table, tiny_course
from support import gradework, replace_in, write

MEASURED = """

@pytest.mark.question("spread")
def test_spread(measure):
    measure(lambda hw: hw.spread(__import__("numpy").array([1.0, 3.0])), lambda value: abs(value - 1))
"""
PUPILS = [Pupil(name, "Lee", number, name.lower(), "") for number, name in enumerate(["Ana", "Bo", "Cy"], 1)]


def graded(home, *options):
    result = gradework("grade-class", "hw1", home / "class", "--out", home / "out", "--course", home, *options)
    assert result.exit_code == 0, result.output
    return table(home / "out/grades.csv"), (home / "out/report.html").read_text()


def test_a_metric_is_ranked_and_extra_credit_goes_above_the_total(tmp_path):
    config = tiny_course(tmp_path, "hw1_a") / "assignments/hw1_a/assignment.toml"
    tiers = "tiers = [{at = 0.1, share = 1}, {at = 1, share = 0.5}]"
    replace_in(config, "points = 30", f'points = 30, metric = "error", lower_is_better = true, {tiers}')
    replace_in(config, "points = 50", "points = 5, extra_credit = true")
    for suite in tmp_path.glob("*/hw1_a/test_*.py"):
        suite.write_text(suite.read_text() + MEASURED)
    works = [TINY_REFERENCE.replace("** 2)", f"** 2) + {error}") for error in (0.5, 0, 0.5)]
    stems = [f"{pupil.name}_{pupil.number}_assignsubmission_file" for pupil in PUPILS]
    write(tmp_path / "class", {f"{stem}/answers.py": work for stem, work in zip(stems, works, strict=True)})
    book = saved(tmp_path, as_csv(moodle_book(PUPILS)[0]).replace("100.00", "20.00"))
    rows, report = graded(tmp_path, "--gradebook", book, "--jobs", 1)
    assert [(row["score"], row["spread: error"]) for row in rows] == [("80", "0.5"), ("110", "0"), ("80", "0.5")]
    assert "Its error is 0." in (tmp_path / "out" / rows[1]["feedback"]).read_text()
    ranking = section(report, "Ranking")
    assert ranking.index("Bo") < ranking.index("Ana") and ranking.count('"number">2<') == 2
    assert "&gt;100" in section(report, "<h2>Scores") and "its error is above 0.1" in section(report, "class made")
    assert [row["Grade"] for row in table(tmp_path / "out/gradebook.csv")] == ["16", "20", "16"]
    assert "no grade above the maximum" in rows[1]["review"]


@pytest.mark.full
def test_lines_are_shown_only_when_asked_for(tmp_path):
    write(tiny_course(tmp_path, "hw1_a") / "class", {"ana.py": TINY_REFERENCE.replace("x - x.", "x + x.")})
    pages = [
        (tmp_path / "out" / graded(tmp_path, *flag)[0][0]["feedback"]).read_text() for flag in ([], ["--lines"], [])
    ]
    assert pages[0] == pages[2] and ["line 7" in page for page in pages] == [False, True, False]
