"""A whole term of 30 invented students. Its totals are worked out again here in fractions, from the story alone."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
import yaml

from classroom import TINY_REFERENCE, Pupil, as_csv, canvas_book, saved, section, table, tiny_course
from marked_class import facts
from support import gradework, replace_in, write

NAMES = ("hw1_means", "hw2_spreads", "hw3_clips")
DUE = [datetime(2027, 2, day, 17, tzinfo=UTC) for day in (1, 8, 15)]
POLICY = """
[late]
percent_per_day = 10
max_percent = 30
grace_minutes = 15

[term]
drop_lowest = 1
slip_days = 2

[assignments.hw1]
due = 2027-02-01T12:00:00-05:00
written_points = 10
weight = 1
extensions = { "s4@example.edu" = 2027-02-04T12:00:00-05:00 }

[assignments.hw2]
due = "2027-02-08T12:00-05:00"
weight = 2
excused = ["0021"]

[assignments.hw3]
due = 2027-02-15T17:00:00Z
weight = 3
can_drop = false
"""
FIRST, LAST = "Ana Bo Cy Di Eve Flo".split(), ["Ruiz", "Ñandú", "Wang", "O'Neil", "<b>Ng"]
PUPILS = [Pupil(FIRST[n % 6], LAST[n // 6], 500 + n, f"s{n}", f"{n:04}") for n in range(29)]
PUPILS.append(Pupil("Ana", "Ruiz", 529, "s29", "0029"))  # A namesake of the first.
LEAVES, TEAM, ASKS = 9, (10, 11), 13
WORKS = {
    100: TINY_REFERENCE,
    80: TINY_REFERENCE.replace("x - x.mean()", "x - x.max()"),
    70: TINY_REFERENCE.replace("** 2", "** 4"),
    50: TINY_REFERENCE.replace("minimum", "maximum"),
    # Right, but at first the hidden test of hw2 is too strict about rounding.
    "rounds": TINY_REFERENCE.replace("** 2)", "** 2) * (1 + 1e-12)"),
}
HOURS_LATE = {(0, 1): 0.25, (0, 2): 0.5, (0, 3): 200, (0, 4): 60, (0, 5): 30, (1, 5): 24.2, (1, 6): 50, (1, 7): 26}
MARKED_LATE = {5, 7, 8}  # In hw3, which comes from Canvas.
ANSWERS = (
    "Name: {0}\n\n**W1.** Why?\n\n*Your answer:* <script>{1}</script>\n\n**W2.** What?\n\n*Your answer:* It squares."
)


def work(hw, n):
    n = TEAM[0] if hw == 1 and n in TEAM else n
    if hw == 1 and n % 7 == 0:
        return "rounds"
    return None if (n == LEAVES and hw) or (hw, n) == (1, 21) else [100, 80, 100, 70, 50][(n + hw * (n // 5)) % 5]


def marks(n):
    return (Fraction(n % 11, 2), Fraction(4)) if n % 3 == 0 else (0, 0)


def by_hand(n):
    """The three scores, and the total."""
    scores, slip = [], 2
    for hw in range(3):
        tests = Fraction(100 if work(hw, n) == "rounds" else work(hw, n) or 0)
        hours = HOURS_LATE.get((hw, n), 0) - 72 * ((hw, n) == (0, 4))
        days = int(n in MARKED_LATE) if hw == 2 else sum(hours > 24 * day + 0.25 for day in range(20))
        if min(days - min(days, slip), 3) < min(days, 3):
            days, slip = days - min(days, slip), slip - min(days, slip)
        extra = [sum(marks(n)), 0, Fraction(15, 2) * (n == ASKS) - 5 * (n == 14)][hw]
        scores.append(tests * (10 - min(days, 3)) / 10 + extra)
    one, two, three = scores[0] / Fraction(11, 10), scores[1], scores[2]
    if n == 21:  # Excused from hw2, so only hw1 can be dropped.
        return [scores[0], None, three], max(three, (one + 3 * three) / 4)
    return scores, max((one + 3 * three) / 4, (2 * two + 3 * three) / 5, (one + 2 * two + 3 * three) / 6)


def gradescope(hw):
    files, records = {}, {}
    for n, pupil in enumerate(PUPILS):
        if (kind := work(hw, n)) and (hw, n) != (1, TEAM[1]) and (hw, n) != (1, 21):
            team = [PUPILS[each] for each in (TEAM if (hw, n) == (1, TEAM[0]) else [n])]
            time = DUE[hw] + timedelta(hours=HOURS_LATE.get((hw, n), -3))
            who = [{":name": p.name, ":sid": p.sis, ":email": p.email} for p in team]
            records[f"submission_{n}"] = {":submitters": who, ":created_at": f"{time:%Y-%m-%d %H:%M:%S}.000000000 Z"}
            files[f"submission_{n}/answers.py"] = WORKS[kind]
            if hw == 0 and n % 3 == 0:
                files[f"submission_{n}/answers.md"] = ANSWERS.format(pupil.name, n)
    return files | {"submission_metadata.yml": yaml.safe_dump(records)}


def canvas():
    stems = {
        n: f"{re.sub(r'[^a-zñú]', '', (p.last + p.first).lower())}{'_LATE' * (n in MARKED_LATE)}_{p.number}"
        for n, p in enumerate(PUPILS)
    }
    return {f"{stem}_{9000 + n}_answers.py": WORKS[work(2, n)] for n, stem in stems.items() if work(2, n)}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """The folder, and what was seen on the way."""
    home, seen = tmp_path_factory.mktemp("term"), {}
    course = write(tiny_course(home / "course", *NAMES), {"course.toml": POLICY})
    for name, files in zip(NAMES, [gradescope(0), gradescope(1), canvas()], strict=True):
        write(home / "downloads" / name, files)

    def grade(hw, *options):
        paths = [home / "downloads" / NAMES[hw], "--out", home / NAMES[hw], "--course", course, "--jobs", 1]
        result = gradework("grade-class", NAMES[hw], *paths, *options)
        assert result.exit_code == 0, result.output
        return {row["id"]: row for row in table(home / NAMES[hw] / "grades.csv")}, result.output

    # The written answers are marked by their codes, in the sheet where it lies.
    seen["unmarked"] = grade(0)
    sheet = home / NAMES[0] / "marks.csv"
    authors = {}
    for answer in facts(home / NAMES[0])["questions"][0]["answers"]:
        if "script&gt;" in answer["html"]:
            authors[answer["code"]] = re.search(r"script&gt;(\d+)", answer["html"])[1]
    rows = [row for row in table(sheet) if row["answered"] == "yes"]
    for row in rows:
        row["points"], row["reason"] = float(marks(int(authors[row["id"]]))[row["question"] == "W2"]), "Seen."
    sheet.write_text(as_csv([rows[0], *(row.values() for row in rows)]))
    seen["marked"] = grade(0)
    seen["again"] = grade(0, "--adjustments", sheet)

    hidden = course / "solutions" / NAMES[1] / "test_hidden.py"
    replace_in(hidden, "hw.spread(x))", "hw.spread(x), rtol=0, atol=0)")
    seen["strict"] = grade(1)
    replace_in(hidden, ", rtol=0, atol=0", "")
    seen["fixed"] = grade(1)

    book = saved(home, as_csv(canvas_book(PUPILS)[0]).replace("Homework 1", "HW3"))
    requests = saved(
        home, f'id,points,reason\ns{ASKS},+7.5,"Regrade: <i>fair</i>, after all"\n514,-5,Shared code\n', "asked.csv"
    )
    seen["canvas"] = grade(2, "--gradebook", book, "--adjustments", requests)
    seen["kept"] = grade(
        2,
        "--gradebook",
        saved(home, (home / NAMES[2] / "gradebook.csv").read_bytes()),
        "--adjustments",
        requests,
        "--keep-higher",
    )
    result = gradework("term", *(home / name for name in NAMES[::-1]), "--out", home / "term", "--course", course)
    assert result.exit_code == 0, result.output
    return home, seen


def test_the_totals_are_those_worked_out_by_hand(term):
    rows = {row["email"]: row for row in table(term[0] / "term/term.csv")}
    assert len(table(term[0] / "term/term.csv")) == len(rows) == 30
    for n, pupil in enumerate(PUPILS):
        row, (scores, total) = rows[pupil.email], by_hand(n)
        assert [Fraction(row[name]) if row[name] else None for name in NAMES] == scores, n
        assert abs(Fraction(row["total"]) - total) <= Fraction(1, 200) and not row["review"], n
    # Student 5 spends both slip days on hw1, and then loses a tenth twice: 110ths of 100, 72 and 90.
    assert [rows["s5@example.edu"][key] for key in (*NAMES, "slip_days", "dropped", "total")] == [
        *("100", "72", "90", "2", NAMES[1], "90.23"),
    ]


def test_the_page_shows_who_left_and_what_was_hard(term):
    page = (term[0] / "term/term.html").read_text()
    behind = section(page, "falling behind")
    assert re.search(r"Di Ñandú|Ñandú, Di", behind) and "Nothing handed in since hw1_means." in behind
    assert "(0009)" in behind and "(0000)" not in behind and "<b>" not in page
    shares = {}
    for hw in range(3):
        works = [work(hw, n) for n in range(30) if work(hw, n)]
        for question, wrong in (("center", 80), ("spread", 70), ("clip", 50)):
            shares[f"hw{hw + 1}", question] = 1 - works.count(wrong) / len(works)
    listed = [shares[found] for found in re.findall(r"(hw\d) <code>(.*?)</code>", section(page, "finds hard"))]
    assert listed == sorted(share for share in shares.values() if share < 1)
    assert all((term[0] / "term" / link).exists() for link in re.findall('href="(.*?)"', page))


def test_hours_and_penalties_are_columns(term):
    rows, columns = term[1]["marked"][0], ("late", "hours_late", "days_late", "autograded", "late_penalty")
    assert [[rows[f"{n:04}"][column] for column in columns] for n in range(1, 5)] == [
        ["no", "0.25", "0", "80", "0"],
        ["yes", "0.5", "1", "100", "10"],
        ["yes", "200", "9", "70", "21"],
        ["no", "0", "0", "50", "0"],
    ]
    rows, said = term[1]["canvas"]
    assert [rows["505"][column] for column in columns] == ["yes", "", "1", "100", "10"]
    assert "holds no times, so its own late mark is used" in said and rows["505"]["review"].startswith("Late")


def test_marks_survive_a_rerun(term):
    home, seen = term
    assert "20 written answer(s) have no mark" in seen["unmarked"][1] and "no mark" not in seen["marked"][1]
    assert seen["marked"][0] == seen["again"][0]
    feedback = (home / NAMES[0] / seen["marked"][0]["0003"]["feedback"]).read_text()
    assert all(text in feedback for text in ("Score: 54.5 of 110", "200 hours after", "Written answer W1", "Seen."))


def test_a_changed_extension_stops_the_term(term, tmp_path):
    course = write(tiny_course(tmp_path / "course", *NAMES), {"course.toml": POLICY.replace("02-04", "02-05")})
    result = gradework("term", term[0] / NAMES[0], "--out", tmp_path / "term", "--course", course)
    assert result.exit_code == 1 and "due time or extensions" in result.output


def test_a_fixed_test_gives_the_points_back(term):
    assert [term[1][run][0]["0014"]["score"] for run in ("strict", "fixed")] == ["79", "100"]


def test_a_regrade_request_is_shown_to_the_student_and_counts_once(term):
    home, seen = term
    row = seen["canvas"][0][str(500 + ASKS)]
    assert "Regrade: &lt;i&gt;fair&lt;/i&gt;, after all" in (home / NAMES[2] / row["feedback"]).read_text()
    assert (row["adjustment"], float(row["score"])) == ("7.5", work(2, ASKS) + 7.5)
    assert [row["score"] for row in seen["kept"][0].values()] == [row["score"] for row in seen["canvas"][0].values()]
