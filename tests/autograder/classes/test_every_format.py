"""The property that matters most: whatever the format and the names, each student gets one row, with their score."""

import csv
import random
from collections import Counter

import pytest

import classroom
from classroom import Pupil, as_csv, grade_class, saved, table
from support import HW01, REFERENCE, make_zip, write

NAMES = [
    ("Zoë", "Ñandú"),
    (".", "Suharto"),
    ("Ana", "O'Neil - Ruiz"),
    ("明", "李"),
    ("Bo_2", "de la Cruz"),
    ("Late", "Anon"),
    ("=Cy", "<b>Ng"),
    ("Di (Dee)", "Lee, Jr."),
    ("May", "March 3"),
    ("प्रिया", "शर्मा"),
    ("Yang", "Li"),
    ("Li", "Yang"),
]
LOGINS = ["a_b", "a_b_c", "1_x", "0042", "42x", "d.lee", "attempt", "late_9", "x-y", "regression", "anon", "z_1_2"]
FORMATS = {
    "gradescope": (classroom.gradescope, classroom.canvas_book),
    "canvas": (classroom.canvas, classroom.canvas_book),
    "anonymous": (classroom.anonymous, None),
    "moodle": (classroom.moodle, classroom.moodle_book),
    "blackboard": (classroom.blackboard, classroom.blackboard_book),
    "brightspace": (classroom.brightspace, classroom.brightspace_book),
    "folder": (classroom.folder, classroom.canvas_book),
}
OLDER = REFERENCE + "\ndef mse_loss(predictions, targets):\n    return -1\n"


def works():
    """Files by their score. Each lacks some of the last three answers."""
    found = {}
    for broken in range(8):
        questions = [q for index, q in enumerate(HW01.manifest.questions[:-4:-1]) if broken >> index & 1]
        text = REFERENCE + "".join(f"\ndef {question.name}(*arguments): return None\n" for question in questions)
        found.setdefault(f"{100 - sum(question.points for question in questions):g}", text)
    return found


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Shared, so that each distinct file is graded once."""
    return tmp_path_factory.mktemp("out")


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.full)])
@pytest.mark.parametrize("system", FORMATS)
def test_each_student_has_one_row_with_their_own_score(tmp_path, out, system, seed):
    rng, (download, gradebook), scored = random.Random(f"{system} {seed}"), FORMATS[system], works()
    size = len(scored) + 1  # The last hands in nothing.
    names = NAMES[:-1] if system == "brightspace" else NAMES  # Its download and its gradebook share only names.
    picks = (rng.sample(options, size) for options in (names, range(1000, 99999), LOGINS, range(10**5)))
    pupils = [Pupil(*name, number, login, f"00{sis}") for name, number, login, sis in zip(*picks, strict=True)]
    files = {}
    for pupil, text in zip(pupils, scored.values(), strict=False):
        uploads = [{"regression.py": OLDER}] * (rng.random() < 0.3)
        uploads.append({"regression.py": text} | rng.choice([{}, {"notes_1_2_final.pdf": ""}]))
        for name, content in download(pupil, uploads, rng).items():
            files[name] = files.get(name, "") + content
    wrapper = rng.choice(["", "export 1/"])
    files = {wrapper + name: content for name, content in files.items()}
    export = make_zip(tmp_path / "class.zip", files) if rng.random() < 0.5 else write(tmp_path / "class", files)

    grade_class(export, out, "--forget")  # The folder last held another class.
    rows = table(out / "grades.csv")
    assert Counter(row["score"] for row in rows) == Counter(list(scored))
    for pupil, score in zip(pupils, scored, strict=False):
        (row,) = (row for row in rows if row["score"] == score)
        assert row["id"] in (str(pupil.number), f"a{pupil.number}Z", pupil.login, pupil.sis)
    account = table(out / "files.csv")
    assert sorted(line["file"].removeprefix("'") for line in account) == sorted(files)
    assert sorted(line["id"] for line in account if line["fate"] == "graded") == sorted(row["id"] for row in rows)
    if not gradebook:
        return

    before, column = gradebook(pupils)
    grade_class(export, out, "--gradebook", saved(tmp_path, as_csv(before)))
    for cells, score in zip(before[-size:], scored, strict=False):
        cells[column] = score
    with (out / "gradebook.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [list(map(str, cells)) for cells in before]
    assert Counter(row["score"] for row in table(out / "grades.csv")) == Counter([*scored, ""])
