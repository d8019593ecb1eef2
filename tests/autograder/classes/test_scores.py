"""What the gradebook and the download know reaches the grade, the pages and the term."""

import re

import pytest
import yaml

from classroom import TINY_REFERENCE, as_csv, saved, section, table, tiny_course
from support import gradework, write

POLICY = """
name = "Nets <101>"
zone = "America/New_York"
[late]
percent_per_day = 10
[term]
slip_days = 2
[assignments.hw1]
due = 2027-02-01T23:59:00
"""
WRONG_CLIP = TINY_REFERENCE.replace("minimum", "maximum")
PDF = {"They are excused in the gradebook.pdf": "%PDF"}
OVER = {":score": 40, ":results": {"score": 40, "extra_data": {"over_the_limit": True}}}
# Each student's name, upload and first cell. Their place in this list is their id.
CLASS = [
    ("Ana Ruiz", {"answers.py": TINY_REFERENCE}, ""),
    ("Ana Ruiz", {"answers.py": WRONG_CLIP}, ""),
    ("By Email", None, "45"),
    ("Sent Pdf", PDF, "42.5"),
    ("Self Excused", PDF, ""),
    ("Not Assigned", None, "N/A"),
    ("Other Section", {"answers.py": TINY_REFERENCE}, "N/A"),
    ("Over Limit", {"answers.py": TINY_REFERENCE}, ""),
    ("Day Late", {"answers.py": TINY_REFERENCE}, ""),
    ("Only Adjusted", None, "0"),
    ("Letter Grade", PDF, "B+"),
    ("Pdf Afterwards", {"answers.py": WRONG_CLIP}, ""),
]
NAMESAKE, EMAIL, SENT_PDF, SELF_EXCUSED, UNASSIGNED, OTHER, OVER_LIMIT, LATE, ADJUSTED, LETTER, AFTERWARDS = range(
    1, 12
)


def download(folder, uploads):
    records = {}
    for number, (name, _, _) in enumerate(CLASS):
        if uploads[number]:
            write(folder / f"submission_{number}", uploads[number])
            who = {":name": name, ":sid": f"s{number}", ":email": f"s{number}@example.edu"}
            time = "2027-02-02 12:00:00 Z" if number == LATE else "2027-02-01 12:00:00 Z"
            records[f"submission_{number}"] = {":submitters": [who], ":created_at": time}
    records[f"submission_{OVER_LIMIT}"] |= OVER
    return write(folder, {"submission_metadata.yml": yaml.safe_dump(records)})


def export(home, cells):
    """The column is out of 50, so each cell is half the score."""
    rows = [[name, 100 + number, f"s{number}", cells[number]] for number, (name, _, _) in enumerate(CLASS)]
    return saved(home, as_csv([["Student", "ID", "SIS User ID", "HW1 (5)"], ["Points Possible", "", "", 50], *rows]))


def by_number(path, column):
    return {int(row[column][1:].partition("@")[0]): row for row in table(path) if row[column]}


def cells_in(folder):
    return {number: row["HW1 (5)"] for number, row in by_number(folder / "gradebook.csv", "SIS User ID").items()}


