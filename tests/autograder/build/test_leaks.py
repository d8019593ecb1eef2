"""The search of a student zip for lines of graded answers."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import shutil
import tarfile

import pytest

from autograder.build import leaks, student
from autograder.course import reading
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.verify.sources import student_zip_problems
from support import COURSE, HW01, contents, gradework, make_zip, notebook_of, replace_in, succeed, write
from tiny import Parts, tiny_course

LINE = "ones = np.ones((len(X), 1))"
QUOTED = 'return np.einsum("i->i", np.where(x < 0, -2 * x, 2 * x))'


def zip_of(files):
    return make_zip(io.BytesIO(), files).getvalue()


def tar_of(name, text):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


FORMS = {
    "utils.py": f"def twice(x):\n\t{QUOTED.replace(' ', '')}  # Mine.".replace('"', "'").encode(),
    "wide.txt": QUOTED.encode("utf-16"),
    "a.ipynb": notebook_of(f"def f(x):\n    {QUOTED}").replace("<", "\\u003c").encode(),
    "a.json": json.dumps({"hints": [QUOTED]}).encode(),
    "a.html": f"<pre>{html.escape(QUOTED).replace('where', '<b>where</b>')}</pre>".encode(),
    "a.dat": zip_of({"b.zip": zip_of({"c.ipynb": notebook_of(QUOTED)})}),
    "a.tgz": tar_of("b.py", QUOTED),
    "a.gz": gzip.compress(QUOTED.encode() * 9),
    "a.bz2": bz2.compress(QUOTED.encode()),
    "a.xz": lzma.compress(QUOTED.encode() * 9),
}


@pytest.fixture
def root(tmp_path):
    return tiny_course(tmp_path / "course", {"doubled": Parts(answer=QUOTED, mistakes="")})


@pytest.mark.parametrize("name", FORMS)
def test_a_line_is_found_however_it_is_stored(root, name):
    assignment = Course(root).assignment("tiny")
    found = list(leaks.leaks(assignment, {name: FORMS[name], "other.py": b"return np.einsum"}))
    assert found and all(leak.startswith(name) and leak.endswith(QUOTED) for leak in found)


def test_an_archive_that_cannot_be_searched_is_not_taken_for_clean(monkeypatch):
    with pytest.raises(GradeworkError, match=r"cut\.zip cannot be searched"):
        list(leaks.leaks(HW01, {"cut.zip": zip_of({"a.py": LINE})[:-30]}))
    monkeypatch.setattr(reading, "MAX_MEGABYTES", 1)
    with pytest.raises(GradeworkError, match="more than 1 MB"):
        list(leaks.leaks(HW01, {"large.gz": gzip.compress(bytes(2 << 20))}))


def test_the_shipped_course_raises_no_alarm_and_a_line_of_any_assignment_in_the_zip_does():
    everything = {}
    for assignment in COURSE.assignments():
        everything |= student.assignment_files(assignment)
    leaks.require_none(COURSE, {"course.zip": everything})
    leaks.require_no_copies(COURSE.assignments(), {"course.zip": everything}, seed=1234567)
    planted = {"hw02_backprop/utils.py": LINE.encode()}
    with pytest.raises(GradeworkError, match=r"course\.zip: hw02_backprop/utils\.py holds .* of hw01_regression"):
        leaks.require_none(COURSE, {"course.zip": planted | {f"{HW01.name}/README.md": b""}})


def test_an_assignments_own_zip_may_give_earlier_answers_but_not_later_ones():
    leaks.require_none(COURSE, {"a.zip": {"hw02_backprop/last_week.py": HW01.solution.text.encode()}})
    later = COURSE.assignment("hw02").solution.text.encode()
    with pytest.raises(GradeworkError, match="of hw02_backprop"):
        leaks.require_none(COURSE, {"a.zip": {f"{HW01.name}/backprop.py": later}})


def test_week_10_is_later_than_week_9(tmp_path):
    for part in ("assignments", "solutions"):
        shutil.copytree(COURSE.root / part / "hw01_regression", tmp_path / part / "week9_a")
        shutil.copytree(COURSE.root / part / "hw02_backprop", tmp_path / part / "week10_b")
    course = Course(tmp_path)
    assert course.names == ["week9_a", "week10_b"]
    leaks.require_none(course, {"a.zip": {"week10_b/last_week.py": HW01.solution.text.encode()}})
    with pytest.raises(GradeworkError, match="of week10_b"):
        leaks.require_none(course, {"a.zip": {"week9_a/next.py": COURSE.assignment("hw02").solution.text.encode()}})


@pytest.mark.parametrize("options", [[], ["--update"]])
def test_build_itself_stops_and_writes_no_zip(root, tmp_path, options):
    write(root / "assignments/tiny", {"data/old.dat": FORMS["a.dat"]})
    result = gradework("build", *options, "--course", root, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "data/old.dat/b.zip/c.ipynb holds a line" in result.output
    assert not list(tmp_path.glob("out/*.zip"))


def test_a_line_that_the_author_calls_public_may_be_given(root, tmp_path):
    write(root / "assignments/tiny", {"utils.py": FORMS["utils.py"]})
    replace_in(root / "assignments/tiny/assignment.toml", "hours = 1", f"hours = 1\npublic_lines = ['{QUOTED}']")
    succeed("build", "--course", root, "--out", tmp_path / "out")
    assert "tiny/utils.py" in contents(tmp_path / "out/tiny-student.zip")


HIDDEN = "".join(f"SECRET_{number} = 'a value that students must not see'\n" for number in range(4))
RUBRIC = "".join(f"**W{number}.** The model answer to question {number}.\n" for number in range(4))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("Copy of test_hidden.py", HIDDEN, "holds most of .*test_hidden.py"),
        ("data/notes.md", RUBRIC.replace("question 0", "the first"), "holds most of .*rubric.md"),
        ("data/course.toml.bak", "seed = 987654321\n", "holds the secret seed"),
    ],
)
def test_a_private_file_under_another_name_stops_the_build(tmp_path, name, content, cause):
    root = tiny_course(tmp_path / "course", {"doubled": Parts(hidden=HIDDEN)}, seed=987654321)
    write(root, {"solutions/tiny/rubric.md": RUBRIC, f"assignments/tiny/{name}": content})
    result = gradework("build", "--course", root, "--out", tmp_path / "dist")
    assert result.exit_code == 1 and re.search(f"{name} {cause}", result.output)
    assert not list(tmp_path.glob("dist/*.zip"))
    (problem,) = student_zip_problems(Course(root).assignment("tiny"))
    assert re.search(f"{name} {cause}", problem)
