"""The course's name, the due time and policy.md, on their way to students."""

import json
from pathlib import PurePosixPath

import pytest

from autograder.build import command, handout, markdown, student
from autograder.classes.written import finding
from autograder.course.course import Course
from autograder.errors import GradeworkError
from hwkit.core.loading.entries import Entry
from hwkit.core.loading.writing import WrittenWork
from hwkit.core.written import files
from hwkit.core.written.handed_out import HandedOut
from support import HW01, contents, copy_of_hw01, succeed, write
from tiny import Parts, tiny_course

SETTINGS = 'name = "CS 7: *Nets* <b>"\nzone = "America/New_York"\n[assignments.hw01]\ndue = 2027-02-02T04:59:00Z\n'
DUE = "Monday 1 February 2027 at 23:59 (America/New York, UTC-05:00)"
RULE = "Write every line that you hand in yourself."
POLICY = f"""# Using assistants

{RULE}

## Further reading

**W1.** Say in this answer which help you had.

W9: and nowhere else, please.

<!-- overview -->
"""


def course_with(folder, settings=SETTINGS, policy=POLICY):
    write(copy_of_hw01(folder), {"course.toml": settings, "policy.md": policy})
    return Course(folder).assignment("hw01")


def handed_in(assignment):
    return student.assignment_files(assignment, costs={}) | {"AGENTS.md": POLICY.encode()}


def found(tree, handed):
    entries = [Entry(PurePosixPath(name), len(data), read=lambda data=data: data) for name, data in tree.items()]
    return files.find(entries, handed)


def test_the_readme_the_page_and_the_notebook_show_all_three(tmp_path):
    assignment = course_with(tmp_path, policy=f"\ufeff{POLICY}".replace("\n", "\r\n"))
    tree = student.assignment_files(assignment, costs={})
    for name in ("README.md", "handout.html", "regression.ipynb"):
        text = tree[f"{HW01.name}/{name}"].decode()
        assert text.count(DUE) == 1
        assert text.count(RULE) == 1
        assert "CS 7" in text
    page = tree[f"{HW01.name}/handout.html"].decode()
    assert "CS 7: *Nets* &lt;b&gt;" in page
    assert page.count("<h1") == 1


@pytest.mark.parametrize(
    ("due", "shown"),
    [
        ("2027-02-01T09:00:00Z", "Monday 1 February 2027 at 09:00 (UTC)"),
        ("2027-02-01T23:59:59+05:30", "Monday 1 February 2027 at 23:59:59 (UTC+05:30)"),
    ],
)
def test_without_a_zone_the_due_time_keeps_its_offset(tmp_path, due, shown):
    assignment = course_with(tmp_path, f"[assignments.hw01]\ndue = {due}\n")
    assert f"\n**Due:** {shown}\n" in handout.render(assignment, costs={})


def test_there_is_no_default_and_the_committed_handout_stays_in_sync(tmp_path):
    assignment = course_with(tmp_path, settings="", policy="\n")
    list(command.sync(assignment))
    plain = handout.render(assignment, costs={})
    assert "Rules on help" not in plain and "**Due" not in plain and "**Course" not in plain
    assert "AGENTS.md" not in student.wrapper(assignment.course, [assignment])

    write(tmp_path, {"course.toml": SETTINGS, "policy.md": POLICY})
    assert list(command.sync(assignment)) == []
    assert markdown.written_questions(handout.render(assignment, costs={})) == markdown.written_questions(plain)


@pytest.mark.parametrize(
    "since",
    [
        {},
        {"policy.md": "Quite other rules hold now.", "course.toml": SETTINGS.replace("02-02", "03-09")},
        {"policy.md": "", "course.toml": ""},
    ],
    ids=["unchanged", "changed", "removed"],
)
def test_none_of_it_is_taken_for_a_written_answer(tmp_path, since):
    assignment = course_with(tmp_path)
    tree = handed_in(assignment)
    in_kit = HandedOut.of_handout(assignment.manifest, tree[f"{HW01.name}/README.md"].decode())
    notebook = {"regression.ipynb": tree[f"{HW01.name}/regression.ipynb"]}
    assert found(notebook, in_kit) == WrittenWork()
    write(tmp_path, since)
    assert found(tree, finding.handed_out(assignment)) == WrittenWork()


def test_what_a_student_writes_under_the_rules_reaches_the_marker(tmp_path):
    assignment = course_with(tmp_path)
    notebook = json.loads(handed_in(assignment)[f"{HW01.name}/regression.ipynb"])
    (cell,) = [cell for cell in notebook["cells"] if RULE in "".join(cell["source"])]
    cell["source"].append("\n\nI asked a friend about broadcasting.")
    work = found({"regression.ipynb": json.dumps(notebook).encode()}, finding.handed_out(assignment))
    assert work.unplaced.text == "I asked a friend about broadcasting."
    assert not work.answers


def test_each_student_zip_has_the_policy_as_agents_md_and_a_copy_of_the_course_keeps_it(tmp_path):
    root = write(tiny_course(tmp_path / "course", {"doubled": Parts()}), {"policy.md": POLICY})
    succeed("build", "--course", root, "--out", tmp_path)
    succeed("build", "--course", root, "--out", tmp_path, "--update")
    for name in ("tiny-student.zip", "course-student.zip", "tiny-update.zip"):
        assert contents(tmp_path / name)["AGENTS.md"] == POLICY.encode()
    assert b'"AGENTS.md"' in contents(tmp_path / "tiny-update.zip")["__main__.py"]
    succeed("init", tmp_path / "copy", "--course", root)
    assert (tmp_path / "copy/policy.md").read_text() == POLICY


@pytest.mark.parametrize(
    ("policy", "why"),
    [(RULE.encode("utf-16"), "UTF-8"), ("Café".encode("cp1252"), "UTF-8"), ("![A chart.](chart.png)", "a figure")],
)
def test_a_policy_that_cannot_reach_students_stops_the_build(tmp_path, policy, why):
    with pytest.raises(GradeworkError, match=rf"policy\.md .*{why}"):
        student.check_sources(course_with(tmp_path, policy=policy))
