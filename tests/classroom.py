"""What the tests of `grade-class` share: invented downloads and gradebooks. All the people are invented."""

import csv
import functools
import io
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import yaml

from autograder.classes.downloads.handin import Handin
from autograder.classes.identity.person import Person
from autograder.classes.roster import Student
from support import ROOT, gradework, unpack, write

CANVAS_BOOK = """Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (501),Homework 10 (502)
    Points Possible,,,,,100.00,20.00
"Ñandú, Zoë",101,007,zoe,A,,3
"Bo, B",102,008,bo@example.edu,A,12,4
"Lee, Di",103,009,di,A,,5
"""


@dataclass(frozen=True)
class Pupil:
    """`number` is the system's own for them."""

    first: str
    last: str
    number: int
    login: str
    sis: str

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def email(self):
        return f"{self.login}@example.edu"


ANA = Person("Ana Ruiz", "007", "ana@example.edu", "sis")
BO = Person("Bo Chen", "8", "bo@example.edu", "sis")


def team(*people, **fields):
    """Students who share a hand-in with these fields."""
    handin = Handin(people, path=Path("work"), **fields)
    return [Student(person, handin) for person in people]


def contents(folder):
    """Every file below a folder but its lock, to show that nothing was written."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def saved(folder, text, name="book.csv"):
    return write(folder, {name: text}) / name


@functools.cache
def _released():
    folder = tempfile.TemporaryDirectory()
    return folder, unpack(ROOT / "tests/released/format-1.tar.xz", Path(folder.name)) / "course"


def quick_course(copy_to=None):
    """The released course. Its hw01 has few cases, so it is quick to grade, and it never changes."""
    course = _released()[1]
    return shutil.copytree(course, copy_to, ignore=shutil.ignore_patterns("hw06*")) if copy_to else course


def try_class(export, out, *options):
    """With one judge, unless `options` ask for more: each takes a second to start."""
    return gradework("--course", quick_course(), "grade-class", "hw01", export, "--out", out, "--jobs", 1, *options)


def grade_class(export, out, *options):
    """The rows by name, the report, and what was printed."""
    result = try_class(export, out, *options)
    assert result.exit_code == 0, result.output
    return {row["name"]: row for row in table(out / "grades.csv")}, (out / "report.html").read_text(), result.output


def section(report, heading):
    assert heading in report
    return report.partition(heading)[2].partition("<h2>")[0]


# Each of these gives the download's files for one pupil. `uploads` holds their attempts, oldest first.


def gradescope(pupil, uploads, rng):
    who = {":name": pupil.name, ":sid": pupil.sis, ":email": pupil.email}
    record = {":submitters": [who], ":created_at": "2027-02-01 10:00:00.000000000 Z"}
    files = {f"submission_{pupil.number}/{name}": text for name, text in uploads[-1].items()}
    return files | {"submission_metadata.yml": yaml.safe_dump({f"submission_{pupil.number}": record})}


def canvas(pupil, uploads, rng, anonymous=False):
    late = ["LATE"] * (rng.random() < 0.3)
    name = "".join(letter for letter in (pupil.last + pupil.first).lower() if letter.isalnum() or letter == "_")
    stem = "_".join([*late, "anon", f"a{pupil.number}Z"] if anonymous else [name, *late, str(pupil.number)])
    files, attachment = {}, rng.randrange(10**6, 9 * 10**6)
    for index, upload in enumerate(uploads):
        for file, text in upload.items():
            attachment += rng.randrange(1, 99)
            files[f"{stem}_{attachment}_{file.replace('.', f'-{index}.') if index else file}"] = text
    return files


def anonymous(pupil, uploads, rng):
    return canvas(pupil, uploads, rng, anonymous=True)


def moodle(pupil, uploads, rng):
    stem = f"{pupil.name}_{pupil.number}_assignsubmission_file{rng.choice(['/', '_/', '_'])}"
    return {stem + name: text for name, text in uploads[-1].items()}


def blackboard(pupil, uploads, rng):
    files, has_receipts = {}, rng.random() < 0.8
    for day, upload in enumerate(uploads, 9):
        stem = f"Homework_1_{pupil.login}_attempt_2027-02-{day:02}-21-05-00"
        files |= {f"{stem}_{name}": text for name, text in upload.items()}
        files |= (
            {f"{stem}.txt": f"Name: {pupil.name} ({pupil.login})\nAssignment: Homework_1\n"} if has_receipts else {}
        )
    return files


def brightspace(pupil, uploads, rng):
    files, joint = {"index.html": ""}, rng.choice(["/", " - "])
    for time, upload in zip([datetime(2027, 2, 1, 21, 5), datetime(2027, 2, 1, 22, 15)], uploads, strict=False):
        stem = f"{pupil.number}-4410 - {pupil.name} - Feb 1, 2027 {time.hour - 12}{time.minute:02} PM"
        files |= {stem + joint + name: text for name, text in upload.items()}
    return files


def folder(pupil, uploads, rng):
    return {f"{pupil.login}/{name}": text for name, text in uploads[-1].items()}


# Each of these gives a gradebook's rows, and the index of the column of grades.


def canvas_book(pupils):
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (7)", "Homework 1 (8)"]
    rows = [[f"{p.last}, {p.first}", p.number, p.sis, p.login, "A", "3.50", ""] for p in pupils]
    return [header, ["    Points Possible", "", "", "", "", "5.00", "100.00"], *rows], 6


def moodle_book(pupils):
    header = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments"
    rows = [[f"Participant {p.number}", p.name, p.email, "Submitted", "", "100.00", "-", ""] for p in pupils]
    return [header.split(","), *rows], 4


def blackboard_book(pupils):
    header = ["Last Name", "First Name", "Username", "Student ID", "Total [Total Pts: up to 105 Score] |70"]
    rows = [[p.last, p.first, p.login, p.sis, "3.50", "Needs Grading"] for p in pupils]
    return [[*header, "Homework 1 [Total Pts: 100 Score] |71"], *rows], 5


def brightspace_book(pupils):
    header = ["OrgDefinedId", "Username", "Last Name", "First Name", "Homework 1 Points Grade <Numeric MaxPoints:100>"]
    rows = [[f"#{p.sis}", f"#{p.login}", p.last, p.first, "", "#"] for p in pupils]
    return [[*header, "End-of-Line Indicator"], *rows], 4


# A course that is graded in a moment. Each assignment asks for the same three functions, of 20, 30 and 50 points.

TINY_REFERENCE = '''import numpy as np


def center(x):
    """Subtract the mean."""
    # BEGIN SOLUTION
    return x - x.mean()
    # END SOLUTION


def spread(x):
    """The mean square about the mean."""
    # BEGIN SOLUTION
    return np.mean(center(x) ** 2)
    # END SOLUTION


def clip(x, top):
    """Each value, or `top` if that is less."""
    # BEGIN SOLUTION
    return np.minimum(x, top)
    # END SOLUTION
'''
TINY_SUITE = """import pytest


