"""What a suite says of a condition reaches the handout and the message, and changes neither its name nor its cost."""

from autograder.course.course import Course
from support import contents, entry, quick_judge, results_of, succeed, write
from tiny import PUBLIC, Parts, answers, tiny_course

TEXT = "some numbers are negative"


def test_students_read_the_wording_and_only_a_cause_is_called_one(tmp_path):
    questions = {
        "f": Parts(public=PUBLIC.replace("low=-3", "low=-3, worded='x is below 0'")),
        "g": Parts(public=PUBLIC.replace("low=-3", "low=-3, is_cause=False")),
    }
    root = tiny_course(tmp_path / "course", questions)
    with quick_judge(Course(root).assignment("tiny")) as judge:
        results = results_of(judge, write(tmp_path / "work", answers(f="return 2 * x", g="return 2 * x")))
    assert "Right except when x is below 0 (40% off)." in entry(results, "f")["output"]
    assert f"Fails in both cases in which {TEXT} (40% off)." in entry(results, "g")["output"]
    assert entry(results, "f")["extra_data"]["when"] == [TEXT]
    succeed("build", "--course", root, "--out", root / "dist")
    assert b"- 40%: x is below 0" in contents(root / "dist/tiny-student.zip")["tiny/README.md"]