class Run:
    """`grade-class`, and then `term`."""

    def __init__(self, home, export_folder, cells, bonus):
        rows = f"id,points,reason\ns{EMAIL},5,Bonus\ns{ADJUSTED},{bonus},Oral exam\ns{LATE},8,Bonus\n"
        inputs = ["--gradebook", export(home, cells), "--adjustments", saved(home, rows, "adjustments.csv")]
        out = home / "hw1"
        graded = gradework("grade-class", "hw1", export_folder, "--out", out, "--course", home, "--jobs", 1, *inputs)
        assert graded.exit_code == 0, graded.output
        added = gradework("term", out, "--out", home / "term", "--course", home, *inputs[:2])
        assert added.exit_code == 0, added.output

        self.said = graded.output
        self.grades = {self._number(row): row for row in table(out / "grades.csv")}
        self.pages = {number: (out / row["feedback"]).read_text() for number, row in self.grades.items()}
        self.cells = cells_in(out)
        self.report = (out / "report.html").read_text()
        self.term = {self._number(row): row for row in table(home / "term/term.csv")}
        self.term_cells = cells_in(home / "term")
        self.term_page = (home / "term/term.html").read_text()

    @staticmethod
    def _number(row):
        return int(row["id"][1:]) if row["id"].startswith("s") else int(row["id"]) - 100

    def seen(self, number):
        """The score, the status, the cell and the term's total."""
        grade = self.grades[number]
        return grade["score"], grade["status"], self.cells[number], self.term[number]["total"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return write(tiny_course(tmp_path_factory.mktemp("scores"), "hw1_a"), {"course.toml": POLICY})


@pytest.fixture(scope="module")
def first(home):
    uploads = [upload for _, upload, _ in CLASS]
    return Run(home, download(home / "first", uploads), [cell for _, _, cell in CLASS], bonus=60)


@pytest.fixture(scope="module")
def second(home, first):
    """The term's gradebook.csv was imported, one cell was changed by hand, and an adjustment was lowered."""
    uploads = [upload for _, upload, _ in CLASS]
    uploads[AFTERWARDS] = PDF
    return Run(home, download(home / "second", uploads), first.term_cells | {NAMESAKE: "30"}, bonus=40)


def test_the_name_of_a_file_excuses_nobody(first):
    assert first.seen(SELF_EXCUSED) == ("0", "refused", "0", "0")
    assert first.grades[SELF_EXCUSED]["excused"] == "no" and not first.term[SELF_EXCUSED]["excused"]


def test_a_grade_entered_by_hand_stands_and_the_term_says_so(first, second):
    for run in (first, second):
        assert run.seen(EMAIL) == ("90", "entered by hand", "45", "90")
        assert run.seen(SENT_PDF) == ("85", "entered by hand", "42.5", "85")
        assert "entered by hand" in run.term[EMAIL]["review"] and run.term[EMAIL]["by_hand"] == "hw1_a"
        assert not run.term[EMAIL]["missing"]
        assert "+5, are not added" in run.grades[EMAIL]["review"]


def test_a_score_of_our_own_is_not_taken_for_one_entered_by_hand(first, second):
    assert first.seen(ADJUSTED) == ("60", "missing", "30", "60")
    assert second.seen(ADJUSTED) == ("40", "missing", "20", "40")


def test_an_upload_with_nothing_to_grade_does_not_undo_the_work_before_it(second):
    assert second.seen(AFTERWARDS) == ("50", "kept higher", "25", "50")


def test_a_grade_that_is_no_number_is_left_and_is_no_zero_in_the_term(first):
    assert (first.cells[LETTER], first.term_cells[LETTER], first.term[LETTER]["total"]) == ("B+", "B+", "")
    assert "no number of points" in first.term[LETTER]["review"]


def test_graded_work_that_replaces_a_grade_entered_by_hand_is_pointed_out(second):
    assert second.cells[NAMESAKE] == "25" and "which no run in this folder gave" in second.grades[NAMESAKE]["review"]


def test_work_that_is_not_assigned_is_left_and_is_not_missing(first):
    assert first.seen(UNASSIGNED) == ("", "not assigned", "N/A", "")
    assert first.seen(OTHER) == ("100", "graded", "N/A", "")
    for number in (UNASSIGNED, OTHER):
        assert "not assigned to them" in first.grades[number]["review"] and first.term_cells[number] == "N/A"
        assert (first.term[number]["missing"], first.term[number]["not_assigned"]) == ("", "hw1_a")


def test_the_limit_on_submissions_binds_the_grade(first):
    assert first.seen(OVER_LIMIT) == ("40", "over the limit", "20", "40")
    assert "Over the limit" in first.grades[OVER_LIMIT]["review"] and "would earn 100" in first.said


def test_the_term_writes_back_what_slip_days_restore_and_a_rerun_leaves_it(first, second):
    assert first.seen(LATE) == ("98", "graded", "49", "108") and first.term_cells[LATE] == "54"
    assert second.seen(LATE) == ("98", "graded", "54", "108")


def test_the_pages_say_how_a_score_came_about(first):
    assert "the term counts this score as 108" in first.pages[LATE]
    assert "entered this score by hand" in first.pages[EMAIL]
    assert "over the limit" in first.pages[OVER_LIMIT]


def test_namesakes_can_be_told_apart_and_the_course_is_named(first):
    everyone = section(first.report, "<h2>Everyone")
    assert "Ana Ruiz (s0)" in everyone and "Ana Ruiz (s1)" in everyone and "Day Late (" not in everyone
    assert "Nets &lt;101&gt;" in first.report and "Nets &lt;101&gt;" in first.term_page


def test_a_questions_average_is_one_figure(first):
    figure = r"<code>clip</code></td>\s*<td class=\"share\">.*?</span></span>(\d+)%"
    assert re.findall(figure, first.report) == re.findall(figure, first.term_page) == ["67"]


def test_moodle_work_that_the_worksheet_shows_as_late_gets_the_penalty(home, tmp_path):
    write(tmp_path, {"class/Ana Ruiz_11_assignsubmission_file/answers.py": TINY_REFERENCE})
    header = ["Identifier", "Full name", "Status", "Grade", "Maximum Grade", "Last modified (submission)"]
    row = ["Participant 11", "Ana Ruiz", "Submitted for grading - 1 day 21 hours late", "", "100.00"]
    worksheet = saved(tmp_path, as_csv([header, [*row, "Wednesday, 3 February 2027, 9:05 PM"]]))
    options = ["--course", home, "--gradebook", worksheet]
    gradework("grade-class", "hw1", tmp_path / "class", "--out", tmp_path / "hw1", "--jobs", 1, *options)
    gradework("term", tmp_path / "hw1", "--out", tmp_path / "term", *options)
    assert [table(tmp_path / out / "gradebook.csv")[0]["Grade"] for out in ("hw1", "term")] == ["80", "100"]