def sample(rng):
    return rng.uniform(1, 9, 7)


@pytest.mark.question("center")
def test_center(check, rng):
    x = sample(rng)
    check(lambda hw: hw.center(x))


@pytest.mark.question("spread")
def test_spread(check, rng):
    x = rng.uniform(1, 9, 5)
    check(lambda hw: hw.spread(x))


@pytest.mark.question("clip")
def test_clip(check, rng):
    x = rng.uniform(1, 9, 30)
    check(lambda hw: hw.clip(x, 5.0))
"""
TINY_CONFIG = """title = "{}"
version = "1"
module = "answers"
framework = "numpy"
prerequisites = "None."
hours = 1
questions = [{{name = "center", points = 20}}, {{name = "spread", points = 30}}, {{name = "clip", points = 50}}]
"""
TINY_RUBRIC = "## W1 (5 points)\n\n- (3) Names the mean.\n- (2) Says why.\n\n## W2 (5 points)\n\n- (5) Signs.\n"


def tiny_course(folder, *names):
    for name in names:
        public = {"assignment.toml": TINY_CONFIG.format(name.partition("_")[2].capitalize())}
        public |= {"README.md": "**W1.** Why *centre* first?\n\n**W2.** What does $x^2$ do?\n"}
        write(folder / "assignments" / name, public | {"test_public.py": TINY_SUITE})
        private = {"answers.py": TINY_REFERENCE, "test_hidden.py": TINY_SUITE}
        write(folder / "solutions" / name, private | {"rubric.md": TINY_RUBRIC})
    return folder
