"""One reading of each upload, and one count of its answers."""

import ast

import pytest

from autograder.classes.downloads import drafts, intake
from autograder.classes.downloads.reader import Context
from autograder.judge import uploads
from support import COURSE, HW01, REFERENCE, SUMMED, write

HW11 = COURSE.assignment("hw11")
STEMS = {
    "blackboard": "HW 1_ana_attempt_2027-02-0{}-10-00-00_",
    "brightspace": "12-34 - Ana Ruiz - Feb {}, 2027 905 PM/",
}


def answering(names):
    """hw11 with these answers, and stubs for the rest."""
    tree = ast.parse(HW11.solution.text)
    for node in tree.body:
        prefix = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
        for part in node.body if prefix else [node]:
            name = prefix + getattr(part, "name", "")
            if name in HW11.manifest.names and name not in names:
                part.body = ast.parse("raise NotImplementedError").body
    return ast.unparse(tree)


def download_of(folder, system, assignment, *texts):
    files = {STEMS[system].format(day) + assignment.manifest.filename: text for day, text in enumerate(texts, 1)}
    return intake.read(write(folder / "export", files), folder / "scratch", Context(assignment.manifest), None)


@pytest.fixture
def readings(monkeypatch):
    paths = []
    find = uploads.find
    monkeypatch.setattr(uploads, "find", lambda path, manifest: paths.append(path) or find(path, manifest))
    return paths


@pytest.mark.parametrize("system", STEMS)
@pytest.mark.parametrize(("later", "day"), [(1, 1), (5, 1), (6, 2)])
def test_methods_count_as_answers_when_attempts_are_compared(tmp_path, system, later, day):
    names = HW11.manifest.names
    download = download_of(tmp_path, system, HW11, answering(names[:10]), answering(names[:later]))
    (handin,) = download.handins
    assert handin.time.day == day and bool(handin.concerns) == (day == 1)
    assert download.drafts.take(handin.path).answers.count == (10 if day == 1 else later)


def test_each_attempt_is_read_once(tmp_path, readings):
    download = download_of(tmp_path, "blackboard", HW01, SUMMED, REFERENCE)
    path = download.handins[0].path
    assert download.drafts.read(path).text == download.drafts.take(path).text == REFERENCE
    assert len(readings) == 2


def test_no_more_is_kept_than_the_limit_allows(tmp_path, readings, monkeypatch):
    monkeypatch.setattr(drafts, "MAX_KEPT_BYTES", len(REFERENCE))
    write(tmp_path, {"ana.py": REFERENCE, "bo.py": REFERENCE})
    kept = drafts.Drafts(HW01.manifest)
    for name in ("ana.py", "bo.py", "ana.py", "bo.py"):
        assert kept.read(tmp_path / name).text == REFERENCE
    assert [path.name for path in readings] == ["ana.py", "bo.py", "bo.py"]
